package relay

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/dibs/dibs"
)

const (
	// DefaultPatience is how long a call without a deadline goes on without a leader.
	DefaultPatience = 10 * time.Second

	// lastWordGrace is how long a stop waits for abandoned calls to be undone.
	lastWordGrace = time.Second
)

// Way is how calls reach the cluster at the moment.
type Way struct {
	Carrier Carrier     // nil if there is none
	Led     bool        // the carrier is in touch with a leader
	Solo    bool        // there is no other node to retry on, so only waits are numbered
	Why     *dibs.Error // what is missing, unless Led
	Final   bool        // calls fail with Why at once
}

// era is the time during which one Way holds.
type era struct {
	Way
	unledSince time.Time
	over       chan struct{}
}

// Caller makes calls over the way that its owner last published.
type Caller struct {
	patience time.Duration
	numbers  *numbers
	era      atomic.Pointer[era]
	errands  sync.Pool // not global: a channel cannot pass between testing/synctest bubbles

	waitsEnded chan struct{}
	endWaits   func()

	lastWords     sync.WaitGroup
	lastWordsCtx  context.Context
	stopLastWords context.CancelFunc

	mu     sync.Mutex // orders Publish and the start of a last word against Close
	closed bool
}

// NewCaller starts with no way, for the given reason. A patience of zero is [DefaultPatience].
func NewCaller(patience time.Duration, why *dibs.Error) *Caller {
	if patience <= 0 {
		patience = DefaultPatience
	}
	c := &Caller{patience: patience, numbers: newNumbers(), waitsEnded: make(chan struct{})}
	c.errands.New = func() any { return &errand{bell: make(Bell, 1), caller: c} }
	c.endWaits = sync.OnceFunc(func() { close(c.waitsEnded) })
	c.lastWordsCtx, c.stopLastWords = context.WithCancel(context.Background())
	c.era.Store(&era{Way: Way{Why: why}, unledSince: time.Now(), over: make(chan struct{})})
	return c
}

// Publish changes the way, and wakes the calls that wait for a better one.
func (c *Caller) Publish(way Way) {
	c.mu.Lock()
	defer c.mu.Unlock()
	old := c.era.Load()
	if old.Way == way || old.Final && old.Why == errClosed {
		return
	}
	next := &era{Way: way, unledSince: old.unledSince, over: make(chan struct{})}
	if old.Led {
		next.unledSince = time.Now()
	}
	c.era.Store(next)
	close(old.over)
}

// EndWaits fails every call that waits, now and from now on.
func (c *Caller) EndWaits() { c.endWaits() }

var errClosed = &dibs.Error{Code: dibs.ErrUnavailable, Message: "the client is closed", Cause: dibs.ErrClosed}

// Closed is the error of a call on a backend that has been closed.
func Closed() *dibs.Error { return new(*errClosed) }

// Close fails all further attempts. The owner must then stop its carriers,
// which ends the calls still in flight.
func (c *Caller) Close() {
	c.mu.Lock()
	c.closed = true
	c.mu.Unlock()

	grace := time.AfterFunc(lastWordGrace, c.stopLastWords)
	c.lastWords.Wait()
	grace.Stop()
	c.stopLastWords()
	c.Publish(Way{Why: errClosed, Final: true})
}

// Call implements [dibs.Backend].
func (c *Caller) Call(ctx context.Context, call *dibs.Call) (any, error) {
	reply, err := c.run(ctx, Run, call, dibs.CallNumber{})
	if err != nil {
		return nil, err
	}
	return reply, nil
}

// Barrier returns a log index that covers every write committed so far.
func (c *Caller) Barrier(ctx context.Context) (uint64, *dibs.Error) {
	reply, err := c.run(ctx, Barrier, barrierCall, dibs.CallNumber{})
	if err != nil {
		return 0, err
	}
	return reply.(*BarrierReply).Index, nil
}

// barrierCall stands for a read, since a barrier has no call of its own.
var barrierCall = &dibs.Call{Op: dibs.OpOf(new(dibs.StatsRequest))}

// abandon undoes a waiting call in the background, and then frees its slot.
// The channel tells whether the cluster confirmed it.
func (c *Caller) abandon(call *dibs.Call, number dibs.CallNumber) <-chan bool {
	undone := make(chan bool, 1)
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed {
		undone <- false
		return undone
	}
	named := &dibs.Call{Scope: call.Scope, Op: call.Op}
	c.lastWords.Go(func() {
		_, err := c.run(c.lastWordsCtx, Abandon, named, number)
		c.numbers.put(number)
		undone <- err == nil
	})
	return undone
}
