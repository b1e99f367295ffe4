package relay

import (
	"crypto/rand"
	"sync"

	"github.com/dibs/dibs"
)

// numbers hands out the call numbers of one session. Slots stay dense, so the
// cluster remembers no more replies than there were calls in flight at once.
type numbers struct {
	session [16]byte

	mu    sync.Mutex
	seq   uint64
	slots uint32 // ever used
	free  []uint32
}

func newNumbers() *numbers {
	n := new(numbers)
	rand.Read(n.session[:])
	return n
}

// take fails when every slot is in use.
func (n *numbers) take() (number dibs.CallNumber, ok bool) {
	n.mu.Lock()
	defer n.mu.Unlock()
	switch last := len(n.free) - 1; {
	case last >= 0:
		number.Slot, n.free = n.free[last], n.free[:last]
	case n.slots < dibs.MaxSessionCalls:
		number.Slot = n.slots
		n.slots++
	default:
		return number, false
	}
	n.seq++
	number.Session, number.Seq = n.session, n.seq
	return number, true
}

// put frees the slot of a number, if it is one.
func (n *numbers) put(number dibs.CallNumber) {
	if number.Seq == 0 {
		return
	}
	n.mu.Lock()
	n.free = append(n.free, number.Slot)
	n.mu.Unlock()
}
