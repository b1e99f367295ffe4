package args

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/dibs/dibs"
)

// maxFields lets one word record which of a struct's fields were given.
const maxFields = 64

type kind uint8

const (
	kindText kind = iota
	kindInt
	kindUint
	kindFloat
	kindBool
	kindList
	kindStruct
	kindPointer
	kindObject // dibs.JSON
	kindRaw    // jsontext.Value
	kindOther  // left to the JSON library
)

// plan is what reflection tells of one type, worked out once.
type plan struct {
	typ    reflect.Type
	kind   kind
	elem   *plan // of a list or pointer
	fields []field
	byName map[string]int
	// needy has a bit for each field that is required or has a default.
	needy uint64
}

type field struct {
	name     string
	index    []int
	plan     *plan
	tag      reflect.StructTag
	required bool
	omitted  bool           // left out of the JSON when empty
	fallback jsontext.Value // the default, if any
}

var plans sync.Map // reflect.Type to *plan

// planOf panics on a type that no input could fit. Types may not be recursive.
func planOf(t reflect.Type) *plan {
	if known, ok := plans.Load(t); ok {
		return known.(*plan)
	}
	p := &plan{typ: t, kind: kindOf(t)}
	switch p.kind {
	case kindList, kindPointer:
		p.elem = planOf(t.Elem())
	case kindStruct:
		p.addFields()
	}
	plans.Store(t, p)
	return p
}

func kindOf(t reflect.Type) kind {
	switch zero := reflect.Zero(t); {
	case t == reflect.TypeFor[dibs.JSON]():
		return kindObject
	case t == reflect.TypeFor[jsontext.Value]():
		return kindRaw
	case reflect.PointerTo(t).Implements(reflect.TypeFor[json.Unmarshaler]()):
		return kindOther
	case zero.CanInt():
		return kindInt
	case zero.CanUint():
		return kindUint
	case zero.CanFloat():
		return kindFloat
	}
	switch t.Kind() {
	case reflect.String:
		return kindText
	case reflect.Bool:
		return kindBool
	case reflect.Slice:
		return kindList
	case reflect.Struct:
		return kindStruct
	case reflect.Pointer:
		return kindPointer
	}
	return kindOther
}

func (p *plan) addFields() {
	p.byName = map[string]int{}
	for _, sf := range reflect.VisibleFields(p.typ) {
		name, options, _ := strings.Cut(sf.Tag.Get("json"), ",")
		if name == "" || name == "-" || !sf.IsExported() {
			continue
		}
		f := field{name: name, index: sf.Index, plan: planOf(sf.Type), tag: sf.Tag,
			required: sf.Tag.Get("required") == "true", omitted: strings.Contains(options, "omit")}
		if text, ok := sf.Tag.Lookup("default"); ok {
			if f.fallback = jsontext.Value(text); f.plan.pointee().kind == kindText {
				f.fallback, _ = jsontext.AppendQuote(nil, text)
			}
		}
		if f.required || f.fallback != nil {
			p.needy |= 1 << len(p.fields)
		}
		p.byName[name] = len(p.fields)
		p.fields = append(p.fields, f)
	}
	if len(p.fields) > maxFields {
		panic(fmt.Sprintf("args: %v has more than %d fields", p.typ, maxFields))
	}
}

func (p *plan) pointee() *plan {
	if p.kind == kindPointer {
		return p.elem.pointee()
	}
	return p
}

func (p *plan) nilable() bool {
	return slices.Contains([]kind{kindPointer, kindList, kindObject, kindRaw}, p.kind) || p.typ.Kind() == reflect.Map
}
