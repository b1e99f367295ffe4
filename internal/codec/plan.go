package codec

import (
	"cmp"
	"fmt"
	"math"
	"reflect"
	"strings"
	"sync"

	"github.com/tinylib/msgp/msgp"
)

// plan says how to encode and decode one type. No type may contain itself.
type plan struct {
	kind   reflect.Kind // Invalid for a type that the library handles
	elem   *plan        // of a pointer or a slice
	fields []field      // of a struct
}

type field struct {
	name  string
	key   []byte // the name, encoded
	index []int
	plan  *plan
}

var plans sync.Map // by reflect.Type

func planOf(t reflect.Type) *plan {
	if p, ok := plans.Load(t); ok {
		return p.(*plan)
	}
	p := &plan{kind: t.Kind()}
	switch zero := reflect.Zero(t); {
	case p.kind == reflect.String, p.kind == reflect.Bool:
	case zero.CanInt():
		p.kind = reflect.Int
	case zero.CanUint():
		p.kind = reflect.Uint
	case p.kind == reflect.Struct:
		p.fields = fieldsOf(t, nil)
	case p.kind == reflect.Pointer, p.kind == reflect.Slice && (t.Elem().Kind() == reflect.Struct || t.Elem().Kind() == reflect.Pointer):
		p.elem = planOf(t.Elem())
	default:
		p.kind = reflect.Invalid
	}
	plans.Store(t, p)
	return p
}

// fieldsOf takes the fields of an embedded struct that has no tag as t's own.
func fieldsOf(t reflect.Type, outer []int) (fields []field) {
	for f := range t.Fields() {
		name, _, _ := strings.Cut(cmp.Or(f.Tag.Get("msgpack"), f.Tag.Get("json")), ",")
		index := append(outer[:len(outer):len(outer)], f.Index...)
		switch {
		case name == "" && f.Anonymous && f.Type.Kind() == reflect.Struct:
			fields = append(fields, fieldsOf(f.Type, index)...)
		case name != "-" && f.IsExported():
			name = cmp.Or(name, f.Name)
			fields = append(fields, field{name, msgp.AppendString(nil, name), index, planOf(f.Type)})
		}
	}
	return fields
}

func isEmpty(v reflect.Value) bool {
	if kind := v.Kind(); kind == reflect.String || kind == reflect.Slice || kind == reflect.Map {
		return v.Len() == 0
	}
	return v.IsZero()
}

func (p *plan) append(dst []byte, v reflect.Value) []byte {
	switch p.kind {
	case reflect.String:
		return msgp.AppendString(dst, v.String())
	case reflect.Bool:
		return msgp.AppendBool(dst, v.Bool())
	case reflect.Int:
		return msgp.AppendInt64(dst, v.Int())
	case reflect.Uint:
		return msgp.AppendUint64(dst, v.Uint())
	case reflect.Pointer:
		if v.IsNil() {
			return msgp.AppendNil(dst)
		}
		return p.elem.append(dst, v.Elem())
	case reflect.Slice:
		dst = msgp.AppendArrayHeader(dst, uint32(v.Len()))
		for i := range v.Len() {
			dst = p.elem.append(dst, v.Index(i))
		}
		return dst
	case reflect.Struct:
		return p.appendStruct(dst, v)
	default:
		return appendByLibrary(dst, v)
	}
}

func (p *plan) appendStruct(dst []byte, v reflect.Value) []byte {
	// The header has the width for all the fields, and gets its count at the end.
	dst = msgp.AppendMapHeader(dst, uint32(len(p.fields)))
	count := len(dst) - 1
	for i := range p.fields {
		f := &p.fields[i]
		if value := v.FieldByIndex(f.index); isEmpty(value) {
			dst[count]-- // no struct has 256 fields
		} else {
			dst = f.plan.append(append(dst, f.key...), value)
		}
	}
	return dst
}

func (p *plan) read(in *input, v reflect.Value) {
	if msgp.IsNil(in.rest) {
		in.rest = in.rest[1:]
		v.SetZero()
		return
	}
	switch p.kind {
	case reflect.String:
		v.SetString(string(in.Text()))
	case reflect.Bool:
		v.SetBool(in.Bool())
	case reflect.Int:
		n := in.Int()
		if v.SetInt(n); v.Int() != n {
			in.Fail(fmt.Errorf("msgpack: %d does not fit in %s", n, v.Type()))
		}
	case reflect.Uint:
		v.SetUint(in.Uint(math.MaxUint64 >> (64 - v.Type().Bits())))
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		p.elem.read(in, v.Elem())
	case reflect.Slice:
		n := in.listLen()
		v.Set(reflect.MakeSlice(v.Type(), n, n))
		for i := 0; i < n && in.err == nil; i++ {
			p.elem.read(in, v.Index(i))
		}
	case reflect.Struct:
		p.readStruct(in, v)
	default:
		readByLibrary(in, v)
	}
}

func (p *plan) readStruct(in *input, v reflect.Value) {
	next := 0 // fields nearly always come in their own order
	for n := read(&in.Reader, msgp.ReadMapHeaderBytes); n > 0 && in.err == nil; n-- {
		name := in.Text()
		for tried := 0; ; tried++ {
			if tried == len(p.fields) {
				in.Fail(fmt.Errorf("msgpack: unknown field %.80q", name))
				return
			}
			if next == len(p.fields) {
				next = 0
			}
			f := &p.fields[next]
			if next++; f.name == string(name) {
				f.plan.read(in, v.FieldByIndex(f.index))
				break
			}
		}
	}
}
