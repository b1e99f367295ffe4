package consensus

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"log/slog"

	"github.com/hashicorp/raft"
)

// Origin says whose directory a state comes from or goes to, and the place
// in the log that the state stands for.
type Origin struct {
	Name        string
	Index, Term uint64
}

// Create makes dir the data directory of a new cluster, whose one member
// starts from state: bytes that the FSM's Restore accepts. Others can then
// join it. The log goes on after origin's index, in a later term; zero fields
// stand for DefaultName, 1 and 1.
//
// It refuses a directory that holds data. If it fails or is cut short, Open
// refuses what it leaves behind.
func Create(dir string, origin Origin, state io.Reader) (err error) {
	id := newIdentity(origin.Name)
	id.Cluster, id.Admitted = randomID(), true
	if err := checkName(id.Name); err != nil {
		return err
	}
	inUse := fmt.Errorf("%s already holds a node's data; give a new or empty directory", dir)
	if holdsData(dir) {
		return inUse
	}
	s, err := lockStorage(dir, slog.New(slog.DiscardHandler), returnedToCaller)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, s.close()) }()
	if s.used() {
		return inUse
	}
	if err := s.openVotesAndSnapshots(returnedToCaller); err != nil {
		return err
	}
	index, term := max(origin.Index, 1), max(origin.Term, 1)
	sink, err := s.snapshots.Create(raft.SnapshotVersionMax, index, term, configurationOf([]founder{{ID: id.ID}}), index, nil)
	if err != nil {
		return err
	}
	if _, err := io.Copy(sink, state); err != nil {
		return errors.Join(fmt.Errorf("copy the state: %w", err), sink.Cancel())
	}
	if err := cmp.Or(sink.Close(), s.votes.SetUint64(termKey, term)); err != nil {
		return err
	}
	return s.saveIdentity(id)
}

// Replay loads into fsm all that a stopped node's directory holds: its
// snapshot, then every entry of its log, committed or not. It is the first
// half of recovery from a lost quorum; Create, with a new directory, is the
// second. The old directory stays usable, so a crash between them costs nothing.
func Replay(dir string, fsm raft.FSM) (origin Origin, err error) {
	if _, err := readIdentity(dir); err != nil {
		return Origin{}, fmt.Errorf("%s is not a usable data directory: %w", dir, err)
	}
	s, id, err := openStorage(dir, "", slog.New(slog.DiscardHandler), returnedToCaller)
	if err != nil {
		return Origin{}, err
	}
	defer func() { err = errors.Join(err, s.close()) }()

	snapshot := s.snapshots.newest()
	if snapshot.Index > 0 {
		_, state, err := s.snapshots.Open(snapshot.ID)
		if err != nil {
			return Origin{}, err
		}
		defer state.Close()
		if err := fsm.Restore(state); err != nil {
			return Origin{}, fmt.Errorf("load snapshot %s: %w", snapshot.ID, err)
		}
	}
	last, err := s.log.LastIndex()
	if err != nil {
		return Origin{}, err
	}
	origin = Origin{Name: id.Name, Index: snapshot.Index, Term: snapshot.Term}
	for origin.Index < last {
		entry := new(raft.Log)
		if err := s.log.GetLog(origin.Index+1, entry); err != nil {
			return Origin{}, fmt.Errorf("read log entry %d: %w", origin.Index+1, err)
		}
		if entry.Type == raft.LogCommand {
			fsm.Apply(entry)
		}
		origin.Index, origin.Term = entry.Index, entry.Term
	}
	if origin.Index == 0 {
		return Origin{}, fmt.Errorf("%s holds no data: node %s never caught up with a cluster", dir, id.Name)
	}
	return origin, nil
}

// returnedToCaller is the failure hook of stores that no running node uses.
func returnedToCaller(error) {}
