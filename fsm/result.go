package fsm

import (
	"slices"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/internal/codec"
)

// Result is the outcome of a command or a read. It refers only to immutable
// values, so any goroutine may open it at any time, and a replica that no
// caller is waiting on never pays for building the reply.
type Result struct {
	build func() any
	err   *dibs.Error
}

// Pending reports that the command joined a queue: a [Delivery] will follow,
// unless the log's term changes first, which empties every queue.
func (r Result) Pending() bool { return r.build == nil && r.err == nil }

// Superseded reports that so many later admissions of the same call share its
// place in the queue that this one was dropped.
func (r Result) Superseded() bool { return r.err == errSuperseded }

var errSuperseded = dibs.Errorf(dibs.ErrOutcomeUnknown, "a later attempt at this call took its place")

// Open returns a fresh reply of the operation's type, or a fresh refusal. For
// a read whose cost grows with its answer, this is when the work is done.
func (r Result) Open() (any, *dibs.Error) {
	if r.err != nil {
		return nil, copyError(r.err)
	}
	reply := r.build()
	if err, refused := reply.(*dibs.Error); refused {
		return nil, err
	}
	return reply, nil
}

func copyError(err *dibs.Error) *dibs.Error {
	clone := *err
	if err.Holder != nil {
		clone.Holder = new(*err.Holder)
	}
	clone.Candidates, clone.Blockers, clone.Cycle = slices.Clone(err.Candidates), slices.Clone(err.Blockers), slices.Clone(err.Cycle)
	return &clone
}

// Delivery ends the wait of the command that had this Ticket.
type Delivery struct {
	Ticket uint64
	Result Result
}

// Applied is what one entry led to.
type Applied struct {
	Results    []Result   // one for each command
	Deliveries []Delivery // may include commands of this very entry
}

func refuse(err *dibs.Error) Result { return Result{err: err} }

// lazy answers with what build makes of immutable values.
func lazy(build func() any) Result { return Result{build: build} }

// answer replies with a copy of a value that is complete already.
func answer[Reply any](reply *Reply) Result { return lazy(func() any { return copyOf(reply) }) }

func copyOf[T any](value *T) *T {
	clone := new(T)
	if err := codec.Unmarshal(codec.Append(nil, value), clone); err != nil {
		panic(err)
	}
	return clone
}

// fresh replies to a read with a value that shares nothing with the board.
func fresh(reply any) Result { return lazy(func() any { return reply }) }
