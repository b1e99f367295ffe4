package consensus

import (
	"fmt"
	"io"
	"sync/atomic"
	"time"

	"github.com/hashicorp/raft"
)

// machine stands between Raft and the caller's FSM. It knows what has really
// been applied (Raft knows only what it has queued) and when a snapshot is due.
type machine struct {
	fsm           raft.FSM
	health        *health
	snapshots     *snapshotStore
	snapshotBytes int64
	snapshotDue   chan struct{}

	index, term atomic.Uint64 // of the last entry applied

	// What a restart would replay. Some entries are small and yet much work.
	bytes, nanos sinceSnapshot
}

// sinceSnapshot is a running total, with where it stood when the latest
// snapshot was begun, and when the latest finished one was.
type sinceSnapshot struct{ total, begun, saved atomic.Int64 }

func (s *sinceSnapshot) unsaved() int64 { return s.total.Load() - s.saved.Load() }

func (m *machine) snapshotBegun() {
	m.bytes.begun.Store(m.bytes.total.Load())
	m.nanos.begun.Store(m.nanos.total.Load())
}

func (m *machine) snapshotSaved() {
	m.bytes.saved.Store(m.bytes.begun.Load())
	m.nanos.saved.Store(m.nanos.begun.Load())
}

func (m *machine) Apply(entry *raft.Log) any {
	if m.health.err() != nil {
		return unapplied{}
	}
	began := time.Now()
	response := m.fsm.Apply(entry)
	m.nanos.total.Add(int64(time.Since(began)))
	m.term.Store(entry.Term)
	m.index.Store(entry.Index)
	m.bytes.total.Add(entryBytes(entry))
	if m.needsSnapshot() {
		signal(m.snapshotDue)
	}
	return response
}

// unapplied is the response to an entry that a failed node passed over.
type unapplied struct{}

// StoreConfiguration makes Raft pass on the indexes of membership changes.
func (m *machine) StoreConfiguration(index uint64, _ raft.Configuration) {
	if m.health.err() == nil {
		m.index.Store(index)
	}
}

func (m *machine) needsSnapshot() bool {
	threshold := min(max(m.snapshots.newest().Size, m.snapshotBytes), maxSnapshotScale*m.snapshotBytes)
	return m.bytes.unsaved() >= threshold || time.Duration(m.nanos.unsaved()) >= longestReplay
}

func (m *machine) Snapshot() (raft.FSMSnapshot, error) {
	if err := m.health.err(); err != nil {
		return nil, err
	}
	m.snapshotBegun()
	return m.fsm.Snapshot()
}

func (m *machine) Restore(state io.ReadCloser) error {
	meta := m.snapshots.newest()
	if err := m.fsm.Restore(state); err != nil {
		// The snapshot has replaced the previous one, so there is no way back.
		m.health.fail(fmt.Errorf("load snapshot %s: %w", meta.ID, err))
		return err
	}
	m.term.Store(meta.Term)
	m.index.Store(meta.Index)
	m.snapshotBegun()
	m.snapshotSaved()
	return nil
}

// signal wakes the reader of a channel with room for one, without waiting.
func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
