package raftlog

import (
	"errors"
	"fmt"
	"log/slog"
	"sync"

	"github.com/gofrs/flock"
	"github.com/hashicorp/raft"
	"github.com/tidwall/wal"
)

// Store is a Raft log in one directory. It is safe for concurrent use. Reads
// wait for writes, so put a raft.LogCache in front of it.
type Store struct {
	dir          string
	segmentBytes int64
	logger       *slog.Logger
	onFailure    func(error)
	dirLock      *flock.Flock

	// mu guards the rest. Reads take it too: wal.Read changes the segment cache.
	mu      sync.Mutex
	wal     *wal.Log
	held    extent
	tail    *tail
	batch   wal.Batch // reused between appends
	record  []byte    // likewise
	failure error     // once set, never cleared
	closed  bool
}

var (
	_ raft.LogStore          = (*Store)(nil)
	_ raft.MonotonicLogStore = (*Store)(nil)
)

// use runs op under the lock unless the store is closed or has failed, and
// reports a failure that op caused once the lock is released.
func (s *Store) use(op func() error) error {
	s.mu.Lock()
	healthy := s.failure == nil
	defer func() {
		failure := s.failure
		s.mu.Unlock()
		if healthy && failure != nil && s.onFailure != nil {
			s.onFailure(failure)
		}
	}()
	switch {
	case !healthy:
		return s.failure
	case s.closed:
		return ErrClosed
	}
	return op()
}

// fail stops the store for good: after an error, tidwall/wal's memory and its
// files may disagree, and Raft would carry on regardless.
func (s *Store) fail(cause error) error {
	s.failure = fmt.Errorf("raft log stopped: %w", cause)
	return s.failure
}

// IsMonotonic tells Raft that the log allows no gaps, so that Raft empties it
// on installing a snapshot.
func (s *Store) IsMonotonic() bool { return true }

// FirstIndex returns the lowest index held, or 0 if the log is empty.
func (s *Store) FirstIndex() (index uint64, err error) {
	err = s.use(func() error {
		index = s.held.firstIndex
		return nil
	})
	return index, err
}

// LastIndex returns the highest index held, or 0 if the log is empty.
func (s *Store) LastIndex() (index uint64, err error) {
	err = s.use(func() error {
		index = s.held.lastIndex()
		return nil
	})
	return index, err
}

// Bytes returns the size of the log's entries on disk. While the log is open,
// its files take up to 256 KiB more.
func (s *Store) Bytes() int64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.held.bytes()
}

// IndexKeeping returns the lowest index from which the entries up to the last
// take no more than the given bytes. It returns the last index if that entry
// alone is larger, and 0 if the log is empty.
func (s *Store) IndexKeeping(bytes int64) uint64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.held.indexKeeping(bytes)
}

// Close releases the files and the lock. Further calls to it do nothing.
func (s *Store) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return nil
	}
	s.closed = true
	var err error
	if s.tail != nil && s.failure == nil { // after a failure, leave the files for Open to judge
		err = s.tail.trim()
	}
	err = errors.Join(err, s.releaseTail())
	if s.wal != nil {
		err = errors.Join(err, s.wal.Close())
	}
	return errors.Join(err, s.dirLock.Unlock())
}
