package codec

import (
	"fmt"
	"math"
	"reflect"
	"unsafe"

	"github.com/tinylib/msgp/msgp"
)

// Each method here takes the address of a value of its plan's type. Addresses
// come only from reflect's sizes and offsets, and never from the input.

func (p *plan) value(at unsafe.Pointer) reflect.Value { return reflect.NewAt(p.of, at).Elem() }

// items reads the header of any slice.
func items(at unsafe.Pointer) (first unsafe.Pointer, n int) {
	list := *(*[]struct{})(at)
	return unsafe.Pointer(unsafe.SliceData(list)), len(list)
}

// bits reads an integer or a bool, with zeros above its width.
func (p *plan) bits(at unsafe.Pointer) uint64 {
	switch p.size {
	case 1:
		return uint64(*(*uint8)(at))
	case 2:
		return uint64(*(*uint16)(at))
	case 4:
		return uint64(*(*uint32)(at))
	default:
		return *(*uint64)(at)
	}
}

func (p *plan) setBits(at unsafe.Pointer, bits uint64) {
	switch p.size {
	case 1:
		*(*uint8)(at) = uint8(bits)
	case 2:
		*(*uint16)(at) = uint16(bits)
	case 4:
		*(*uint32)(at) = uint32(bits)
	default:
		*(*uint64)(at) = bits
	}
}

func (p *plan) spareBits() uintptr { return 64 - 8*p.size }

func (p *plan) signed(at unsafe.Pointer) int64 {
	return int64(p.bits(at)) << p.spareBits() >> p.spareBits()
}

func (p *plan) isEmpty(at unsafe.Pointer) bool {
	switch p.kind {
	case reflect.String:
		return *(*string)(at) == ""
	case reflect.Bool, reflect.Int, reflect.Uint:
		return p.bits(at) == 0
	case reflect.Pointer:
		return *(*unsafe.Pointer)(at) == nil
	case reflect.Slice:
		_, n := items(at)
		return n == 0
	case reflect.Struct:
		for i := range p.fields {
			if f := &p.fields[i]; !f.plan.isEmpty(unsafe.Add(at, f.offset)) {
				return false
			}
		}
		return true
	default:
		v := p.value(at)
		return v.IsZero() || (v.Kind() == reflect.Slice || v.Kind() == reflect.Map) && v.Len() == 0
	}
}

func (p *plan) append(dst []byte, at unsafe.Pointer) []byte {
	switch p.kind {
	case reflect.String:
		return msgp.AppendString(dst, *(*string)(at))
	case reflect.Bool:
		return msgp.AppendBool(dst, *(*bool)(at))
	case reflect.Int:
		return msgp.AppendInt64(dst, p.signed(at))
	case reflect.Uint:
		return msgp.AppendUint64(dst, p.bits(at))
	case reflect.Pointer:
		if target := *(*unsafe.Pointer)(at); target != nil {
			return p.elem.append(dst, target)
		}
		return msgp.AppendNil(dst)
	case reflect.Slice:
		first, n := items(at)
		dst = msgp.AppendArrayHeader(dst, uint32(n))
		for i := range uintptr(n) {
			dst = p.elem.append(dst, unsafe.Add(first, i*p.elem.size))
		}
		return dst
	case reflect.Struct:
		return p.appendStruct(dst, at)
	default:
		return appendByLibrary(dst, p.value(at))
	}
}

func (p *plan) appendStruct(dst []byte, at unsafe.Pointer) []byte {
	// The header has the width for all the fields, and gets its count at the end.
	dst = msgp.AppendMapHeader(dst, uint32(len(p.fields)))
	count := len(dst) - 1
	for i := range p.fields {
		f := &p.fields[i]
		if value := unsafe.Add(at, f.offset); f.plan.isEmpty(value) {
			dst[count]-- // no struct has 256 fields
		} else {
			dst = f.plan.append(append(dst, f.key...), value)
		}
	}
	return dst
}

func (p *plan) read(in *input, at unsafe.Pointer) {
	if msgp.IsNil(in.rest) {
		in.rest = in.rest[1:]
		p.value(at).SetZero()
		return
	}
	switch p.kind {
	case reflect.String:
		*(*string)(at) = string(in.Text())
	case reflect.Bool:
		*(*bool)(at) = in.Bool()
	case reflect.Int:
		n := in.Int()
		if p.setBits(at, uint64(n)); p.signed(at) != n {
			in.Fail(fmt.Errorf("msgpack: %d does not fit in %s", n, p.of))
		}
	case reflect.Uint:
		p.setBits(at, in.Uint(math.MaxUint64>>p.spareBits()))
	case reflect.Pointer:
		target := reflect.New(p.elem.of).UnsafePointer()
		*(*unsafe.Pointer)(at) = target
		p.elem.read(in, target)
	case reflect.Slice:
		p.readSlice(in, at)
	case reflect.Struct:
		p.readStruct(in, at)
	default:
		readByLibrary(in, p.value(at))
	}
}

func (p *plan) readSlice(in *input, at unsafe.Pointer) {
	if n := in.listLen(); p.elem.kind == reflect.String {
		*(*[]string)(at) = make([]string, n) // spares the header that MakeSlice allocates
	} else {
		p.value(at).Set(reflect.MakeSlice(p.of, n, n))
	}
	first, n := items(at)
	for i := uintptr(0); i < uintptr(n) && in.err == nil; i++ {
		p.elem.read(in, unsafe.Add(first, i*p.elem.size))
	}
}

func (p *plan) readStruct(in *input, at unsafe.Pointer) {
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
				f.plan.read(in, unsafe.Add(at, f.offset))
				break
			}
		}
	}
}
