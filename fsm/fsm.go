// Package fsm applies committed entries to boards, and holds all that spans
// tasks: the graph, the ready queue, waiters, path locks, indexes, events,
// remembered replies and snapshots.
//
// It reads no clock, no random source and no local setting, and nothing that
// it decides depends on the order of a map. So after every entry:
//   - replicas that applied the same entries hold the same state, and so does
//     one that started from a snapshot of any of them;
//   - the outcome equals that of applying the commands one at a time;
//   - each command had a microsecond of its own, so fences and stamps rise;
//   - every lease whose time is up has lapsed;
//   - no waiter is left in a queue for something that it could have;
//   - paths held under different tokens do not overlap, and edges that hold
//     tasks back form no cycle.
package fsm

import (
	"cmp"
	"crypto/aes"
	"crypto/cipher"
	"encoding/binary"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/google/uuid"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/actor"
	"github.com/dibs/dibs/internal/codec"
)

// FSM is the state of all boards. One goroutine calls Apply, Snapshot and
// Restore; any number may call the rest.
type FSM struct {
	mu sync.RWMutex
	*world

	// Copies of the world's, so that the commit loop never waits for a reader.
	appliedIndex, boardTime, nextDeadline atomic.Int64

	entry Entry // reused from one Apply to the next
	jobs  []job
}

// world is the replicated state, with what is derived from it.
type world struct {
	index, term uint64
	now         dibs.Time
	boards      map[string]*board
	eventFloor  uint64 // above every event of a board that is gone
	retries     retries

	deadlines *deadlines
	waiters   waiters
	newBoard  signal

	// These last for one entry.
	leases     Leases
	random     cipher.Block
	block      [16]byte // spares draw an allocation
	post       actor.Post
	run        []*job // sent to their actors and not yet folded
	deliveries []Delivery
	eventful   []*board
}

// New returns an FSM with no boards.
func New() *FSM { return &FSM{world: newWorld()} }

func newWorld() *world {
	return &world{boards: map[string]*board{}, retries: newRetries(), deadlines: newDeadlines()}
}

// Apply carries out one committed entry. An error means that the entry is
// damaged or of a newer format: nothing has changed, and the node must stop.
func (m *FSM) Apply(index, term uint64, data []byte) (Applied, error) {
	if err := m.decode(data); err != nil {
		return Applied{}, fmt.Errorf("entry %d: %w", index, err)
	}
	results := make([]Result, len(m.jobs))

	m.mu.Lock()
	defer m.mu.Unlock()
	m.begin(index, term, &m.entry)
	for i := range m.jobs {
		m.jobs[i].result = &results[i]
		m.dispatch(&m.jobs[i])
	}
	applied := Applied{Results: results, Deliveries: m.end()}
	m.publishProgress()
	clear(m.jobs)
	clear(m.entry.Commands)
	return applied, nil
}

func (m *FSM) decode(data []byte) error {
	if err := m.entry.Decode(data); err != nil {
		return err
	}
	m.jobs = m.jobs[:0]
	for i := range m.entry.Commands {
		j := job{Command: &m.entry.Commands[i]}
		if j.Op != OpAbandon {
			var err error
			if j.request, err = decodeRequest(j.Command); err != nil {
				return err
			}
		}
		m.jobs = append(m.jobs, j)
	}
	return nil
}

func decodeRequest(c *Command) (dibs.Request, error) {
	op := dibs.OpByCode(c.Op)
	if op == nil || op.Kind != dibs.KindWrite {
		return nil, fmt.Errorf("operation %d is unknown to this dibs; run a newer one", c.Op)
	}
	request := op.NewRequest()
	if err := codec.Unmarshal(c.Body, request); err != nil {
		return nil, fmt.Errorf("%s is damaged or from a newer dibs: %w", op.Name, err)
	}
	return request, nil
}

func (w *world) begin(index, term uint64, entry *Entry) {
	if term != w.term {
		// The callers were attached to a leader that may be gone.
		w.dropAllWaiters()
	}
	w.index, w.term, w.now = index, term, max(w.now, entry.Now)
	w.useEntry(entry)
	w.retries.forgetOld(entry.Now)
}

// useEntry adopts the entry's settings and randomness.
func (w *world) useEntry(entry *Entry) {
	w.leases.Max = cmp.Or(entry.Leases.Max, max(dibs.DefaultMaxLease, entry.Leases.Default))
	w.leases.Default = min(cmp.Or(entry.Leases.Default, dibs.DefaultLease), w.leases.Max)
	w.random, _ = aes.NewCipher(entry.Seed[:]) // the key's length is fixed
}

func (w *world) end() (deliveries []Delivery) {
	w.foldRun()
	w.meetDeadlines()
	for _, b := range w.eventful {
		b.events.announce()
	}
	clear(w.eventful)
	deliveries, w.deliveries, w.eventful = w.deliveries, nil, w.eventful[:0]
	return deliveries
}

func (m *FSM) publishProgress() {
	m.boardTime.Store(int64(m.now))
	m.nextDeadline.Store(int64(m.deadlines.next))
	m.appliedIndex.Store(int64(m.index))
}

// tick moves board time on by the microsecond that it returns.
func (w *world) tick() dibs.Time {
	w.now++
	return w.now
}

// draw returns random bytes for one purpose at one microsecond. The cipher is
// a keyed permutation, so one value says nothing of another.
func (w *world) draw(now dibs.Time, purpose byte) [16]byte {
	w.block = [16]byte{8: purpose}
	binary.BigEndian.PutUint64(w.block[:], uint64(now))
	w.random.Encrypt(w.block[:], w.block[:])
	return w.block
}

func (w *world) newToken(now dibs.Time) actor.Token { return w.draw(now, 't') }

func (w *world) newID(now dibs.Time) string {
	id := uuid.UUID(w.draw(now, 'i'))
	id[6], id[8] = id[6]&0x0f|0x40, id[8]&0x3f|0x80 // version 4, standard variant
	return id.String()
}

// AppliedIndex is the index of the last entry applied.
func (m *FSM) AppliedIndex() uint64 { return uint64(m.appliedIndex.Load()) }

// Now is board time as of the last entry applied.
func (m *FSM) Now() dibs.Time { return dibs.Time(m.boardTime.Load()) }

// NextDeadline is the board time at which an entry, even an empty one, would
// next end a lease or a wait or open a gate. Zero means never.
func (m *FSM) NextDeadline() dibs.Time { return dibs.Time(m.nextDeadline.Load()) }

// Gauges are the sizes that an operator watches.
type Gauges struct {
	Boards, Tasks, LiveClaims, Waiters, Sessions, Remembered int
}

// Gauges counts over all boards.
func (m *FSM) Gauges() Gauges {
	m.mu.RLock()
	defer m.mu.RUnlock()
	g := Gauges{
		Boards: len(m.boards), Waiters: m.waiters.byArrival.Len(),
		Sessions: len(m.retries.sessions), Remembered: m.retries.byRequestID.Len(),
	}
	for _, b := range m.boards {
		g.Tasks += len(b.byID)
		g.LiveClaims += b.liveClaims
	}
	return g
}
