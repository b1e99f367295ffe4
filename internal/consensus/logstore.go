package consensus

import (
	"errors"
	"fmt"
	"slices"

	"github.com/hashicorp/raft"
)

// sizedLog is a log that can be compacted by bytes.
type sizedLog interface {
	raft.LogStore
	AlignWithSnapshot(index, term uint64) error
	// Bytes is the space taken on disk.
	Bytes() int64
	// IndexKeeping returns the index from which the log holds about that many bytes.
	IndexKeeping(bytes int64) uint64
}

type memoryLog struct{ *raft.InmemStore }

// AlignWithSnapshot has nothing to do: memory does not outlive a crash.
func (memoryLog) AlignWithSnapshot(_, _ uint64) error { return nil }

func (memoryLog) Bytes() int64 { return 0 }

func (m memoryLog) IndexKeeping(bytes int64) uint64 {
	index, _ := m.LastIndex()
	var entry raft.Log
	for bytes > 0 && m.GetLog(index, &entry) == nil {
		bytes -= entryBytes(&entry)
		index--
	}
	return index + 1
}

func entryBytes(entry *raft.Log) int64 { return int64(len(entry.Data)) + entryOverhead }

// guardedLog is the log as Raft sees it: cached, and closed to writes once
// the node has failed.
type guardedLog struct {
	*raft.LogCache
	store   raft.LogStore
	health  *health
	storing func([]*raft.Log) // is told of entries just before they are written
}

func newGuardedLog(store raft.LogStore, h *health, storing func([]*raft.Log)) (*guardedLog, error) {
	cache, err := raft.NewLogCache(cachedEntries, store)
	return &guardedLog{LogCache: cache, store: store, health: h, storing: storing}, err
}

// IsMonotonic makes Raft empty the log when it installs a snapshot.
func (l *guardedLog) IsMonotonic() bool { return true }

func (l *guardedLog) StoreLog(entry *raft.Log) error { return l.StoreLogs([]*raft.Log{entry}) }

func (l *guardedLog) StoreLogs(entries []*raft.Log) error {
	if err := l.health.err(); err != nil {
		return err
	}
	l.storing(entries)
	// The cache counts entries, so only keeping large ones out bounds its bytes.
	if slices.ContainsFunc(entries, func(e *raft.Log) bool { return len(e.Data) > maxCachedBytes }) {
		return l.store.StoreLogs(entries)
	}
	return l.LogCache.StoreLogs(entries)
}

func (l *guardedLog) DeleteRange(from, to uint64) error {
	if err := l.health.err(); err != nil {
		return err
	}
	return l.LogCache.DeleteRange(from, to)
}

// GetLog fails the node on a read error, and gives Raft a blank entry where
// the error would make it panic. A failed node neither sends nor applies it.
func (l *guardedLog) GetLog(index uint64, entry *raft.Log) error {
	err := l.LogCache.GetLog(index, entry)
	if err == nil || errors.Is(err, raft.ErrLogNotFound) {
		return err
	}
	l.health.fail(fmt.Errorf("read log entry %d: %w", index, err))
	*entry = raft.Log{Index: index, Type: raft.LogNoop}
	return nil
}

// guardedVotes fails the node when the term or a vote cannot be saved. Raft
// would panic on the error, so it is told nothing: by the time the call
// returns the node is cut off, and the unsaved vote reaches nobody.
type guardedVotes struct {
	raft.StableStore
	health   *health
	voteTerm uint64 // waits here for its candidate
}

// A vote is two writes, which Raft makes in this order.
const (
	voteTermKey      = "LastVoteTerm"
	voteCandidateKey = "LastVoteCand"
)

// Set saves a vote's candidate before its term. In Raft's order, a crash between
// the two gives the new term's vote to the previous candidate, whatever its log.
func (v *guardedVotes) Set(key, value []byte) error {
	v.save(func() error { return v.StableStore.Set(key, value) })
	if string(key) == voteCandidateKey {
		v.save(func() error { return v.StableStore.SetUint64([]byte(voteTermKey), v.voteTerm) })
	}
	return nil
}

func (v *guardedVotes) SetUint64(key []byte, value uint64) error {
	if string(key) == voteTermKey {
		v.voteTerm = value
		return nil
	}
	v.save(func() error { return v.StableStore.SetUint64(key, value) })
	return nil
}

func (v *guardedVotes) save(write func() error) {
	if v.health.err() != nil {
		return
	}
	if err := write(); err != nil {
		v.health.fail(fmt.Errorf("save the term and vote in %s: %w", votesFile, err))
	}
}
