package raftlog

import (
	"errors"
	"fmt"
)

// DeleteRange removes the entries from low to high inclusive. The range may
// reach beyond the log, but must not leave entries on both sides.
func (s *Store) DeleteRange(low, high uint64) error {
	return s.use(func() error { return s.deleteRange(low, high) })
}

func (s *Store) deleteRange(low, high uint64) error {
	first, last := s.held.firstIndex, s.held.lastIndex()
	low, high = max(low, first), min(high, last)
	if s.held.empty() || low > high {
		return nil
	}
	if low > first && high < last {
		return fmt.Errorf("raft log: deleting entries %d to %d would leave a gap in %d to %d", low, high, first, last)
	}
	// tidwall/wal cuts a segment by lengths that it never checks, so check the
	// surviving entry next to the cut first.
	for _, neighbour := range []uint64{low - 1, high + 1} {
		if !s.held.holds(neighbour) {
			continue
		}
		if _, err := s.read(neighbour); err != nil {
			return err
		}
	}
	if err := s.truncate(low, high); err != nil {
		return s.fail(fmt.Errorf("delete entries %d to %d: %w", low, high, err))
	}
	return nil
}

func (s *Store) truncate(low, high uint64) error {
	// Windows cannot remove a file that is open.
	if err := errors.Join(s.tail.trim(), s.releaseTail()); err != nil {
		return err
	}
	if low == s.held.firstIndex {
		if err := s.wal.TruncateFront(s.held.position(high) + 1); err != nil {
			return err
		}
		s.held.dropThrough(high)
	} else {
		if err := s.wal.TruncateBack(s.held.position(low) - 1); err != nil {
			return err
		}
		s.held.dropFrom(low)
	}
	return s.adoptTail()
}

// AlignWithSnapshot reconciles the log with the newest snapshot, whose index is
// 0 if there is none. Call it before raft.NewRaft. It empties a log that an
// interrupted snapshot install left behind, and returns ErrCorrupt if entries
// are missing between the snapshot and the log.
func (s *Store) AlignWithSnapshot(index, term uint64) error {
	return s.use(func() error {
		first, last := s.held.firstIndex, s.held.lastIndex()
		switch {
		case s.held.empty() || first-1 == index:
			return nil
		case first > index:
			return fmt.Errorf("%w: entries %d to %d are neither in %s nor in a snapshot; %s",
				ErrCorrupt, index+1, first-1, s.dir, corruptionRemedy)
		case index <= last:
			if entry, err := s.read(index); err != nil || entry.Term == term {
				return err
			}
		}
		s.logger.Warn("emptying a raft log that the newest snapshot replaces",
			"first", first, "last", last, "snapshot_index", index, "snapshot_term", term)
		return s.deleteRange(first, last)
	})
}
