package raftlog

import (
	"fmt"

	"github.com/hashicorp/raft"
	"github.com/tidwall/wal"
)

// maxReusedBytes keeps one huge append from pinning its buffers for ever.
const maxReusedBytes = 1 << 20

// StoreLog appends one entry, as StoreLogs does.
func (s *Store) StoreLog(entry *raft.Log) error { return s.StoreLogs([]*raft.Log{entry}) }

// StoreLogs appends entries and syncs them, as a rule in two system calls.
// A gap in the indexes or an entry over MaxEntryBytes is refused and changes
// nothing. A crash during the call may keep any prefix of the entries.
func (s *Store) StoreLogs(entries []*raft.Log) error {
	return s.use(func() error {
		if len(entries) == 0 {
			return nil
		}
		if err := s.checkAppend(entries); err != nil {
			return err
		}
		if err := s.write(entries); err != nil {
			return s.fail(fmt.Errorf("append from entry %d: %w", entries[0].Index, err))
		}
		return nil
	})
}

func (s *Store) checkAppend(entries []*raft.Log) error {
	previous := s.held.lastIndex()
	for _, entry := range entries {
		if entry.Index == 0 || previous != 0 && entry.Index != previous+1 {
			return fmt.Errorf("raft log: entry %d cannot follow entry %d", entry.Index, previous)
		}
		if size := len(entry.Data) + len(entry.Extensions); size > MaxEntryBytes {
			return fmt.Errorf("raft log: entry %d has %d bytes; the limit is %d", entry.Index, size, MaxEntryBytes)
		}
		previous = entry.Index
	}
	return nil
}

func (s *Store) write(entries []*raft.Log) error {
	batchStart := s.held.nextPosition()
	var written int64
	for _, entry := range entries {
		s.record = encodeRecord(s.record, entry, batchStart)
		s.batch.Write(s.held.nextPosition(), s.record)
		size := frameBytes(len(s.record))
		s.held.add(entry.Index, size)
		written += size
	}
	err := s.wal.WriteBatch(&s.batch)
	if written > maxReusedBytes {
		s.batch, s.record = wal.Batch{}, nil
	}
	if err != nil {
		return err
	}
	// tidwall/wal starts a segment as soon as the last one is full.
	if s.tail.used+written >= s.segmentBytes {
		return s.adoptTail()
	}
	return s.tail.commit(written, s.segmentBytes)
}
