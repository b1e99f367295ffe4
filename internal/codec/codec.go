// Package codec is dibs's one way to turn structs into msgpack and back, for
// the log, snapshots and the stream.
//
// A struct is a map from field names to its non-zero fields. The names come
// from msgpack tags, or else json tags. Unknown names and trailing bytes are
// errors, so a node never quietly drops what a newer one wrote. No input makes
// Unmarshal recurse without bound or allocate far more than the input's size.
package codec

import (
	"bytes"
	"fmt"
	"math"
	"sync"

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

// Append adds the encoding of v, a pointer to a struct, to dst. It panics on a
// type that msgpack cannot hold, which is a bug in dibs.
func Append(dst []byte, v any) []byte {
	e := encoders.Get().(*encoder)
	e.out = dst
	if err := e.msgpack.Encode(v); err != nil {
		panic(fmt.Sprintf("codec: encode %T: %v", v, err))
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

// Unmarshal decodes data into v, a pointer to a fresh struct. The result
// shares no memory with data.
func Unmarshal(data []byte, v any) error { return unmarshal(data, v, math.MaxUint64) }

// UnmarshalRequest is Unmarshal for what a client sent. It may give [ErrTooManyItems].
func UnmarshalRequest(data []byte, v any) error { return unmarshal(data, v, maxRequestItems) }

func unmarshal(data []byte, v any, maxItems uint64) error {
	if err := checkShape(data, maxItems); err != nil {
		return err
	}
	d := decoders.Get().(*decoder)
	d.in.Reset(data)
	err := d.msgpack.Decode(v)
	d.in.Reset(nil)
	decoders.Put(d)
	return err
}
