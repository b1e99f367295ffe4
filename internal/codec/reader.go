package codec

import (
	"errors"
	"fmt"

	"github.com/tinylib/msgp/msgp"
)

var errTrailing = errors.New("msgpack: bytes after the end")

// Reader reads the values of an envelope that was written with msgp's Append
// functions. After the first fault every method gives zero, and End reports it.
type Reader struct {
	rest []byte
	err  error
}

// NewReader reads from data without copying it.
func NewReader(data []byte) Reader { return Reader{rest: data} }

func read[T any](r *Reader, next func([]byte) (T, []byte, error)) (value T) {
	if r.err == nil {
		value, r.rest, r.err = next(r.rest)
	}
	return value
}

// Uint reads an unsigned integer of at most limit.
func (r *Reader) Uint(limit uint64) uint64 {
	n := read(r, msgp.ReadUint64Bytes)
	if n > limit {
		r.Fail(fmt.Errorf("msgpack: %d is above %d", n, limit))
		return 0
	}
	return n
}

// Int reads a signed integer.
func (r *Reader) Int() int64 { return read(r, msgp.ReadInt64Bytes) }

// Bool reads true or false.
func (r *Reader) Bool() bool { return read(r, msgp.ReadBoolBytes) }

// Text reads a string, as bytes that alias the input.
func (r *Reader) Text() []byte { return read(r, msgp.ReadStringZC) }

// Bytes reads a byte string that aliases the input.
func (r *Reader) Bytes() []byte { return read(r, msgp.ReadBytesZC) }

// Fill reads a byte string that is empty or exactly as long as dst.
func (r *Reader) Fill(dst []byte) {
	if b := r.Bytes(); len(b) != 0 && len(b) != len(dst) {
		r.Fail(fmt.Errorf("msgpack: %d bytes where %d belong", len(b), len(dst)))
	} else {
		copy(dst, b)
	}
}

// Len reads the header of an array whose items could fit in the rest of the input.
func (r *Reader) Len() int {
	n := int(read(r, msgp.ReadArrayHeaderBytes))
	if n > len(r.rest) {
		r.Fail(msgp.ErrShortBytes)
		return 0
	}
	return n
}

// Tuple reads the header of an array of exactly n items.
func (r *Reader) Tuple(n int) {
	if got := r.Len(); got != n {
		r.Fail(fmt.Errorf("msgpack: %d items where %d belong", got, n))
	}
}

// Fail records a fault, unless there is one already.
func (r *Reader) Fail(err error) {
	if r.err == nil {
		r.err = err
	}
}

// Err returns the first fault so far.
func (r *Reader) Err() error { return r.err }

// End returns the first fault, which may be that input is left over.
func (r *Reader) End() error {
	if len(r.rest) > 0 {
		r.Fail(errTrailing)
	}
	return r.err
}
