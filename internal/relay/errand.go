package relay

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/internal/codec"
)

const (
	firstPause = 2 * time.Millisecond
	lastPause  = 250 * time.Millisecond // a better way cuts any pause short

	// retryLimit keeps every attempt well inside the time for which the
	// cluster remembers the earlier ones.
	retryLimit = dibs.RetryWindow / 2
	// queuedAfter is longer than a stream lasts in silence. So a waiting attempt
	// that lasted so long was in its queue, with nothing granted, until near its end.
	queuedAfter = time.Minute

	maxPooledBody = 64 << 10
)

var (
	errStopping = dibs.Errorf(dibs.ErrUnavailable, "the node is stopping; try another")
	errTooMany  = dibs.Errorf(dibs.ErrOverloaded, "%d writes are in flight already; try again later", dibs.MaxSessionCalls)
	errTooLate  = dibs.Errorf(dibs.ErrUnavailable, "the call was held up for more than %v", retryLimit)
)

// TooLarge refuses a request whose encoding has size bytes.
func TooLarge(size int) *dibs.Error {
	return dibs.Errorf(dibs.ErrTooLarge, "the request has %d bytes; the limit is %d", size, dibs.MaxRequestBytes)
}

// errand is one call on its way through its attempts.
type errand struct {
	Attempt
	bell Bell

	caller  *Caller
	waits   <-chan struct{} // closed when the call may wait no longer; nil if it never waits
	began   time.Time
	stalled time.Time // when the call first met an obstacle
	pause   time.Duration
	doubt   bool // an attempt may have had its effect
	flying  bool // a carrier still has the attempt
}

func (c *Caller) run(ctx context.Context, purpose Purpose, call *dibs.Call, number dibs.CallNumber) (any, *dibs.Error) {
	e := c.errands.Get().(*errand)
	e.began = time.Now()
	e.Purpose, e.Call, e.Number, e.Wait, e.Sink = purpose, call, number, call.Wait, e.bell
	if call.Wait > 0 {
		e.waits = c.waitsEnded
	}
	defer e.recycle()
	if purpose == Run {
		if e.Body = codec.Append(e.Body, call.Request); len(e.Body) > dibs.MaxRequestBytes {
			return nil, TooLarge(len(e.Body))
		}
	}
	if obstacle := e.persist(ctx); obstacle != nil {
		return nil, e.giveUp(obstacle)
	}
	e.freeSlot()
	return e.open()
}

func (e *errand) recycle() {
	if !e.flying && cap(e.Body) <= maxPooledBody {
		*e = errand{Attempt: Attempt{Body: e.Body[:0]}, bell: e.bell, caller: e.caller}
		e.caller.errands.Put(e)
	}
}

func (e *errand) freeSlot() {
	if e.Purpose == Run {
		e.caller.numbers.put(e.Number)
	}
}

// persist makes attempts until one ends the call, or else returns what stood in the way.
func (e *errand) persist(ctx context.Context) *dibs.Error {
	var obstacle *dibs.Error
	var resumed, lastQueued time.Duration // since e.began
	for {
		if err := e.interruption(ctx, obstacle); err != nil {
			return err
		}
		era := e.caller.era.Load()
		if era.Final {
			return era.Why
		}
		obstacle = era.Why
		if era.Led || era.Carrier != nil && !e.NeedsLeader() {
			if !e.number(era.Solo) {
				return errTooMany
			}
			if !e.try(ctx, era.Carrier) {
				return e.interruption(ctx, nil)
			}
			if e.Outcome.Status == Answered || e.Outcome.Status == Refused {
				return nil
			}
			if obstacle = e.Outcome.Err; !e.mayRepeat() {
				return obstacle
			}
		}
		if e.outOfPatience(ctx) {
			return obstacle
		}
		if ended := time.Since(e.began); ended-resumed > queuedAfter {
			lastQueued = min(ended, e.Call.Wait)
		}
		e.rest(ctx, era)
		spent := time.Since(e.began)
		if resumed = spent; spent > lastQueued+retryLimit {
			return errTooLate
		}
		if e.Call.Wait > 0 {
			e.Wait = max(e.Call.Wait-spent, time.Millisecond)
		}
	}
}

func (e *errand) writes() bool { return e.Purpose == Run && e.Call.Op.Kind == dibs.KindWrite }

// number gives a write its number, if it needs one. It fails when no slot is free.
func (e *errand) number(solo bool) (ok bool) {
	if !e.writes() || e.Number.Seq != 0 || e.Call.RequestID != "" || solo && e.Call.Wait == 0 {
		return true
	}
	e.Number, ok = e.caller.numbers.take()
	return ok
}

// try makes one attempt, and reports whether it stayed for the outcome.
func (e *errand) try(ctx context.Context, carrier Carrier) bool {
	e.OnDrop = nil
	carrier.Start(&e.Attempt)
	if done := ctx.Done(); done == nil && e.waits == nil {
		<-e.bell
	} else {
		select {
		case <-e.bell:
		case <-done:
			e.flying = true
		case <-e.waits:
			e.flying = true
		}
	}
	if e.flying {
		e.Drop()
	}
	if e.flying || e.Outcome.Status == InDoubt {
		e.doubt = e.doubt || e.Purpose == Run && e.Call.Op.Access != dibs.AccessRead
	}
	return !e.flying
}

// mayRepeat judges a failed attempt.
func (e *errand) mayRepeat() bool {
	if e.doubt {
		return e.writes() && (e.Number.Seq != 0 || e.Call.RequestID != "")
	}
	return e.Outcome.Err.Code != dibs.ErrOverloaded || e.Purpose == Abandon
}

// outOfPatience reports whether a call that has no deadline should end. The
// time for which it meant to wait does not count while there is a leader.
func (e *errand) outOfPatience(ctx context.Context) bool {
	now := time.Now()
	if e.stalled.IsZero() {
		e.stalled = now
	}
	if _, ok := ctx.Deadline(); ok {
		return false
	}
	lastLed := now
	if era := e.caller.era.Load(); !era.Led {
		lastLed = era.unledSince
	}
	idle := max(now.Sub(lastLed), now.Sub(e.began)-e.Call.Wait)
	return min(idle, now.Sub(e.stalled)) >= e.caller.patience
}

func (e *errand) rest(ctx context.Context, era *era) {
	e.pause = min(max(2*e.pause, firstPause), lastPause)
	timer := time.NewTimer(e.pause/2 + rand.N(e.pause/2))
	defer timer.Stop()
	select {
	case <-timer.C:
	case <-era.over:
	case <-ctx.Done():
	case <-e.waits:
	}
}

// interruption returns nil while the call may go on.
func (e *errand) interruption(ctx context.Context, obstacle *dibs.Error) *dibs.Error {
	if cause := ctx.Err(); cause != nil {
		err := &dibs.Error{Code: dibs.ErrUnavailable, Message: cause.Error(), Cause: cause}
		if obstacle != nil {
			err.Message += ": " + obstacle.Message
		}
		return err
	}
	select {
	case <-e.waits:
		if era := e.caller.era.Load(); era.Final {
			return era.Why
		}
		return errStopping
	default:
		return nil
	}
}

// giveUp ends a call that got no answer, and says whether it may have happened.
func (e *errand) giveUp(obstacle *dibs.Error) *dibs.Error {
	if e.doubt && e.Call.Wait > 0 && e.Number.Seq != 0 {
		undone := e.caller.abandon(e.Call, e.Number)
		if errors.Is(obstacle, errStopping) {
			// This caller is still there, and would like to know.
			select {
			case confirmed := <-undone:
				e.doubt = !confirmed
			case <-time.After(lastWordGrace):
			}
		}
	} else {
		e.freeSlot()
	}
	err := *obstacle
	if e.doubt {
		err.Code = dibs.ErrOutcomeUnknown
		err.Message += "; the call may have happened"
	} else if err.Code == dibs.ErrOutcomeUnknown {
		err.Code = dibs.ErrUnavailable
	}
	return &err
}
