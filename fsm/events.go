package fsm

import (
	"cmp"
	"fmt"
	"sync/atomic"

	"github.com/dibs/dibs"
)

const (
	eventsPerChunk   = 256
	defaultEventPage = 1024
	eventPageBytes   = 4 << 20 // of text, after which a page ends early
)

// eventLog has a board's latest events. A chunk is only ever appended to, so
// readers and snapshots share it.
type eventLog struct {
	chunks  [][]dibs.Event
	base    uint64 // the seq before the first that is kept
	count   int
	trimmed bool // the board's beginning is no longer kept

	news        signal
	unannounced bool
}

// last is where a watcher that has seen everything stands.
func (l *eventLog) last() uint64 {
	if l.count == 0 && !l.trimmed {
		return 0
	}
	return l.base + uint64(l.count)
}

func (l *eventLog) append(event dibs.Event) {
	if l.count%eventsPerChunk == 0 {
		if l.count >= dibs.MaxEventsKept+eventsPerChunk {
			l.chunks[0] = nil
			l.chunks, l.base, l.count, l.trimmed = l.chunks[1:], l.base+eventsPerChunk, l.count-eventsPerChunk, true
		}
		var chunk []dibs.Event
		if l.count > 0 { // a quiet board's only chunk grows as needed
			chunk = make([]dibs.Event, 0, eventsPerChunk)
		}
		l.chunks = append(l.chunks, chunk)
	}
	l.count++
	event.Seq = l.base + uint64(l.count)
	l.chunks[len(l.chunks)-1] = append(l.chunks[len(l.chunks)-1], event)
}

func (l *eventLog) announce() {
	l.unannounced = false
	l.news.raise()
}

func (b *board) emit(event dibs.Event) {
	if b.events.append(event); !b.events.unannounced {
		b.events.unannounced = true
		b.world.eventful = append(b.world.eventful, b)
	}
}

// gone reports whether the event that follows after can no longer be told.
func (l *eventLog) gone(after uint64) bool {
	return after < l.base && (after != 0 || l.trimmed)
}

func (l *eventLog) list(req *dibs.ListEventsRequest, stale bool) Result {
	// A stale reader may be ahead of this node; any other is from another past.
	if l.gone(req.After) || req.After > l.last() && !stale {
		return refuse(&dibs.Error{Code: dibs.ErrEventsGone, LastEvent: l.last(), Message: fmt.Sprintf(
			"the events after %d are not kept; read the board afresh and watch from %d", req.After, l.last())})
	}
	var parts [][]dibs.Event
	room := cmp.Or(req.Limit, defaultEventPage)
	for i := min(max(req.After, l.base)-l.base, uint64(l.count)); i < uint64(l.count) && room > 0; {
		part := l.chunks[i/eventsPerChunk][i%eventsPerChunk:]
		part = part[:min(len(part), room)]
		parts, room, i = append(parts, part), room-len(part), i+uint64(len(part))
	}
	return lazy(func() any { return eventPage(parts) })
}

func eventPage(parts [][]dibs.Event) *dibs.EventsReply {
	reply, bytes := &dibs.EventsReply{}, 0
	for _, part := range parts {
		for _, event := range part {
			if d := event.Detail; d != nil {
				event.Detail = copyOf(d)
				bytes += len(d.Title) + len(d.Annotation) + len(*cmp.Or(d.Outcome, d.Reason, d.PriorOutcome, new("")))
				for _, path := range d.Paths {
					bytes += len(path)
				}
			}
			if reply.Events = append(reply.Events, event); bytes > eventPageBytes {
				return reply
			}
		}
	}
	return reply
}

// EventsAfter returns a channel that is closed once a list of the board's
// events after the given one may have something to say.
func (m *FSM) EventsAfter(board string, after uint64) <-chan struct{} {
	m.mu.RLock()
	defer m.mu.RUnlock()
	b := m.readable(board)
	switch {
	case b.events.gone(after) || b.events.last() > after:
		return alreadyRaised
	case m.boards[board] == nil:
		return m.newBoard.wait()
	default:
		return b.events.news.wait()
	}
}

// signal wakes any number of goroutines, and costs nothing while none waits.
// Readers wait under the FSM's read lock; it is raised under the write lock.
type signal struct{ raised atomic.Pointer[chan struct{}] }

var alreadyRaised = func() chan struct{} {
	c := make(chan struct{})
	close(c)
	return c
}()

func (s *signal) wait() <-chan struct{} {
	if s.raised.Load() == nil {
		s.raised.CompareAndSwap(nil, new(make(chan struct{})))
	}
	return *s.raised.Load()
}

func (s *signal) raise() {
	if c := s.raised.Swap(nil); c != nil {
		close(*c)
	}
}
