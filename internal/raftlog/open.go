package raftlog

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
	"github.com/tidwall/wal"
)

const (
	// A truncation rewrites one segment while appends wait, and a cache miss reads one.
	defaultSegmentBytes = 2 << 20
	// Enough for each lagging follower to read from a segment of its own.
	cachedSegments = 4
)

// Options adjusts a Store. The zero value is ready to use.
type Options struct {
	// Logger is told of repairs. Nil discards them.
	Logger *slog.Logger
	// OnFailure is called once, on the first I/O error or damaged read after
	// Open. It runs on the goroutine of the failing call with no lock held,
	// so it may use the Store but must not wait for Raft to stop.
	OnFailure func(error)
	// SegmentBytes is the size at which a new file is started; 0 means 2 MiB.
	SegmentBytes int
}

// Open locks, checks and if need be repairs the log in dir, creating it if it
// is absent. The directory must hold nothing else.
func Open(dir string, opts Options) (*Store, error) {
	if opts.SegmentBytes < 0 {
		return nil, fmt.Errorf("open raft log: SegmentBytes is %d; use a positive size, or 0 for the default", opts.SegmentBytes)
	}
	dir, err := filepath.Abs(dir)
	if err == nil {
		err = os.MkdirAll(dir, dirMode)
	}
	if err != nil {
		return nil, fmt.Errorf("open raft log: %w", err)
	}
	s := &Store{
		dir:          dir,
		segmentBytes: int64(cmp.Or(opts.SegmentBytes, defaultSegmentBytes)),
		logger:       cmp.Or(opts.Logger, slog.New(slog.DiscardHandler)),
		onFailure:    opts.OnFailure,
		dirLock:      flock.New(filepath.Join(dir, lockName)),
	}
	locked, err := s.dirLock.TryLock()
	if err != nil {
		return nil, fmt.Errorf("lock raft log %s: %w", dir, err)
	}
	if !locked {
		return nil, fmt.Errorf("%w: %s; stop that process or use another directory", ErrLocked, dir)
	}
	if err := s.load(); err != nil {
		return nil, errors.Join(fmt.Errorf("open raft log: %w", err), s.Close())
	}
	return s, nil
}

func (s *Store) load() error {
	files, err := s.finishTruncation()
	if err != nil {
		return err
	}
	found, err := scanSegments(s.dir, files.segments)
	if err != nil {
		return err
	}
	if err := s.dropLeftover(found); err != nil {
		return err
	}
	for _, path := range files.temporaries {
		if err := os.Remove(path); err != nil {
			return err
		}
	}
	s.held = found.held
	if s.wal, err = s.openWAL(); err != nil {
		return err
	}
	// This also syncs entries that a killed process left only in the page cache.
	return errors.Join(s.adoptTail(), SyncDir(filepath.Dir(s.dir)))
}

func (s *Store) openWAL() (*wal.Log, error) {
	return wal.Open(s.dir, &wal.Options{
		SegmentSize:      int(s.segmentBytes),
		SegmentCacheSize: cachedSegments,
		NoSync:           true, // write syncs, more cheaply; full segments are synced regardless
		AllowEmpty:       true,
		DirPerms:         dirMode,
		FilePerms:        fileMode,
	})
}

// finishTruncation completes a truncation that a crash cut short, if there is
// one, and lists the files that remain.
func (s *Store) finishTruncation() (listing, error) {
	files, err := listDir(s.dir)
	if err != nil || len(files.truncations) == 0 {
		return files, err
	}
	if len(files.truncations) > 1 {
		return listing{}, corruptAt(files.truncations[1], 0,
			fmt.Errorf("a second unfinished truncation, beside %s", files.truncations[0]))
	}
	s.logger.Warn("finishing an interrupted truncation of the raft log", "file", files.truncations[0])
	log, err := s.openWAL()
	if err == nil {
		err = log.Close()
	}
	// The library moves the files before it parses any, and the scan that
	// follows describes damage better than it does.
	if err != nil && !errors.Is(err, wal.ErrCorrupt) {
		return listing{}, err
	}
	return listDir(s.dir)
}

// dropLeftover cuts the last segment back to its whole records, keeping a copy
// of any unfinished write.
func (s *Store) dropLeftover(found survey) error {
	if len(found.leftover) == 0 {
		return nil
	}
	logger := s.logger.With("file", found.tailPath, "offset", found.tailBytes)
	if torn := bytes.TrimRight(found.leftover, "\x00"); len(torn) > 0 {
		copyPath := filepath.Join(s.dir, tornTailName)
		if err := writeSynced(copyPath, torn); err != nil {
			return err
		}
		logger.Warn("dropping an unfinished write from the end of the raft log", "bytes", len(torn), "copy", copyPath)
	} else {
		logger.Info("the raft log was not closed; dropping the zeros at its end", "bytes", len(found.leftover))
	}
	return os.Truncate(found.tailPath, int64(found.tailBytes))
}
