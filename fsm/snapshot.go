package fsm

import (
	"bytes"
	"io"
	"maps"
	"slices"

	"github.com/tidwall/btree"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/actor"
	"github.com/dibs/dibs/internal/codec"
)

// Snapshot is the state at one entry. It shares immutable values with the FSM,
// so it is quick to take and can be written while entries are applied. Equal
// states give equal bytes.
type Snapshot struct {
	world    storedWorld
	boards   []frozenBoard
	sessions []frozenSession
	requests *btree.Map[string, memo]
	waiters  []waiter
}

type frozenBoard struct {
	storedBoard
	pages  [][]*actor.State
	edges  *btree.Map[edgeKey, *edgeNote]
	locks  []*lock
	agents []dibs.Agent
	events [][]dibs.Event
	mail   frozenMail
}

type frozenSession struct {
	id [16]byte
	session
}

// Snapshot freezes the present state.
func (m *FSM) Snapshot() *Snapshot {
	m.mu.Lock()
	defer m.mu.Unlock()
	s := &Snapshot{
		world:    storedWorld{Index: m.index, Term: m.term, Now: m.now, EventFloor: m.eventFloor, NextSweep: m.retries.nextSweep},
		requests: m.retries.byRequestID.Copy(),
	}
	for _, name := range slices.Sorted(maps.Keys(m.boards)) {
		s.boards = append(s.boards, m.boards[name].freeze())
	}
	for id, live := range m.retries.sessions {
		s.sessions = append(s.sessions, frozenSession{id, session{slots: slices.Clone(live.slots), seen: live.seen}})
	}
	for _, x := range m.waiters.byArrival.Values() {
		frozen := *x
		if claim, isClaim := x.request.(*dibs.ClaimRequest); isClaim {
			frozen.request = new(*claim) // each try writes the id into it again
		}
		s.waiters = append(s.waiters, frozen)
	}
	return s
}

func (b *board) freeze() frozenBoard {
	frozen := frozenBoard{
		storedBoard: storedBoard{
			Name: b.name, Born: b.born, Tasks: len(b.byID), NextSeq: uint64(b.tasks.next),
			EventBase: b.events.base, EventsTrimmed: b.events.trimmed, Orphaned: b.orphaned,
		},
		pages: b.tasks.freeze(), edges: b.graph.incoming.Copy(), locks: b.sortedLocks(), events: slices.Clone(b.events.chunks),
		mail: b.freezeMail(),
	}
	for _, agent := range b.agents {
		frozen.agents = append(frozen.agents, *agent)
	}
	sortAgents(frozen.agents)
	return frozen
}

// itemsPerSection keeps the memory that writing and reading take small.
const itemsPerSection = 256

// batch collects items into sections.
type batch[T any] struct {
	out   *sectionWriter
	wrap  func([]T) *section
	items []T
}

func newBatch[T any](out *sectionWriter, wrap func([]T) *section) *batch[T] {
	return &batch[T]{out: out, wrap: wrap}
}

// add reports whether writing goes on.
func (b *batch[T]) add(items ...T) bool {
	for _, item := range items {
		if b.items = append(b.items, item); len(b.items) == itemsPerSection {
			b.flush()
		}
	}
	return b.out.err == nil
}

func (b *batch[T]) flush(last ...T) {
	if b.add(last...); len(b.items) > 0 {
		b.out.write(b.wrap(b.items))
		b.items = b.items[:0]
	}
}

// WriteTo encodes the snapshot.
func (s *Snapshot) WriteTo(w io.Writer) (int64, error) {
	out := &sectionWriter{out: w}
	out.begin()
	out.write(&section{World: &s.world})
	for i := range s.boards {
		s.boards[i].writeTo(out)
	}
	s.writeRetries(out)
	waiters := newBatch(out, func(items []storedWaiter) *section { return &section{Waiters: items} })
	for i := range s.waiters {
		waiters.add(s.waiters[i].stored())
	}
	waiters.flush()
	out.write(&section{End: true})
	return out.written, out.err
}

func (b *frozenBoard) writeTo(out *sectionWriter) {
	out.write(&section{Board: &b.storedBoard})
	tasks := newBatch(out, func(items []storedTask) *section { return &section{Tasks: items} })
	for page, states := range b.pages {
		for i, state := range states {
			if state != nil {
				tasks.add(storedTask{Seq: uint64(page*pageSize + i), State: state})
			}
		}
	}
	tasks.flush()
	edges := newBatch(out, func(items []storedEdge) *section { return &section{Edges: items} })
	b.edges.Scan(func(k edgeKey, note *edgeNote) bool { return edges.add(storedEdge{k, note}) })
	edges.flush()
	newBatch(out, func(items []*lock) *section { return &section{Locks: items} }).flush(b.locks...)
	newBatch(out, func(items []dibs.Agent) *section { return &section{Agents: items} }).flush(b.agents...)
	b.mail.writeTo(out)
	for _, chunk := range b.events {
		out.write(&section{Events: chunk})
	}
}

func (s *Snapshot) writeRetries(out *sectionWriter) {
	sessions := newBatch(out, func(items []storedSession) *section { return &section{Sessions: items} })
	byID := func(a, b frozenSession) int { return bytes.Compare(a.id[:], b.id[:]) }
	for _, frozen := range slices.SortedFunc(slices.Values(s.sessions), byID) {
		stored := storedSession{ID: frozen.id, Seen: frozen.seen}
		for _, m := range frozen.slots {
			stored.Slots = append(stored.Slots, m.stored(""))
		}
		sessions.add(stored)
	}
	sessions.flush()
	requests := newBatch(out, func(items []storedMemo) *section { return &section{Requests: items} })
	s.requests.Scan(func(key string, m memo) bool { return requests.add(m.stored(key)) })
	requests.flush()
}

func (m *memo) stored(key string) storedMemo {
	stored := storedMemo{
		Key: []byte(key), Op: m.op, Error: m.result.err, Waiter: m.waiter, Grant: m.grant, Ticket: m.ticket,
		Seq: m.seq, Digest: m.digest, At: m.at, Bytes: m.bytes,
	}
	if m.result.build != nil {
		stored.Reply = codec.Append(nil, m.result.build())
	}
	return stored
}

func (x *waiter) stored() storedWaiter {
	entry := Entry{Commands: []Command{x.command}}
	stored := storedWaiter{Entry: entry.Append(nil), Arrival: x.arrival, Deadline: x.deadline, Tickets: x.tickets}
	if ref := subject(x.request); ref != nil {
		stored.TaskID = *ref
	}
	return stored
}
