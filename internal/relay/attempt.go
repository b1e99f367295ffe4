// Package relay carries a call through as many attempts as it takes. The Go
// client and a node share it: they differ only in their [Carrier].
//
// Its invariants:
//   - every attempt at one write has the same number, so it happens once;
//   - a call ends with unavailable only if no attempt can have committed;
//   - no attempt starts so late that the cluster may have forgotten the number;
//   - a waiting call that is given up keeps its slot until the cluster knows.
package relay

import (
	"time"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/internal/codec"
)

// Purpose is what an attempt asks for.
type Purpose uint8

// The purposes of an attempt. They are also the types of their frames.
const (
	Run     Purpose = 1 // carry the call out
	Abandon Purpose = 2 // the caller's last word on a numbered waiting call: undo it
	Barrier Purpose = 3 // confirm leadership, and answer with a [BarrierReply]
)

// BarrierReply answers a [Barrier] or an [Abandon].
type BarrierReply struct {
	// Index is a log index that covers every write committed before the attempt began.
	Index uint64 `json:"index"`
}

// Attempt is one try at a call.
type Attempt struct {
	Purpose Purpose
	Call    *dibs.Call // its Request is set only for Run
	Number  dibs.CallNumber
	Body    []byte        // the request, encoded
	Wait    time.Duration // what is left of Call.Wait; zero only if that is

	// OnDrop is set by Carrier.Start on an attempt that waits. It makes the
	// carrier finish the attempt soon, and give back a grant that it got.
	OnDrop func()

	Sink    Sink
	Outcome Outcome // set when the attempt is finished
}

// Carrier makes attempts.
type Carrier interface {
	// Start returns at once, and sees to it that the attempt is finished
	// exactly once. After that, the carrier no longer touches it.
	Start(*Attempt)
}

// Sink receives finished attempts.
type Sink interface {
	// Take must not block. It returns a channel of capacity one that is to be
	// signalled, or nil if a signal is due already.
	Take(*Attempt) chan<- struct{}
}

// Status says how an attempt ended.
type Status uint8

// The ends of an attempt, as numbered on the stream.
const (
	Answered Status = 0 // the call is over, with a reply
	Refused  Status = 1 // the call is over, with an error
	NotTaken Status = 2 // this attempt had no effect; another may do better
	InDoubt  Status = 3 // this attempt may have had its effect
)

// Outcome is the end of an attempt. Exactly one of Err, Raw and Lazy is set,
// and only Answered goes without Err.
type Outcome struct {
	Status Status
	Err    *dibs.Error
	Raw    []byte // an encoded reply
	Lazy   Opener
}

// Opener builds a reply or a refusal, on the goroutine that needs it.
type Opener interface {
	Open() (any, *dibs.Error)
}

// Refusal ends a call with err.
func Refusal(err *dibs.Error) Outcome { return Outcome{Status: Refused, Err: err} }

// Untaken ends an attempt that had no effect.
func Untaken(why string) Outcome {
	return Outcome{Status: NotTaken, Err: &dibs.Error{Code: dibs.ErrUnavailable, Message: why}}
}

// Doubtful ends an attempt that may have had its effect.
func Doubtful(why string) Outcome {
	return Outcome{Status: InDoubt, Err: &dibs.Error{Code: dibs.ErrOutcomeUnknown, Message: why}}
}

// Overloaded turns an attempt away from a full queue.
func Overloaded(why string) Outcome {
	return Outcome{Status: NotTaken, Err: &dibs.Error{Code: dibs.ErrOverloaded, Message: why + "; try again later"}}
}

// NeedsLeader reports whether the attempt cannot succeed without a quorum.
func (a *Attempt) NeedsLeader() bool {
	if a.Purpose != Run {
		return true
	}
	if status, ok := a.Call.Request.(*dibs.StatusRequest); ok {
		return status.FromLeader
	}
	return a.Call.Op.Kind != dibs.KindRead || !a.Call.Stale
}

// Finish ends the attempt and wakes its sink.
func (a *Attempt) Finish(outcome Outcome) {
	a.Outcome = outcome
	Signal(a.Sink.Take(a))
}

// BarrierIndex reads the answer to a finished [Barrier]. Without one, Outcome says why.
func (a *Attempt) BarrierIndex() (index uint64, ok bool) {
	if a.Outcome.Status != Answered {
		return 0, false
	}
	reply, err := a.open()
	if err != nil {
		a.Outcome = Refusal(err)
		return 0, false
	}
	return reply.(*BarrierReply).Index, true
}

func (a *Attempt) open() (any, *dibs.Error) {
	switch {
	case a.Outcome.Err != nil:
		return nil, a.Outcome.Err
	case a.Outcome.Lazy != nil:
		return a.Outcome.Lazy.Open()
	}
	var reply any
	if a.Purpose == Run {
		reply = a.Call.Op.NewReply()
	} else {
		reply = new(BarrierReply)
	}
	if err := codec.Unmarshal(a.Outcome.Raw, reply); err != nil {
		return nil, dibs.Errorf(dibs.ErrInternal, "the call succeeded, but its reply is unreadable (is the node newer than this client?): %v", err)
	}
	return reply, nil
}

// Drop says that nobody waits for the attempt any longer. Only the goroutine
// that started it may call Drop.
func (a *Attempt) Drop() {
	if a.OnDrop != nil {
		a.OnDrop()
	}
}

// Batch finishes many attempts, and then wakes each sink once.
type Batch struct {
	due   []chan<- struct{}
	count int
}

// Len counts the attempts finished since the last Flush.
func (b *Batch) Len() int { return b.count }

// Finish ends the attempt. Its sink may sleep until Flush.
func (b *Batch) Finish(a *Attempt, outcome Outcome) {
	a.Outcome = outcome
	b.count++
	if wake := a.Sink.Take(a); wake != nil {
		b.due = append(b.due, wake)
	}
}

// Flush wakes the sinks.
func (b *Batch) Flush() {
	for _, wake := range b.due {
		Signal(wake)
	}
	clear(b.due)
	b.due, b.count = b.due[:0], 0
}

// Signal fills a channel of capacity one, unless it is full or nil.
func Signal(wake chan<- struct{}) {
	select {
	case wake <- struct{}{}:
	default:
	}
}

// Bell is a [Sink] for a goroutine that waits for one attempt at a time.
// It needs a capacity of one.
type Bell chan struct{}

// Take implements [Sink].
func (b Bell) Take(*Attempt) chan<- struct{} { return b }
