// Package codec is dibs's one way to turn structs into msgpack and back, for
// the log, snapshots and the stream.
//
// A struct is a map from field names to its non-zero fields. The names come
// from msgpack tags, or else json tags. Unknown names, numbers out of range and
// trailing bytes are errors, so a node never quietly drops what a newer one
// wrote. No input makes Unmarshal recurse without bound or allocate far more
// than the input's size.
//
// The format is that of vmihailenco/msgpack, which handles maps, arrays and
// lists of numbers. Structs go by a plan made once per type: the library's
// own walk over their fields took a fifth of a busy cluster's CPU time.
package codec

import (
	"fmt"
	"math"
	"reflect"
	"unsafe"

	"github.com/dibs/dibs"
)

// An item of one byte can decode into a struct of hundreds, so a request's
// size alone does not bound its cost.
const maxRequestItems = dibs.MaxRequestItems

// ErrTooManyItems means that a request's lists are together too long.
var ErrTooManyItems = fmt.Errorf("its lists have more than %d items in all", maxRequestItems)

// Append adds the encoding of v, a pointer to a struct, to dst. It panics on a
// type that msgpack cannot hold, which is a bug in dibs.
func Append(dst []byte, v any) []byte {
	plan, at := pointee(v)
	return plan.append(dst, at)
}

// pointee panics unless v is a pointer to something.
func pointee(v any) (*plan, unsafe.Pointer) {
	pointer := reflect.ValueOf(v)
	return planOf(pointer.Elem().Type()), pointer.UnsafePointer()
}

// Unmarshal decodes data into v, a pointer to a fresh struct. The result
// shares no memory with data.
func Unmarshal(data []byte, v any) error { return unmarshal(data, v, math.MaxInt) }

// UnmarshalRequest is Unmarshal for what a client sent. It may give [ErrTooManyItems].
func UnmarshalRequest(data []byte, v any) error { return unmarshal(data, v, maxRequestItems) }

func unmarshal(data []byte, v any, maxItems int) error {
	plan, at := pointee(v)
	in := input{Reader: NewReader(data), itemsLeft: maxItems}
	plan.read(&in, at)
	return in.End()
}

// input is a Reader with a budget of list items.
type input struct {
	Reader
	itemsLeft int
}

func (in *input) listLen() int {
	n := in.Len()
	if in.itemsLeft -= n; in.itemsLeft < 0 {
		in.Fail(ErrTooManyItems)
		return 0
	}
	return n
}
