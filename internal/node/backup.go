package node

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"time"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/fsm"
	"github.com/dibs/dibs/internal/consensus"
)

// backupCatchUp is how long a backup waits for a follower that lags.
const backupCatchUp = 30 * time.Second

// Backup writes a snapshot that has every write acknowledged before the call.
// Writes go on meanwhile. It holds claim tokens, so keep it secret. If the
// cluster is at fault, the error is a [*dibs.Error] and nothing was written.
func (n *Node) Backup(ctx context.Context, w io.Writer) error {
	index, refusal := n.caller.Barrier(ctx)
	if refusal != nil {
		return refusal
	}
	ctx, cancel := context.WithTimeout(ctx, backupCatchUp)
	defer cancel()
	if !n.machine.reach(ctx, index) {
		return dibs.Errorf(dibs.ErrUnavailable, "the node is catching up with the log; back up another")
	}
	snapshot, err := n.machine.freeze()
	if err != nil {
		return dibs.Errorf(dibs.ErrUnavailable, "the node has failed: %v", err)
	}
	_, err = snapshot.WriteTo(w)
	return err
}

// Summary says what a backup or a data directory held.
type Summary struct {
	Boards, Tasks int
	Time          dibs.Time // board time at its last entry
}

func summarize(state *fsm.FSM) Summary {
	gauges := state.Gauges()
	return Summary{Boards: gauges.Boards, Tasks: gauges.Tasks, Time: state.Now()}
}

// VerifyBackup reads a whole backup, and fails if [Restore] would not accept it.
func VerifyBackup(backup io.Reader) (Summary, error) {
	state, err := loadBackup(backup)
	if err != nil {
		return Summary{}, err
	}
	return summarize(state), nil
}

func loadBackup(backup io.Reader) (*fsm.FSM, error) {
	state := fsm.New()
	if err := state.Restore(backup); err != nil {
		return nil, fmt.Errorf("read the backup: %w", err)
	}
	return state, nil
}

// Founding describes the one node of a cluster that is made from old data.
// Others can join it once it runs.
type Founding struct {
	Dir  string // new or empty
	Name string // default: the old node's, or else consensus.DefaultName

	// Now is a time by which the old cluster had stopped. Fences and stamps
	// go on from above it. The default is the present.
	Now time.Time
}

// Restore makes a new cluster from a backup. Every token and remembered reply
// is void in it, and watchers must start afresh. A damaged backup writes nothing.
func Restore(backup io.Reader, to Founding) (Summary, error) {
	state, err := loadBackup(backup)
	if err != nil {
		return Summary{}, err
	}
	return found(state, to)
}

// Recover is [Restore] from the data directory of a stopped node whose cluster
// has lost its quorum for good. It takes in every entry of the log, even those
// never acknowledged, and leaves the old directory usable.
func Recover(dir string, to Founding) (Summary, error) {
	m := newMachine()
	origin, err := consensus.Replay(dir, m)
	if err = cmp.Or(err, m.err); err != nil {
		return Summary{}, err
	}
	to.Name = cmp.Or(to.Name, origin.Name)
	return found(m.state, to)
}

func found(state *fsm.FSM, to Founding) (Summary, error) {
	summary := summarize(state)
	if to.Now.IsZero() {
		to.Now = time.Now()
	}
	state.Rebirth(dibs.TimeOf(to.Now))

	r, w := io.Pipe()
	written := make(chan struct{})
	go func() {
		defer close(written)
		_, err := state.Snapshot().WriteTo(w)
		w.CloseWithError(err)
	}()
	err := consensus.Create(to.Dir, consensus.Origin{Name: to.Name}, r)
	r.Close()
	<-written
	return summary, err
}
