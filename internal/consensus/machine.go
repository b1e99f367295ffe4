package consensus

import (
	"fmt"
	"io"
	"sync/atomic"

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

	// Bytes of log applied since Open: in all, when the latest snapshot was
	// begun, and when the latest finished one was begun.
	bytes, bytesBegun, bytesSaved atomic.Int64
}

func (m *machine) Apply(entry *raft.Log) any {
	if m.health.err() != nil {
		return unapplied{}
	}
	response := m.fsm.Apply(entry)
	m.term.Store(entry.Term)
	m.index.Store(entry.Index)
	m.bytes.Add(entryBytes(entry))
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
	return m.bytes.Load()-m.bytesSaved.Load() >= threshold
}

func (m *machine) Snapshot() (raft.FSMSnapshot, error) {
	if err := m.health.err(); err != nil {
		return nil, err
	}
	m.bytesBegun.Store(m.bytes.Load())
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
	m.bytesSaved.Store(m.bytes.Load())
	return nil
}

// signal wakes the reader of a channel with room for one, without waiting.
func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
