package raftlog

import (
	"errors"
	"fmt"
)

var (
	// ErrLocked means that another Store, usually in another process, has the directory.
	ErrLocked = errors.New("raft log is in use by another process")
	// ErrCorrupt means that entries once synced are damaged or missing.
	ErrCorrupt = errors.New("raft log is damaged")
	// ErrNewerFormat means that a later release wrote the log.
	ErrNewerFormat = errors.New("raft log was written by a newer release")
	// ErrClosed is returned by calls made after Close.
	ErrClosed = errors.New("raft log is closed")
)

const corruptionRemedy = "restore a backup, or replace this node with an empty one"

func corruptAt(path string, offset int, cause error) error {
	return fmt.Errorf("%w: %s at offset %d: %w; %s", ErrCorrupt, path, offset, cause, corruptionRemedy)
}
