package codec

import (
	"bytes"
	"errors"
	"fmt"
	"reflect"
	"sync"

	"github.com/tinylib/msgp/msgp"
	"github.com/vmihailenco/msgpack/v5"
)

type encoder struct {
	out     []byte
	msgpack *msgpack.Encoder
}

func (e *encoder) Write(p []byte) (int, error) { e.out = append(e.out, p...); return len(p), nil }
func (e *encoder) WriteByte(b byte) error      { e.out = append(e.out, b); return nil }

var encoders = sync.Pool{New: func() any {
	e := new(encoder)
	e.msgpack = msgpack.NewEncoder(e)
	e.msgpack.SetCustomStructTag("json")
	e.msgpack.SetOmitEmpty(true)
	e.msgpack.SetSortMapKeys(true)
	e.msgpack.UseCompactInts(true)
	return e
}}

func appendByLibrary(dst []byte, v reflect.Value) []byte {
	e := encoders.Get().(*encoder)
	e.out = dst
	if err := e.msgpack.EncodeValue(v); err != nil {
		panic(fmt.Sprintf("codec: encode %s: %v", v.Type(), err))
	}
	dst, e.out = e.out, nil
	encoders.Put(e)
	return dst
}

type decoder struct {
	in      bytes.Reader
	msgpack *msgpack.Decoder
}

var decoders = sync.Pool{New: func() any {
	d := new(decoder)
	d.msgpack = msgpack.NewDecoder(&d.in)
	d.msgpack.SetCustomStructTag("json")
	d.msgpack.DisallowUnknownFields(true)
	return d
}}

// readByLibrary measures the value first, since the library trusts declared
// lengths and recurses without limit.
func readByLibrary(in *input, v reflect.Value) {
	start := in.rest
	if in.skip(maxDepth); in.err != nil {
		return
	}
	d := decoders.Get().(*decoder)
	d.in.Reset(start[:len(start)-len(in.rest)])
	in.Fail(d.msgpack.DecodeValue(v))
	d.in.Reset(nil)
	decoders.Put(d)
}

const maxDepth = 16 // dibs's own types nest less than half as deep

// skip passes one value whose declared lengths are all backed by bytes.
func (in *input) skip(depth int) {
	var children uint64
	switch msgp.NextType(in.rest) {
	case msgp.MapType:
		children = 2 * uint64(read(&in.Reader, msgp.ReadMapHeaderBytes))
	case msgp.ArrayType:
		children = uint64(in.listLen())
	default:
		var err error
		in.rest, err = msgp.Skip(in.rest)
		in.Fail(err)
	}
	if children > 0 && depth == 0 {
		in.Fail(errors.New("msgpack: nested too deeply"))
	}
	for ; children > 0 && in.err == nil; children-- {
		in.skip(depth - 1)
	}
}
