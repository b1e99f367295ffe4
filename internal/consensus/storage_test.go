package consensus

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/hashicorp/raft"

	"github.com/dibs/dibs/internal/raftlog"
)

// stoppedNode leaves a directory with a snapshot and a log after it.
func stoppedNode(t *testing.T) (*host, []string) {
	h := newHost(t, "n1")
	smallLog(&h.cfg)
	c := cluster{h}.start()
	lines := c.write(20)
	eventually(t, func() error {
		first, _ := h.log.FirstIndex()
		return expect(first > 1, "not compacted")
	})
	h.stop()
	h.cfg.SnapshotBytes = 0
	lines = append(lines, c.start().write(2)...)
	h.stop()
	return h, lines
}

// edit changes the first old to new in the one file that matches pattern.
func edit(pattern, old, new string) func(dir string) error {
	return func(dir string) error {
		paths, _ := filepath.Glob(filepath.Join(dir, pattern))
		if len(paths) != 1 {
			return expect(false, "%s matches %v", pattern, paths)
		}
		data, err := os.ReadFile(paths[0])
		return errors.Join(err, expect(bytes.Contains(data, []byte(old)), "no %q in %s", old, data),
			os.WriteFile(paths[0], bytes.Replace(data, []byte(old), []byte(new), 1), 0o600))
	}
}

func remove(names ...string) func(dir string) error {
	return func(dir string) (err error) {
		for _, name := range names {
			err = errors.Join(err, os.RemoveAll(filepath.Join(dir, name)))
		}
		return err
	}
}

func TestDamageIsRefusedByName(t *testing.T) {
	t.Parallel()
	original, _ := stoppedNode(t)
	for want, damage := range map[string]func(string) error{
		"storage format 2 is newer":             edit(identityFile, `"format": 1`, `"format": 2`),
		"its checksum does not match":           edit(identityFile, `"n1/`, `"n1/x`),
		"identity.json is missing":              remove(identityFile),
		"raft.db is missing":                    remove(votesFile),
		"the log and the snapshots are missing": remove(logDir, snapshotsDir),
		raftlog.ErrCorrupt.Error():              remove(snapshotsDir),
		"CRC mismatch":                          edit("snapshots/*/state.bin", "line", "lime"),
		"does not describe state.bin":           edit("snapshots/*/state.bin", "line", ""),
		"meta.json is unreadable":               edit("snapshots/*/meta.json", "{", "["),
		"meta.json does not match its checksum": edit("snapshots/*/meta.json", `"n1/`, `"n2/`),
		"9-9999-1 is damaged":                   func(dir string) error { return os.Mkdir(filepath.Join(dir, snapshotsDir, "9-9999-1"), 0o700) },
	} {
		dir := t.TempDir()
		must(t, os.CopyFS(dir, os.DirFS(original.cfg.Dir)))
		must(t, damage(dir))
		_, err := Open(Config{Dir: dir}, new(journal))
		must(t, mentions(err, want))
	}
}

func TestDirectoryServesOneNode(t *testing.T) {
	t.Parallel()
	h := newHost(t, "n1").start()
	_, err := Open(Config{Name: "n2", Dir: h.cfg.Dir}, new(journal))
	must(t, mentions(err, `data directory of node "n1", not of "n2"`))
	_, err = Open(h.cfg, new(journal))
	must(t, matches(err, raftlog.ErrLocked))
}

func TestHarmlessLeftoversAreAccepted(t *testing.T) {
	t.Parallel()
	h, lines := stoppedNode(t)
	unfinished := filepath.Join(h.cfg.Dir, snapshotsDir, "9-9999-1"+tmpSuffix)
	must(t, os.Mkdir(unfinished, 0o700))
	must(t, edit(identityFile, "{\n", "\ufeff{\r\n\r\n")(h.cfg.Dir))
	cluster{h}.start().agree(lines)
	_, err := os.Stat(unfinished)
	must(t, matches(err, os.ErrNotExist))
}

func FuzzParseIdentity(f *testing.F) {
	dir := f.TempDir()
	if err := writeIdentity(dir, newIdentity("n1")); err != nil {
		f.Fatal(err)
	}
	seed, _ := os.ReadFile(filepath.Join(dir, identityFile))
	f.Add(seed)
	f.Fuzz(func(t *testing.T, data []byte) {
		if id, err := parseIdentity(data); err == nil && (id.Format != Format || nameOf(id.ID) != id.Name) {
			t.Fatalf("accepted %+v", id)
		}
	})
}

func TestDiskFailureStopsOnlyThatNode(t *testing.T) {
	t.Parallel()
	for name, breakDisk := range map[string]func(*host) error{
		"votes": func(h *host) error {
			err := h.store.votes.(io.Closer).Close()
			_ = h.Transfer(t.Context(), "") // a new term has to be saved
			return err
		},
		"snapshots": func(h *host) error {
			dir := filepath.Join(h.cfg.Dir, snapshotsDir)
			return errors.Join(os.RemoveAll(dir), os.WriteFile(dir, nil, 0o600))
		},
		"log": func(h *host) error { return os.RemoveAll(filepath.Join(h.cfg.Dir, logDir)) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := newCluster(t, 3, smallLog).start()
			broken := c.leader()
			must(t, breakDisk(broken))
			var lines []string
			eventually(t, func() error {
				lines = append(lines, c.write(5)...)
				return expect(broken.Err() != nil, "the node has not failed")
			})
			<-broken.Failed()
			_, err := broken.Propose([]byte("stray"))
			must(t, errors.Join(matches(err, ErrNotAppended), matches(err, broken.Err()), matches(broken.Ready(), broken.Err())))
			rest := c.without(broken)
			rest.agree(append(lines, rest.write(3)...))
			_ = broken.Close() // the broken store may complain once more
			broken.Node = nil
		})
	}
}

func TestRecoveryMakesANewCluster(t *testing.T) {
	t.Parallel()
	old, lines := stoppedNode(t)
	replayed := new(journal)
	origin, err := Replay(old.cfg.Dir, replayed)
	must(t, err)

	h := newHost(t, origin.Name)
	must(t, Create(h.cfg.Dir, origin, strings.NewReader(strings.Join(replayed.read(), "\n"))))
	c := cluster{h}.start().join("n2").ready()
	c.agree(append(lines, c.write(1)...))
	s := h.Status()
	must(t, expect(s.Cluster != old.Status().Cluster && s.Term > origin.Term && s.AppliedIndex > origin.Index, "got %+v from %+v", s, origin))
	cluster{old}.start().agree(lines)
}

func TestOfflineRefusals(t *testing.T) {
	t.Parallel()
	h, _ := stoppedNode(t)
	must(t, mentions(Create(h.cfg.Dir, Origin{}, strings.NewReader("x")), "already holds"))

	dir := t.TempDir()
	_, err := Replay(dir, new(journal))
	must(t, mentions(err, "not a usable data directory"))
	must(t, matches(Create(dir, Origin{}, iotest.ErrReader(io.ErrUnexpectedEOF)), io.ErrUnexpectedEOF))
	_, err = Open(Config{Dir: dir}, new(journal))
	must(t, mentions(err, "a restore was cut short"))
}

// lastWrite is a store whose disk goes away after one more write.
type lastWrite struct {
	raft.StableStore
	spent bool
}

func (s *lastWrite) once(write func() error) error {
	if s.spent {
		return io.ErrClosedPipe
	}
	s.spent = true
	return write()
}

func (s *lastWrite) Set(key, value []byte) error {
	return s.once(func() error { return s.StableStore.Set(key, value) })
}

func (s *lastWrite) SetUint64(key []byte, value uint64) error {
	return s.once(func() error { return s.StableStore.SetUint64(key, value) })
}

func TestHalfSavedVoteElectsNoStaleCandidate(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 2).start()
	c[0].kill()
	h := c[1]
	ask := func(candidate string, term, lastTerm uint64) bool {
		var vote raft.RequestVoteResponse
		must(t, h.transport.RequestVote(h.id(), raftAddress(h.cfg.Address), &raft.RequestVoteRequest{
			RPCHeader: raft.RPCHeader{ProtocolVersion: raft.ProtocolVersionMax, Addr: []byte(candidate)},
			Term:      term, LastLogTerm: lastTerm, LeadershipTransfer: true,
		}, &vote))
		return vote.Granted
	}
	must(t, expect(ask("earlier", 100, 99), "no vote for a candidate that is ahead"))
	h.kill()

	s, _, err := openStorage(h.cfg.Dir, "", nil, returnedToCaller)
	must(t, err)
	must(t, s.votes.SetUint64(termKey, 101))
	votes := &guardedVotes{StableStore: &lastWrite{StableStore: s.votes}, health: &health{isolate: returnedToCaller, failed: make(chan struct{})}}
	must(t, errors.Join(votes.SetUint64([]byte("LastVoteTerm"), 101), votes.Set([]byte("LastVoteCand"), []byte("later")), s.close()))

	h.start()
	must(t, expect(!ask("earlier", 101, 0), "a candidate with an empty log got the vote"))
}

func TestHalfDeletedSnapshotIsSwept(t *testing.T) {
	t.Parallel()
	h, lines := stoppedNode(t)
	older := filepath.Join(h.cfg.Dir, snapshotsDir, "1-1-1")
	must(t, errors.Join(os.Mkdir(older, 0o700), os.WriteFile(filepath.Join(older, "state.bin"), []byte("state"), 0o600)))
	cluster{h}.start().agree(lines)
	_, err := os.Stat(older)
	must(t, matches(err, os.ErrNotExist))
}
