package consensus

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/hashicorp/raft"
	raftboltdb "github.com/hashicorp/raft-boltdb/v2"
	"go.etcd.io/bbolt"

	"github.com/dibs/dibs/internal/raftlog"
)

// What a data directory holds.
const (
	identityFile = "identity.json"
	votesFile    = "raft.db"
	logDir       = "log"
	snapshotsDir = "snapshots" // named by raft.FileSnapshotStore
	tmpSuffix    = ".tmp"
)

// termKey is where Raft keeps the current term.
var termKey = []byte("CurrentTerm")

// storage is a node's stores, in a data directory or in memory.
type storage struct {
	dir       string // empty in memory
	log       sizedLog
	votes     raft.StableStore
	snapshots *snapshotStore
	closers   []io.Closer
}

// openStorage opens the directory of the named node, or makes it.
func openStorage(dir, name string, logger *slog.Logger, fail func(error)) (*storage, identity, error) {
	if dir == "" {
		s := &storage{log: memoryLog{raft.NewInmemStore()}, votes: raft.NewInmemStore(), snapshots: memorySnapshots(fail)}
		return s, newIdentity(name), nil
	}
	// A directory that is not ours to open is refused before anything in it is repaired.
	if _, err := ownIdentity(dir, name); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, identity{}, err
	}
	s, err := lockStorage(dir, logger, fail)
	if err != nil {
		return nil, identity{}, err
	}
	id, err := s.load(name, fail)
	if err != nil {
		return nil, identity{}, errors.Join(err, s.close())
	}
	return s, id, nil
}

func ownIdentity(dir, name string) (identity, error) {
	id, err := readIdentity(dir)
	if err == nil && name != "" && name != id.Name {
		err = fmt.Errorf("%s is the data directory of node %q, not of %q; give each node its own", dir, id.Name, name)
	}
	return id, err
}

// lockStorage opens the log, whose lock stands for the whole directory.
func lockStorage(dir string, logger *slog.Logger, fail func(error)) (*storage, error) {
	if _, err := os.Stat(dir); err != nil {
		if err = os.MkdirAll(dir, 0o700); err == nil {
			err = raftlog.SyncDir(filepath.Dir(filepath.Clean(dir)))
		}
		if err != nil {
			return nil, fmt.Errorf("make the data directory: %w", err)
		}
	}
	log, err := raftlog.Open(filepath.Join(dir, logDir), raftlog.Options{Logger: logger, OnFailure: fail})
	if err != nil {
		return nil, err
	}
	return &storage{dir: dir, log: log, closers: []io.Closer{log}}, nil
}

func (s *storage) load(name string, fail func(error)) (identity, error) {
	id, err := ownIdentity(s.dir, name)
	if errors.Is(err, fs.ErrNotExist) {
		if s.used() {
			return id, s.damaged(identityFile + " is missing, or a restore was cut short")
		}
		id = newIdentity(name)
		err = s.saveIdentity(id)
	}
	if err != nil {
		return id, err
	}
	if err := s.openVotesAndSnapshots(fail); err != nil {
		return id, err
	}
	return id, s.check(id)
}

// used reports whether the directory holds more than an empty log.
func (s *storage) used() bool {
	last, _ := s.log.LastIndex()
	return last > 0 || holdsData(s.dir)
}

// holdsData looks at everything in a data directory but the log.
func holdsData(dir string) bool {
	return slices.ContainsFunc([]string{identityFile, votesFile, snapshotsDir}, func(name string) bool {
		_, err := os.Lstat(filepath.Join(dir, name))
		return err == nil
	})
}

func (s *storage) openVotesAndSnapshots(fail func(error)) error {
	votes, err := openVotes(filepath.Join(s.dir, votesFile))
	if err != nil {
		return fmt.Errorf("open %s: %w", filepath.Join(s.dir, votesFile), err)
	}
	s.votes, s.closers = votes, append(s.closers, votes)
	if s.snapshots, err = fileSnapshots(s.dir, fail); err != nil {
		return err
	}
	return raftlog.SyncDir(s.dir)
}

func openVotes(path string) (store *raftboltdb.BoltStore, err error) {
	defer func() {
		if cause := recover(); cause != nil { // bolt's way to report a bad page
			err = fmt.Errorf("damaged: %v", cause)
		}
	}()
	return raftboltdb.New(raftboltdb.Options{Path: path, BoltOptions: &bbolt.Options{Timeout: time.Second}})
}

// check refuses stores that have forgotten what the node once promised.
func (s *storage) check(id identity) error {
	snapshot := s.snapshots.newest()
	if err := s.log.AlignWithSnapshot(snapshot.Index, snapshot.Term); err != nil {
		return err
	}
	last, err := s.log.LastIndex()
	if err != nil {
		return err
	}
	last = max(last, snapshot.Index)
	term, err := s.votes.GetUint64(termKey)
	if err != nil && !errors.Is(err, raftboltdb.ErrKeyNotFound) {
		return err
	}
	switch {
	case id.Cluster == "" && (last > 1 || term > 1):
		return s.damaged(identityFile + " is older than the log")
	case id.Cluster == "":
		return s.log.DeleteRange(1, 1) // forming may have been cut short
	case term < max(1, s.termAt(last)):
		return s.damaged(votesFile + " is missing or older than the log")
	case id.Admitted && last == 0:
		return s.damaged("the log and the snapshots are missing")
	}
	return nil
}

func (s *storage) damaged(cause string) error {
	return fmt.Errorf("data directory %s is damaged: %s; move it aside, then rejoin the cluster or restore a backup", s.dir, cause)
}

// termAt returns the term of an entry, or 0 if that is not known here.
func (s *storage) termAt(index uint64) uint64 {
	if snapshot := s.snapshots.newest(); snapshot.Index == index {
		return snapshot.Term
	}
	var entry raft.Log
	if s.log.GetLog(index, &entry) != nil {
		return 0
	}
	return entry.Term
}

// enroll commits the stores to id's cluster. Every founder writes the same
// first entry. The identity goes last, so that a crash leaves a node which
// has never been in a cluster.
func (s *storage) enroll(id identity) error {
	if err := s.votes.SetUint64(termKey, 1); err != nil {
		return err
	}
	if id.Admitted {
		first := &raft.Log{Index: 1, Term: 1, Type: raft.LogConfiguration, Data: raft.EncodeConfiguration(configurationOf(id.Founders))}
		if err := s.log.StoreLog(first); err != nil {
			return err
		}
	}
	return s.saveIdentity(id)
}

func (s *storage) saveIdentity(id identity) error {
	if s.dir == "" {
		return nil
	}
	return writeIdentity(s.dir, id)
}

func (s *storage) close() error {
	var err error
	for _, c := range slices.Backward(s.closers) {
		err = errors.Join(err, c.Close())
	}
	return err
}
