package node

import (
	"context"
	"io"
	"sync"
	"sync/atomic"

	"github.com/hashicorp/raft"

	"github.com/dibs/dibs/fsm"
)

// machine is the FSM as Raft sees it.
type machine struct {
	state    *fsm.FSM
	broken   chan struct{} // closed once err is set
	advanced atomic.Pointer[chan struct{}]

	mu  sync.Mutex // lets a backup take its snapshot between two applies
	err error      // why an entry could not be applied; none is after it

	// clock runs on from the last entry. That was stamped before it got here,
	// so a new leader that starts from it is never ahead of the old one, and
	// yet counts the time in which the old one had nothing to write.
	clock clock
}

// applied is the response to an entry.
type applied struct {
	fsm.Applied
	term     uint64
	previous uint64 // the index of the entry applied before it
}

func newMachine() *machine {
	return &machine{state: fsm.New(), broken: make(chan struct{}), clock: clockAt(0)}
}

// Apply returns an *applied or an error.
func (m *machine) Apply(entry *raft.Log) any {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.err != nil {
		return m.err
	}
	response := &applied{term: entry.Term, previous: m.state.AppliedIndex()}
	if response.Applied, m.err = m.state.Apply(entry.Index, entry.Term, entry.Data); m.err != nil {
		close(m.broken)
		return m.err
	}
	m.advance()
	return response
}

func (m *machine) advance() {
	m.clock = clockAt(m.state.Now())
	if waiting := m.advanced.Swap(nil); waiting != nil {
		close(*waiting)
	}
}

func (m *machine) Restore(snapshot io.ReadCloser) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if err := m.state.Restore(snapshot); err != nil {
		return err
	}
	m.advance()
	return nil
}

func (m *machine) Snapshot() (raft.FSMSnapshot, error) { return m.freeze() }

func (m *machine) freeze() (frozen, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.err != nil {
		return frozen{}, m.err
	}
	return frozen{m.state.Snapshot(), m.state}, nil
}

func (m *machine) inheritedClock() clock {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.clock
}

// reach reports whether the entry at index was applied before ctx ended.
func (m *machine) reach(ctx context.Context, index uint64) bool {
	for {
		m.advanced.CompareAndSwap(nil, new(make(chan struct{})))
		next := m.advanced.Load()
		if m.state.AppliedIndex() >= index {
			return true
		}
		if next != nil {
			select {
			case <-*next:
			case <-ctx.Done():
				return false
			}
		}
	}
}

type frozen struct {
	*fsm.Snapshot
	live *fsm.FSM
}

func (f frozen) Persist(sink raft.SnapshotSink) error {
	if _, err := f.WriteTo(newPacedWriter(sink, f.live.AppliedIndex)); err != nil {
		_ = sink.Cancel() // the first error is the one to tell
		return err
	}
	return sink.Close()
}

func (frozen) Release() {}
