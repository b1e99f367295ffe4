package bench

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/dibs/dibs/internal/localcluster"
)

const snapshotLookGap = 5 * time.Millisecond

// Snapshots is what the leader's data directory showed during a run.
type Snapshots struct {
	Written      int64   `json:"snapshots"`     // begun and finished within the run
	WritingShare float64 `json:"writing_share"` // of the run's time, from 0 to 1
}

// listSnapshots reads a node's directory of snapshots, where an unfinished one
// has the ending .tmp.
func listSnapshots(n *localcluster.Node) (finished map[string]bool, writing bool) {
	entries, _ := os.ReadDir(filepath.Join(n.DataDir, "snapshots")) // none before the first
	finished = map[string]bool{}
	for _, entry := range entries {
		name, unfinished := strings.CutSuffix(entry.Name(), ".tmp")
		finished[name], writing = !unfinished, writing || unfinished
	}
	return finished, writing
}

// awaitNoSnapshot waits until none of the nodes is writing one.
func awaitNoSnapshot(ctx context.Context, nodes ...*localcluster.Node) error {
	ctx, cancel := context.WithTimeout(ctx, besideTimeout)
	defer cancel()
	return localcluster.Poll(ctx, func() error {
		for _, n := range nodes {
			if _, writing := listSnapshots(n); writing {
				return errors.New("a snapshot is being written")
			}
		}
		return nil
	})
}

// snapshotWatch counts a node's snapshots between start and stop.
type snapshotWatch struct {
	written        atomic.Int64
	looks, writing int
	done           chan struct{}
	watcher        sync.WaitGroup
}

func (w *snapshotWatch) start(n *localcluster.Node) {
	w.done = make(chan struct{})
	known, _ := listSnapshots(n)
	w.watcher.Go(func() {
		ticker := time.NewTicker(snapshotLookGap)
		defer ticker.Stop()
		for {
			select {
			case <-w.done:
				return
			case <-ticker.C:
			}
			now, writing := listSnapshots(n)
			if w.looks++; writing {
				w.writing++
			}
			for name, finished := range now {
				if _, counted := known[name]; finished && !counted {
					known[name] = true
					w.written.Add(1)
				}
			}
		}
	})
}

func (w *snapshotWatch) awaitOne(ctx context.Context) error {
	return localcluster.Poll(ctx, func() error {
		if w.written.Load() == 0 {
			return errors.New("the leader has written no snapshot")
		}
		return nil
	})
}

// stop may be called without start.
func (w *snapshotWatch) stop() Snapshots {
	if w.done != nil {
		close(w.done)
	}
	w.watcher.Wait()
	return Snapshots{w.written.Load(), float64(w.writing) / float64(max(w.looks, 1))}
}
