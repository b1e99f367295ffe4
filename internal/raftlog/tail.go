package raftlog

import (
	"errors"
	"os"
)

// spareBytes is how far the last segment is filled with zeros ahead of the
// appends. Overwriting zeros changes neither the file's size nor its blocks, so
// the sync has only data to write. Space from fallocate is a poor substitute:
// the first write to each of its blocks still changes metadata.
const spareBytes = 256 << 10

var zeros [spareBytes]byte

// tail is a second handle on the segment that takes appends. tidwall/wal
// writes the records at its own file offset and never sees the zeros.
type tail struct {
	file   *os.File
	used   int64 // bytes of records
	filled int64 // where the zeros end, if beyond used
}

// openTail opens a segment that holds records only.
func openTail(path string) (*tail, error) {
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return nil, err
	}
	info, err := file.Stat()
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return &tail{file: file, used: info.Size()}, nil
}

// commit makes durable the bytes just appended, which did not fill the segment.
// Zeros stop at segmentBytes, so records cover them all before the next segment
// starts and only the last segment ever has any.
func (t *tail) commit(written, segmentBytes int64) error {
	t.used += written
	// Large writes would use the zeros up before they had paid for themselves.
	if t.used > t.filled && written < spareBytes/2 {
		t.filled = min(t.used+spareBytes, segmentBytes)
		if _, err := t.file.WriteAt(zeros[:t.filled-t.used], t.used); err != nil {
			return err
		}
	}
	return syncData(t.file)
}

// trim removes the zeros, which tidwall/wal would load as empty entries.
func (t *tail) trim() error {
	if t.filled <= t.used {
		return nil
	}
	t.filled = t.used
	return t.file.Truncate(t.used)
}

// releaseTail closes the handle, if there is one.
func (s *Store) releaseTail() error {
	if s.tail == nil {
		return nil
	}
	file := s.tail.file
	s.tail = nil
	return file.Close()
}

// adoptTail follows any change to the set of segments: it makes the change
// durable and opens the segment that now takes appends.
func (s *Store) adoptTail() error {
	if err := errors.Join(s.releaseTail(), s.wal.Sync(), SyncDir(s.dir)); err != nil {
		return err
	}
	files, err := listDir(s.dir)
	if err != nil {
		return err
	}
	if len(files.segments) == 0 {
		return corruptAt(s.dir, 0, errors.New("every segment is gone"))
	}
	s.tail, err = openTail(segmentPath(s.dir, files.segments[len(files.segments)-1]))
	return err
}
