package node

import (
	"math/rand/v2"
	"slices"
	"sync"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/fsm"
	"github.com/dibs/dibs/internal/relay"
)

// entryBytes ends an entry early, since Raft sends many entries in one call.
// A larger command has an entry to itself.
const entryBytes = 1 << 20

// batch is the work of one entry, or all that waits for one.
type batch struct {
	commands []fsm.Command
	// callers has the attempt for each command. It is nil for a command with a
	// ticket, whose attempt is in the queue's tickets for as long as it lasts.
	callers []*relay.Attempt
	reads   []*relay.Attempt
}

func (b *batch) length() int { return len(b.commands) + len(b.reads) }

func (b *batch) empty() bool { return b.length() == 0 }

func (b *batch) add(command *fsm.Command, caller *relay.Attempt) {
	b.commands, b.callers = append(b.commands, *command), append(b.callers, caller)
}

func (b *batch) reset() {
	clear(b.commands)
	clear(b.callers)
	clear(b.reads)
	b.commands, b.callers, b.reads = b.commands[:0], b.callers[:0], b.reads[:0]
}

// queue holds the attempts that wait for the leader's next entry, and those
// that wait in the FSM.
type queue struct {
	mail     chan struct{}
	counters *counters

	mu         sync.Mutex
	next       batch
	bytes      int // of the bodies in next
	awaited    int // if not zero, the length at which mail is signalled until the next take
	tickets    map[uint64]*relay.Attempt
	lastTicket uint64
	closed     bool
}

func newQueue(counters *counters) *queue {
	// A random start keeps tickets apart from those of other leaders, and leaves room to rise.
	return &queue{
		mail: make(chan struct{}, 1), counters: counters,
		tickets: map[uint64]*relay.Attempt{}, lastTicket: rand.Uint64() >> 1,
	}
}

// Start queues a write, an abandon, a read or a barrier.
func (q *queue) Start(a *relay.Attempt) {
	q.mu.Lock()
	switch {
	case q.closed:
		q.mu.Unlock()
		a.Finish(stopping)
		return
	case q.next.length() >= dibs.MaxQueuedCommands || q.bytes+len(a.Body) > dibs.MaxQueuedBytes:
		q.mu.Unlock()
		q.counters.overloaded.Add(1)
		a.Finish(relay.Overloaded("the leader has too many calls queued"))
		return
	}
	if a.Purpose == relay.Barrier || a.Call.Op.Kind == dibs.KindRead {
		q.next.reads = append(q.next.reads, a)
	} else {
		q.addCommand(a)
	}
	due := q.next.length() == max(q.awaited, 1)
	q.mu.Unlock()
	if due {
		relay.Signal(q.mail)
	}
}

func (q *queue) addCommand(a *relay.Attempt) {
	command := fsm.Command{Op: a.Call.Op.Code, Scope: a.Call.Scope, Number: a.Number, Body: a.Body}
	q.bytes += len(a.Body)
	switch {
	case a.Purpose == relay.Abandon:
		command.Op = fsm.OpAbandon
	case a.Wait > 0:
		q.lastTicket++
		command.Ticket, command.Wait = q.lastTicket, a.Wait
		q.tickets[command.Ticket] = a
		undo := fsm.Command{Op: fsm.OpAbandon, Scope: command.Scope, Number: command.Number, Ticket: command.Ticket}
		a.OnDrop = func() { q.abandon(&undo) }
		a = nil
	}
	q.next.add(&command, a)
}

// abandon also follows an attempt that has finished, as its caller never saw the outcome.
func (q *queue) abandon(undo *fsm.Command) {
	if a := q.redeem(undo.Ticket); a != nil {
		a.Finish(callerLeft)
	}
	q.counters.abandoned.Add(1)
	q.addOwn(undo)
}

// addOwn queues a command that has no caller. It is never turned away: there
// is at most one for each ticket.
func (q *queue) addOwn(command *fsm.Command) {
	q.mu.Lock()
	if !q.closed {
		q.next.add(command, nil)
	}
	q.mu.Unlock()
	relay.Signal(q.mail)
}

// redeem returns the ticket's attempt to the first that asks, who must finish it.
func (q *queue) redeem(ticket uint64) *relay.Attempt {
	q.mu.Lock()
	defer q.mu.Unlock()
	a := q.tickets[ticket]
	delete(q.tickets, ticket)
	return a
}

// redeemThrough is redeem for every ticket up to last.
func (q *queue) redeemThrough(last uint64) (attempts []*relay.Attempt) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for ticket, a := range q.tickets {
		if ticket <= last {
			attempts = append(attempts, a)
			delete(q.tickets, ticket)
		}
	}
	return attempts
}

// signalAt holds mail back until n attempts are queued. It reports false if they are already.
func (q *queue) signalAt(n int) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.awaited = n
	select {
	case <-q.mail:
	default:
	}
	return q.next.length() < n
}

// take moves one entry's worth of work into b, which must be empty.
func (q *queue) take(b *batch) {
	q.mu.Lock()
	defer q.mu.Unlock()
	n, bytes := len(q.next.commands), q.bytes
	if n > dibs.MaxEntryCommands || bytes > entryBytes {
		for n, bytes = 0, 0; n < min(len(q.next.commands), dibs.MaxEntryCommands); n++ {
			size := len(q.next.commands[n].Body)
			if n > 0 && bytes+size > entryBytes {
				break
			}
			bytes += size
		}
	}
	*b, q.next = q.next, *b
	q.bytes, q.awaited = q.bytes-bytes, 0
	q.next.commands, q.next.callers = append(q.next.commands, b.commands[n:]...), append(q.next.callers, b.callers[n:]...)
	b.commands, b.callers = slices.Delete(b.commands, n, len(b.commands)), slices.Delete(b.callers, n, len(b.callers))
}

func (q *queue) length() int {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.next.length()
}

func (q *queue) close() {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.closed = true
}
