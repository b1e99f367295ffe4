package raftlog

import (
	"errors"
	"fmt"
	"io/fs"

	"github.com/hashicorp/raft"
)

// GetLog reads the entry at index into out, which then owns its memory.
func (s *Store) GetLog(index uint64, out *raft.Log) error {
	return s.use(func() (err error) {
		if !s.held.holds(index) {
			return raft.ErrLogNotFound // Raft compares with ==, so never wrap it
		}
		*out, err = s.read(index)
		return err
	})
}

// read returns an entry that the log holds, or else stops the store.
func (s *Store) read(index uint64) (raft.Log, error) {
	entry, err := s.readPosition(s.held.position(index))
	if err == nil && entry.Index != index {
		err = wrongIndex(entry.Index, index)
	}
	if err != nil {
		return raft.Log{}, s.fail(fmt.Errorf("read entry %d: %w", index, s.locateDamage(err)))
	}
	return entry, nil
}

func (s *Store) readPosition(position uint64) (entry raft.Log, err error) {
	defer func() {
		// tidwall/wal indexes past the end of a segment that has lost entries.
		if cause := recover(); cause != nil {
			err = fmt.Errorf("its segment is too short: %v", cause)
		}
	}()
	record, err := s.wal.Read(position)
	if err != nil {
		return raft.Log{}, err
	}
	return decodeRecord(record)
}

// locateDamage explains a failed read by file and offset, which tidwall/wal
// does not reveal.
func (s *Store) locateDamage(cause error) error {
	if _, isIO := errors.AsType[*fs.PathError](cause); isIO {
		return cause // names its file already, and the data may be sound
	}
	files, err := listDir(s.dir)
	if err == nil {
		_, err = scanSegments(s.dir, files.segments)
	}
	if errors.Is(err, ErrCorrupt) {
		return err
	}
	return fmt.Errorf("%w: %s: %w", ErrCorrupt, s.dir, cause)
}
