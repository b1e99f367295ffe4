package codec

import (
	"cmp"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/tinylib/msgp/msgp"
)

// plan says how to encode and decode one type. No type may contain itself.
type plan struct {
	of     reflect.Type
	kind   reflect.Kind // Int or Uint for any width; Invalid for a type that the library handles
	size   uintptr
	elem   *plan   // of a pointer or a slice
	fields []field // of a struct
}

type field struct {
	name   string
	key    []byte // the name, encoded
	offset uintptr
	plan   *plan
}

var plannedItems = []reflect.Kind{reflect.Struct, reflect.Pointer, reflect.String}

var plans sync.Map // by reflect.Type

func planOf(t reflect.Type) *plan {
	if p, ok := plans.Load(t); ok {
		return p.(*plan)
	}
	p := &plan{of: t, kind: t.Kind(), size: t.Size()}
	switch zero := reflect.Zero(t); {
	case p.kind == reflect.String, p.kind == reflect.Bool:
	case zero.CanInt():
		p.kind = reflect.Int
	case zero.CanUint():
		p.kind = reflect.Uint
	case p.kind == reflect.Struct:
		p.fields = fieldsOf(t, 0)
	case p.kind == reflect.Pointer, p.kind == reflect.Slice && slices.Contains(plannedItems, t.Elem().Kind()):
		p.elem = planOf(t.Elem())
	default:
		p.kind = reflect.Invalid
	}
	plans.Store(t, p)
	return p
}

// fieldsOf takes the fields of an embedded struct that has no tag as t's own.
func fieldsOf(t reflect.Type, offset uintptr) (fields []field) {
	for f := range t.Fields() {
		name, _, _ := strings.Cut(cmp.Or(f.Tag.Get("msgpack"), f.Tag.Get("json")), ",")
		switch {
		case name == "" && f.Anonymous && f.Type.Kind() == reflect.Struct:
			fields = append(fields, fieldsOf(f.Type, offset+f.Offset)...)
		case name != "-" && f.IsExported():
			name = cmp.Or(name, f.Name)
			fields = append(fields, field{name, msgp.AppendString(nil, name), offset + f.Offset, planOf(f.Type)})
		}
	}
	return fields
}
