package consensus

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"

	"github.com/dibs/dibs/internal/raftlog"
)

// snapshotStore keeps one snapshot, the newest, so that Raft has no older one
// to fall back on. It reports disk errors, and starts each snapshot with a
// checksum of its description, which Raft's own stores leave unprotected.
type snapshotStore struct {
	dir  string                    // empty in memory
	next func() raft.SnapshotStore // where the next snapshot goes
	fail func(error)

	mu      sync.RWMutex // held while one snapshot replaces another
	current raft.SnapshotStore
	meta    atomic.Pointer[raft.SnapshotMeta]

	abandoned atomic.Bool // set at shutdown, so as not to wait for a long write
}

// memorySnapshots uses a store for each snapshot, because Raft's drops the
// old snapshot as soon as a new one is begun.
func memorySnapshots(fail func(error)) *snapshotStore {
	return &snapshotStore{fail: fail, next: func() raft.SnapshotStore { return raft.NewInmemSnapshotStore() }}
}

func fileSnapshots(dataDir string, fail func(error)) (*snapshotStore, error) {
	files, err := raft.NewFileSnapshotStoreWithLogger(dataDir, 1, hclog.NewNullLogger())
	if err != nil {
		return nil, err
	}
	s := &snapshotStore{
		dir: filepath.Join(dataDir, snapshotsDir), fail: fail,
		current: files, next: func() raft.SnapshotStore { return files },
	}
	newest, err := sweepSnapshots(s.dir)
	if err != nil || newest.ID == "" {
		return s, err
	}
	// The library passes over a snapshot whose description it cannot read.
	listed, err := files.List()
	if err != nil {
		return nil, err
	}
	state, err := os.Stat(filepath.Join(s.dir, newest.ID, "state.bin"))
	if err != nil {
		return nil, s.damaged(newest.ID, err)
	}
	if len(listed) == 0 || listed[0].ID != newest.ID || listed[0].Index != newest.Index ||
		listed[0].Term != newest.Term || listed[0].Size != state.Size() {
		return nil, s.damaged(newest.ID, errors.New("meta.json is unreadable or does not describe state.bin"))
	}
	listed[0].Size -= crc32.Size
	s.meta.Store(listed[0])
	return s, removeReplaced(s.dir, newest.ID)
}

// removeReplaced finishes the work of a process that died just after naming a
// snapshot. The library never deletes one whose meta.json has already gone.
func removeReplaced(dir, newest string) error {
	if err := raftlog.SyncDir(dir); err != nil {
		return err
	}
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		if _, named := parseSnapshotName(entry.Name()); named && entry.Name() != newest {
			err = errors.Join(err, os.RemoveAll(filepath.Join(dir, entry.Name())))
		}
	}
	return err
}

func parseSnapshotName(name string) (raft.SnapshotMeta, bool) {
	meta := raft.SnapshotMeta{ID: name}
	_, err := fmt.Sscanf(name, "%d-%d-", &meta.Term, &meta.Index)
	return meta, err == nil
}

// sweepSnapshots deletes unfinished snapshots and finds the newest by name.
func sweepSnapshots(dir string) (newest raft.SnapshotMeta, err error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return newest, err
	}
	for _, entry := range entries {
		found, named := parseSnapshotName(entry.Name())
		if strings.HasSuffix(found.ID, tmpSuffix) {
			if err := os.RemoveAll(filepath.Join(dir, found.ID)); err != nil {
				return newest, err
			}
		} else if named && cmp.Or(cmp.Compare(found.Term, newest.Term), cmp.Compare(found.Index, newest.Index)) >= 0 {
			newest = found
		}
	}
	return newest, nil
}

func (s *snapshotStore) damaged(id string, cause error) error {
	return fmt.Errorf("snapshot %s is damaged: %w", filepath.Join(s.dir, id), cause)
}

// newest describes the snapshot. Its Index is 0 if there is none.
func (s *snapshotStore) newest() raft.SnapshotMeta {
	if meta := s.meta.Load(); meta != nil {
		return *meta
	}
	return raft.SnapshotMeta{}
}

func (s *snapshotStore) List() ([]*raft.SnapshotMeta, error) {
	if meta := s.newest(); meta.Index > 0 {
		return []*raft.SnapshotMeta{&meta}, nil
	}
	return nil, nil
}

func (s *snapshotStore) Open(id string) (*raft.SnapshotMeta, io.ReadCloser, error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	meta := s.newest()
	if id != meta.ID {
		return nil, nil, fmt.Errorf("snapshot %s has been replaced", id)
	}
	_, state, err := s.current.Open(id)
	if err == nil {
		sum := make([]byte, crc32.Size)
		if _, err = io.ReadFull(state, sum); err == nil && bytes.Equal(sum, metaChecksum(meta)) {
			return &meta, state, nil
		}
		state.Close()
		err = cmp.Or(err, errors.New("meta.json does not match its checksum"))
	}
	err = s.damaged(id, err)
	s.fail(err)
	return nil, nil, err
}

func metaChecksum(meta raft.SnapshotMeta) []byte {
	text := fmt.Appendln(nil, meta.Index, meta.Term, meta.ConfigurationIndex)
	for _, server := range meta.Configuration.Servers {
		text = fmt.Appendln(text, int(server.Suffrage), server.ID, server.Address)
	}
	return binary.BigEndian.AppendUint32(nil, crc32.Checksum(text, castagnoli))
}

func (s *snapshotStore) Create(version raft.SnapshotVersion, index, term uint64,
	configuration raft.Configuration, configurationIndex uint64, _ raft.Transport,
) (raft.SnapshotSink, error) {
	store := s.next()
	inner, err := store.Create(version, index, term, configuration, configurationIndex, addressEncoder{})
	if err != nil {
		return nil, s.report(err)
	}
	sink := &snapshotSink{SnapshotSink: inner, owner: s, store: store, meta: raft.SnapshotMeta{
		Version: version, ID: inner.ID(), Index: index, Term: term,
		Configuration: configuration, ConfigurationIndex: configurationIndex,
	}}
	if _, err := inner.Write(metaChecksum(sink.meta)); err != nil {
		return nil, errors.Join(s.report(err), inner.Cancel())
	}
	return sink, nil
}

// report passes on the result of a disk write, failing the node if it is bad.
func (s *snapshotStore) report(err error) error {
	if err != nil {
		err = fmt.Errorf("write a snapshot in %s: %w", s.dir, err)
		s.fail(err)
	}
	return err
}

// addressEncoder is all that Raft's snapshot stores ask of a transport.
type addressEncoder struct{ raft.Transport }

func (addressEncoder) EncodePeer(_ raft.ServerID, address raft.ServerAddress) []byte {
	return []byte(address)
}

type snapshotSink struct {
	raft.SnapshotSink
	owner *snapshotStore
	store raft.SnapshotStore
	meta  raft.SnapshotMeta
	ended bool  // both the FSM and Raft may close or cancel
	err   error // once set, the snapshot is not kept
}

func (k *snapshotSink) Write(p []byte) (int, error) {
	if k.owner.abandoned.Load() {
		k.err = ErrClosed
	}
	if k.err != nil {
		return 0, k.err
	}
	written, err := k.SnapshotSink.Write(p)
	k.meta.Size += int64(written)
	k.err = k.owner.report(err)
	return written, k.err
}

func (k *snapshotSink) Cancel() error {
	if k.ended {
		return nil
	}
	k.ended, k.err = true, cmp.Or(k.err, errors.New("the snapshot was cancelled"))
	return k.owner.report(k.SnapshotSink.Cancel())
}

func (k *snapshotSink) Close() error {
	if k.ended || k.err != nil {
		return cmp.Or(k.Cancel(), k.err)
	}
	k.ended = true
	s := k.owner
	s.mu.Lock()
	defer s.mu.Unlock()
	var err error
	if s.dir != "" {
		// The library syncs the two files and the rename, but not the files' names.
		err = raftlog.SyncDir(filepath.Join(s.dir, k.meta.ID+tmpSuffix))
	}
	if err == nil {
		err = k.SnapshotSink.Close()
	} else {
		err = errors.Join(err, k.SnapshotSink.Cancel())
	}
	if k.err = s.report(err); k.err == nil {
		s.current = k.store
		s.meta.Store(&k.meta)
	}
	return k.err
}
