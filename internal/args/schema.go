package args

import (
	"reflect"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/dibs/dibs"
)

// Schema is the part of JSON Schema that dibs uses.
type Schema struct {
	Ref         string         `json:"$ref,omitzero"`
	AnyOf       []*Schema      `json:"anyOf,omitempty"`
	Type        string         `json:"type,omitzero"`
	Format      string         `json:"format,omitzero"`
	Description string         `json:"description,omitzero"`
	Enum        []string       `json:"enum,omitempty"`
	Default     jsontext.Value `json:"default,omitzero"`
	Items       *Schema        `json:"items,omitzero"`
	Properties  Properties     `json:"properties,omitzero"`
	Required    []string       `json:"required,omitempty"`
	// AdditionalProperties is nil, a bool or a *Schema.
	AdditionalProperties any `json:"additionalProperties,omitzero"`
}

// Property is one member of an object's schema.
type Property struct {
	Name   string
	Schema *Schema
}

// Properties keeps an object's members in the order of the struct's fields.
type Properties []Property

// MarshalJSONTo writes the properties as one object.
func (ps Properties) MarshalJSONTo(enc *jsontext.Encoder) error {
	if err := enc.WriteToken(jsontext.BeginObject); err != nil {
		return err
	}
	for _, p := range ps {
		if err := enc.WriteToken(jsontext.String(p.Name)); err != nil {
			return err
		}
		if err := json.MarshalEncode(enc, p.Schema); err != nil {
			return err
		}
	}
	return enc.WriteToken(jsontext.EndObject)
}

// Get returns nil if there is no such property.
func (ps Properties) Get(name string) *Schema {
	for _, p := range ps {
		if p.Name == name {
			return p.Schema
		}
	}
	return nil
}

// JSON encodes the schema.
func (s *Schema) JSON() jsontext.Value {
	text, err := json.Marshal(s)
	if err != nil {
		panic("args: a struct tag does not fit its schema: " + err.Error())
	}
	return text
}

// ToolSchema describes the struct that target points to as MCP clients need
// it: one type for each field, no references, and no field tagged mcp:"-".
func ToolSchema(target any) *Schema { return describer{tool: true}.root(target) }

// InputSchema describes every argument of the struct that target points to.
func InputSchema(target any) *Schema { return describer{}.root(target) }

// OutputSchema describes the JSON of the struct that target points to. The
// structs inside it go into named, and are referred to as refPrefix + name.
func OutputSchema(target any, named map[string]*Schema, refPrefix string) *Schema {
	return describer{named: named, refPrefix: refPrefix}.root(target)
}

type describer struct {
	tool      bool
	named     map[string]*Schema // nil for input
	refPrefix string
}

func (d describer) root(target any) *Schema {
	return d.describe(planOf(reflect.TypeOf(target).Elem()))
}

var typeNames = [...]string{
	kindText: "string", kindInt: "integer", kindUint: "integer", kindFloat: "number", kindBool: "boolean",
	kindObject: "object", kindRaw: "", kindOther: "string",
}

func (d describer) describe(p *plan) *Schema {
	switch p = p.pointee(); {
	case p.kind == kindList:
		return &Schema{Type: "array", Items: d.describe(p.elem)}
	case p.kind == kindStruct && d.named != nil:
		d.named[p.typ.Name()] = d.object(p)
		return &Schema{Ref: d.refPrefix + p.typ.Name()}
	case p.kind == kindStruct:
		return d.object(p)
	case p.typ.Kind() == reflect.Map:
		return &Schema{Type: "object", AdditionalProperties: d.describe(planOf(p.typ.Elem()))}
	case d.tool:
		return &Schema{Type: typeNames[p.kind]}
	case p.typ == reflect.TypeFor[dibs.Time]():
		return &Schema{Type: "string", Format: "date-time"}
	case p.kind == kindInt || p.kind == kindUint:
		return &Schema{Type: "integer", Format: "int64"}
	case p.kind == kindObject:
		return &Schema{Type: "object", AdditionalProperties: true}
	}
	return &Schema{Type: typeNames[p.kind]}
}

func (d describer) object(p *plan) *Schema {
	object, output := &Schema{Type: "object", Properties: Properties{}}, d.named != nil
	for _, f := range p.fields {
		if d.tool && f.tag.Get("mcp") == "-" {
			continue
		}
		s := d.describe(f.plan)
		if enum := f.tag.Get("enum"); enum != "" && s.Items != nil {
			s.Items.Enum = strings.Split(enum, ",")
		} else if enum != "" {
			s.Enum = strings.Split(enum, ",")
		}
		if output && !f.omitted && (f.plan.kind == kindPointer || s.Format == "date-time") {
			s = &Schema{AnyOf: []*Schema{s, {Type: "null"}}}
		}
		s.Description, s.Default = f.tag.Get("doc"), f.fallback
		object.Properties = append(object.Properties, Property{f.name, s})
		if f.required || output && !f.omitted {
			object.Required = append(object.Required, f.name)
		}
	}
	return object
}
