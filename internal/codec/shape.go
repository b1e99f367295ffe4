package codec

import (
	"errors"
	"fmt"

	"github.com/tinylib/msgp/msgp"
)

const (
	maxDepth = 16 // dibs's own types nest less than half as deep

	// An item of one byte can decode into a struct of hundreds, so a request's
	// size alone does not bound its cost.
	maxRequestItems = 1 << 19
)

// ErrTooManyItems means that a request's lists are together too long.
var ErrTooManyItems = fmt.Errorf("its lists have more than %d items in all", maxRequestItems)

// checkShape walks data without recursion or allocation. It passes exactly one
// value whose declared lengths are all backed by bytes.
func checkShape(data []byte, maxItems uint64) error {
	var (
		remaining [maxDepth]uint64
		items     uint64
		err       error
	)
	remaining[0] = 1
	for depth := 0; depth >= 0; {
		if remaining[depth] == 0 {
			depth--
			continue
		}
		remaining[depth]--
		var n uint32
		var children uint64
		switch msgp.NextType(data) {
		case msgp.MapType:
			n, data, err = msgp.ReadMapHeaderBytes(data)
			children = 2 * uint64(n)
		case msgp.ArrayType:
			n, data, err = msgp.ReadArrayHeaderBytes(data)
			children = uint64(n)
			items += children
		default:
			data, err = msgp.Skip(data)
		}
		switch {
		case err != nil:
			return err
		case items > maxItems:
			return ErrTooManyItems
		case children > 0 && depth+1 == maxDepth:
			return errors.New("msgpack: nested too deeply")
		case children > 0:
			depth++
			remaining[depth] = children
		}
	}
	if len(data) > 0 {
		return errTrailing
	}
	return nil
}
