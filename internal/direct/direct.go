// Package direct is a [dibs.Backend] on an FSM alone, in memory and with no Raft.
//
// Callers apply their own entries, so it starts no goroutine, holds nothing but
// memory and needs no closing.
package direct

import (
	"context"
	"crypto/rand"
	"sync"
	"time"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/fsm"
	"github.com/dibs/dibs/internal/codec"
)

// Backend holds its own boards. It is safe for concurrent use.
type Backend struct {
	now func() time.Time
	fsm *fsm.FSM

	mu      sync.Mutex // makes the one goroutine that the FSM lets apply, and guards what follows
	index   uint64
	waiting map[uint64]chan fsm.Result // by ticket
	applied chan struct{}              // closed by the next entry; nil while nobody waits
}

// New returns a backend with no boards, whose time is what now says.
func New(now func() time.Time) *Backend {
	return &Backend{now: now, fsm: fsm.New(), waiting: map[uint64]chan fsm.Result{}}
}

// Tick brings about what is due. Calls do so themselves; it is for waking
// waiters after moving a clock that is not the real one.
func (b *Backend) Tick() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.apply()
}

// Close does nothing.
func (b *Backend) Close() error { return nil }

// Call implements [dibs.Backend].
func (b *Backend) Call(ctx context.Context, call *dibs.Call) (any, error) {
	var result fsm.Result
	err := ctx.Err()
	switch {
	case err != nil:
	case call.Op.Kind == dibs.KindWrite:
		result, err = b.write(ctx, call)
	case call.Op.Kind == dibs.KindRead:
		result, err = b.read(ctx, call)
	default:
		return nil, dibs.Errorf(dibs.ErrNotFound, "%s is about a cluster, and this board is in none", call.Op.Name)
	}
	if err != nil {
		return nil, &dibs.Error{Code: dibs.ErrUnavailable, Message: err.Error(), Cause: err}
	}
	reply, refusal := result.Open()
	if refusal != nil {
		return nil, refusal
	}
	return reply, nil
}

func (b *Backend) apply(commands ...fsm.Command) []fsm.Result {
	entry := fsm.Entry{Now: dibs.TimeOf(b.now()), Commands: commands}
	rand.Read(entry.Seed[:])
	b.index++
	applied, err := b.fsm.Apply(b.index, 1, entry.Append(nil))
	if err != nil {
		panic("direct: the FSM cannot read its own encoding: " + err.Error())
	}
	for _, delivery := range applied.Deliveries {
		b.waiting[delivery.Ticket] <- delivery.Result
	}
	if b.applied != nil {
		close(b.applied)
		b.applied = nil
	}
	return applied.Results
}

func (b *Backend) write(ctx context.Context, call *dibs.Call) (fsm.Result, error) {
	command := fsm.Command{Op: call.Op.Code, Scope: call.Scope, Body: codec.Append(nil, call.Request), Wait: call.Wait}
	b.mu.Lock()
	defer b.mu.Unlock()
	if call.Wait == 0 {
		return b.apply(command)[0], nil
	}
	// Only a call that has a number can be abandoned.
	command.Ticket, command.Number.Seq = b.index+1, 1
	rand.Read(command.Number.Session[:])
	delivered := make(chan fsm.Result, 1)
	b.waiting[command.Ticket] = delivered
	defer delete(b.waiting, command.Ticket)
	if result := b.apply(command)[0]; !result.Pending() {
		return result, nil
	}
	for len(delivered) == 0 && ctx.Err() == nil {
		b.awaitEntry(ctx, dibs.Never)
	}
	if err := ctx.Err(); err != nil {
		command.Op, command.Body = fsm.OpAbandon, nil
		b.apply(command)
		return fsm.Result{}, err
	}
	return <-delivered, nil
}

func (b *Backend) read(ctx context.Context, call *dibs.Call) (fsm.Result, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.apply()
	if events, isWatch := call.Request.(*dibs.ListEventsRequest); isWatch {
		until := b.fsm.Now().Add(call.Wait)
		for b.fsm.Now() < until && ctx.Err() == nil && !isClosed(b.fsm.EventsAfter(call.Board, events.After)) {
			b.awaitEntry(ctx, until)
		}
	}
	return b.fsm.Read(call), ctx.Err()
}

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

// awaitEntry lets go of the lock until another caller applies an entry, ctx
// ends, or it is time to apply one itself: at the next deadline, or at until.
func (b *Backend) awaitEntry(ctx context.Context, until dibs.Time) {
	if b.applied == nil {
		b.applied = make(chan struct{})
	}
	if next := b.fsm.NextDeadline(); next != 0 {
		until = min(until, next)
	}
	applied, timer := b.applied, time.NewTimer(until.Std().Sub(b.now()))
	defer timer.Stop()
	b.mu.Unlock()
	select {
	case <-applied:
	case <-ctx.Done():
	case <-timer.C:
		b.Tick()
	}
	b.mu.Lock()
}
