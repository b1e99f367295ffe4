package args

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/bits"
	"reflect"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/dibs/dibs"
)

// maxListBytes bounds the memory of one call's list items, since three bytes
// of input, "{},", can stand for a struct of hundreds.
const maxListBytes = 4 * dibs.MaxRequestBytes

// decoder walks one JSON text once.
type decoder struct {
	jsontext.Decoder
	input     bytes.Buffer
	data      []byte
	mode      Mode
	outside   int // the depth of the text that quotes this one
	listBytes int
}

// object is a struct being filled.
type object struct {
	plan  *plan
	value reflect.Value
	given uint64
}

var decoders = sync.Pool{New: func() any { return new(decoder) }}

func newDecoder(data []byte, mode Mode) *decoder {
	d := decoders.Get().(*decoder)
	d.data, d.mode, d.outside, d.listBytes = data, mode, 0, 0
	d.input = *bytes.NewBuffer(data)
	d.Reset(&d.input)
	return d
}

func (d *decoder) free() {
	d.data, d.input = nil, bytes.Buffer{}
	d.Reset(&d.input)
	decoders.Put(d)
}

// whole runs read, which must use up the input.
func (d *decoder) whole(read func() *fault) *fault {
	if f := read(); f != nil {
		return f
	}
	if _, err := d.ReadToken(); !errors.Is(err, io.EOF) {
		return invalid("has more text after its end")
	}
	return nil
}

// expect reads the token that opens a list or an object.
func (d *decoder) expect(open jsontext.Kind, p *plan) *fault {
	token, err := d.ReadToken()
	if err != nil {
		return malformed(err)
	}
	if token.Kind() != open {
		return mistyped(p)
	}
	return nil
}

func (d *decoder) object(objects []object) *fault {
	if f := d.expect('{', objects[0].plan); f != nil {
		return f
	}
	for d.PeekKind() == '"' {
		quoted, err := d.ReadValue()
		if err != nil {
			return malformed(err)
		}
		if f := d.member(objects, unquote(quoted)); f != nil {
			return f
		}
	}
	if _, err := d.ReadToken(); err != nil {
		return malformed(err)
	}
	for _, o := range objects {
		if f := o.fillAbsent(); f != nil {
			return f
		}
	}
	return nil
}

func (d *decoder) member(objects []object, name []byte) *fault {
	for i := range objects {
		o := &objects[i]
		n, ok := o.plan.byName[string(name)]
		if !ok {
			continue
		}
		field := &o.plan.fields[n]
		if d.atAbsent(field.plan) {
			_, f := d.raw()
			return f
		}
		if f := d.value(field.plan, o.value.FieldByIndex(field.index)); f != nil {
			return f.in(field.name)
		}
		o.given |= 1 << n
		return nil
	}
	if d.mode&IgnoreUnknown == 0 {
		return unknown(string(name), objects)
	}
	_, f := d.raw()
	return f
}

func (o object) fillAbsent() *fault {
	for missing := o.plan.needy &^ o.given; missing != 0; missing &= missing - 1 {
		field := &o.plan.fields[bits.TrailingZeros64(missing)]
		if field.required {
			return invalid("is required").in(field.name)
		}
		if err := json.Unmarshal(field.fallback, o.value.FieldByIndex(field.index).Addr().Interface()); err != nil {
			panic(fmt.Sprintf("args: the default of %v.%s: %v", o.plan.typ, field.name, err))
		}
	}
	return nil
}

// ahead is the input from the start of the next value.
func (d *decoder) ahead() []byte {
	rest := d.data[d.InputOffset():]
	for len(rest) > 0 && (rest[0] <= ' ' || rest[0] == ':' || rest[0] == ',') {
		rest = rest[1:]
	}
	return rest
}

// atAbsent reports whether the next value stands for no value at all.
func (d *decoder) atAbsent(p *plan) bool {
	switch kind := d.PeekKind(); {
	case kind == 'n':
		return d.mode&NullIsAbsent != 0 || d.mode&NullIsNil != 0 && p.nilable()
	case d.mode&BlankIsAbsent == 0:
		return false
	case kind == '[':
		return bytes.HasPrefix(bytes.TrimLeft(d.ahead()[1:], " \t\r\n"), []byte("]"))
	case kind == '"':
		rest := d.ahead()
		return bytes.HasPrefix(rest, []byte(`""`)) || p.pointee().kind != kindText && bytes.HasPrefix(rest, []byte(`"null"`))
	}
	return false
}

// raw reads the next value, of any type, within the limit on depth.
func (d *decoder) raw() ([]byte, *fault) {
	start, depth := len(d.data)-len(d.ahead()), d.StackDepth()
	for {
		if _, err := d.ReadToken(); err != nil {
			return nil, malformed(err)
		}
		if d.outside+d.StackDepth() > dibs.MaxJSONDepth {
			return nil, invalid("is nested more than %d deep", dibs.MaxJSONDepth)
		}
		if d.StackDepth() <= depth {
			return d.data[start:d.InputOffset()], nil
		}
	}
}

func (d *decoder) value(p *plan, v reflect.Value) *fault {
	switch p.kind {
	case kindPointer:
		v.Set(reflect.New(p.elem.typ))
		return d.value(p.elem, v.Elem())
	case kindList, kindStruct, kindObject:
		if d.mode&QuotedJSON != 0 && d.PeekKind() == '"' {
			return d.quoted(p, v)
		}
		return d.composite(p, v)
	}
	text, f := d.raw()
	if f != nil {
		return f
	}
	return setScalar(p, v, text, d.mode)
}

// quoted reads a list or an object from inside a string.
func (d *decoder) quoted(p *plan, v reflect.Value) *fault {
	text, f := d.raw()
	if f != nil {
		return f
	}
	inner := newDecoder(unquote(text), d.mode)
	defer inner.free()
	if kind := inner.PeekKind(); kind != '[' && kind != '{' {
		return mistyped(p)
	}
	inner.outside, inner.listBytes = d.outside+d.StackDepth(), d.listBytes
	f = inner.whole(func() *fault {
		if inner.atAbsent(p) {
			_, f := inner.raw()
			return f
		}
		return inner.composite(p, v)
	})
	d.listBytes = inner.listBytes
	return f
}

func (d *decoder) composite(p *plan, v reflect.Value) *fault {
	switch p.kind {
	case kindList:
		return d.list(p, v)
	case kindStruct:
		return d.object([]object{{plan: p, value: v}})
	}
	text, f := d.raw()
	if f != nil {
		return f
	}
	if text[0] != '{' {
		return mistyped(p)
	}
	if err := v.Addr().Interface().(*dibs.JSON).UnmarshalJSON(text); err != nil {
		return malformed(err)
	}
	return nil
}

func (d *decoder) list(p *plan, v reflect.Value) *fault {
	if f := d.expect('[', p); f != nil {
		return f
	}
	v.Set(reflect.MakeSlice(p.typ, 0, 0))
	for i := 0; d.PeekKind() != ']'; i++ {
		if d.listBytes += int(p.elem.typ.Size()); d.listBytes > maxListBytes {
			return &fault{code: dibs.ErrTooLarge, problem: "has too many items; send them in several calls"}
		}
		v.Grow(1)
		v.SetLen(i + 1)
		if f := d.value(p.elem, v.Index(i)); f != nil {
			return f.at(i)
		}
	}
	if _, err := d.ReadToken(); err != nil {
		return malformed(err)
	}
	return nil
}
