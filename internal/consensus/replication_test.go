package consensus

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hashicorp/raft"
)

func TestFollowerBehindTheLogGetsASnapshot(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 3, smallLog).start()
	away := c.follower()
	away.kill()
	rest := c.without(away)
	var lines []string
	eventually(t, func() error {
		lines = append(lines, rest.write(10)...)
		first, _ := rest.leader().log.FirstIndex()
		return expect(first > 20, "the log starts at %d", first)
	})
	away.start()
	c.ready().agree(lines)
	must(t, expect(away.journal.restored() > 0, "no snapshot was installed"))
	away.stop()
	away.start()
	c.ready().agree(lines)
}

func TestStaleLogPastASnapshotIsForgotten(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 3, smallLog, patient).start()
	stale := c.leader()
	c.isolate(stale)
	var doomed sync.WaitGroup
	for i := range 300 {
		doomed.Go(func() { _, _ = stale.Propose(fmt.Appendf(nil, "doomed-%d", i)) })
	}
	doomed.Wait()
	rest := c.without(stale)
	var lines []string
	eventually(t, func() error {
		lines = append(lines, rest.write(5)...)
		first, _ := rest.leader().log.FirstIndex()
		return expect(first > 10, "the log starts at %d", first)
	})
	must(t, expect(stale.Status().LastIndex > rest.leader().Status().LastIndex, "the stale log is too short for this test"))
	c.heal()
	c.ready().agree(append(lines, c.write(3)...))
	must(t, expect(stale.journal.restored() <= 3, "%d snapshots were installed", stale.journal.restored()))
}

func TestRepeatedSnapshotWipesNothing(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 3).start()
	lines := c.write(5)
	c.agree(lines)
	h := c.follower()
	s := h.Status()
	_, err := h.install(&raft.InstallSnapshotRequest{
		RPCHeader: raft.RPCHeader{ProtocolVersion: raft.ProtocolVersionMax}, SnapshotVersion: raft.SnapshotVersionMax,
		Term: s.Term, LastLogIndex: s.LastIndex - 2, LastLogTerm: h.store.termAt(s.LastIndex - 2), Size: 3,
		Configuration: raft.EncodeConfiguration(raft.Configuration{Servers: h.servers()}),
	}, strings.NewReader("old"))
	must(t, err)
	must(t, expect(h.journal.restored() == 0 && h.Status().LastIndex >= s.LastIndex, "the node went back to the snapshot"))
}

// Raft's own timer is set to hours here, so only a notice can tell the follower.
func TestFollowerHearsOfACommitWithNoFurtherEntry(t *testing.T) {
	t.Parallel()
	first, second := newHost(t, "n1"), newHost(t, "n2")
	first.cfg.ElectionTimeout, second.cfg.ElectionTimeout = 10*time.Hour, 10*time.Hour
	second.cfg.Join = []string{first.cfg.Address}
	c := cluster{first, second}.start()
	c.agree(c.write(1))
	first.kill()
}

func TestSnapshotsGetRarerAsTheStateGrows(t *testing.T) {
	m := &machine{snapshots: memorySnapshots(returnedToCaller), snapshotBytes: 100}
	for size, threshold := range map[int64]int64{0: 100, 250: 250, 10_000: 300} {
		m.snapshots.meta.Store(&raft.SnapshotMeta{Size: size})
		for _, bytes := range []int64{threshold - 1, threshold} {
			m.bytes.total.Store(bytes)
			must(t, expect(m.needsSnapshot() == (bytes == threshold), "a snapshot of %d bytes and a log of %d", size, bytes))
		}
	}
}

func TestSlowEntriesBringASnapshotForward(t *testing.T) {
	m := &machine{snapshots: memorySnapshots(returnedToCaller), snapshotBytes: 100}
	m.nanos.total.Store(int64(longestReplay))
	must(t, expect(m.needsSnapshot(), "none is due"))
	m.snapshotBegun()
	m.snapshotSaved()
	must(t, expect(!m.needsSnapshot(), "another is due"))
}

func entries(from uint64, sizes ...int) (list []*raft.Log) {
	for i, size := range sizes {
		list = append(list, &raft.Log{Index: from + uint64(i), Data: make([]byte, size)})
	}
	return list
}

func TestAppendIsBoundedInBytes(t *testing.T) {
	for want, sizes := range [][]int{{}, {5000, 1}, {400, 400, 400}, {1, 1, 1}} {
		got := len(withinBytes(entries(1, sizes...), 1000))
		must(t, expect(got == want, "sizes %v: kept %d, want %d", sizes, got, want))
	}
}

func TestTrimAppend(t *testing.T) {
	for snapshot, want := range map[uint64]struct {
		previous uint64
		entries  int
	}{9: {10, 3}, 10: {0, 3}, 12: {0, 1}, 50: {0, 0}} {
		req := &raft.AppendEntriesRequest{PrevLogEntry: 10, Entries: entries(11, 1, 1, 1), LeaderCommitIndex: 99}
		trimAppend(req, snapshot)
		must(t, expect(req.PrevLogEntry == want.previous && len(req.Entries) == want.entries && req.LeaderCommitIndex == 13,
			"with a snapshot at %d: %+v", snapshot, req))
	}
}

// messageCounts is a log handler that counts each message.
type messageCounts struct{ sync.Map }

func (c *messageCounts) of(msg string) *atomic.Int64 {
	count, _ := c.LoadOrStore(msg, new(atomic.Int64))
	return count.(*atomic.Int64)
}

func (c *messageCounts) Handle(_ context.Context, r slog.Record) error {
	c.of(r.Message).Add(1)
	return nil
}

func (c *messageCounts) Enabled(context.Context, slog.Level) bool { return true }
func (c *messageCounts) WithAttrs([]slog.Attr) slog.Handler       { return c }
func (c *messageCounts) WithGroup(string) slog.Handler            { return c }

// Raft doubles its wait with each failed append, up to ten seconds.
func TestAnOutageCountsAsOneFailedAppend(t *testing.T) {
	t.Parallel()
	logged := new(messageCounts)
	c := newCluster(t, 3, patient, func(cfg *Config) { cfg.Logger = slog.New(logged) }).start()
	away := c.follower()
	away.kill()
	var lines []string
	eventually(t, func() error {
		lines = append(lines, c.without(away).write(1)...)
		return expect(logged.of("failed to heartbeat to").Load() > 6, "the outage is too short")
	})
	failures := logged.of("failed to appendEntries to").Load()
	away.start()
	c.agree(lines)
	must(t, expect(failures <= 1 && logged.of("failed to appendEntries to").Load() > 0, "%d failed appends during the outage", failures))
}

func TestStalledSnapshotDoesNotHoldAFollower(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 3, patient).start()
	leader, h := c.leader(), c.follower()
	state, feed := io.Pipe()
	var sending sync.WaitGroup
	defer sending.Wait()
	defer feed.Close()
	sending.Go(func() {
		term := leader.Status().Term
		_ = leader.transport.network.InstallSnapshot(h.id(), dialTarget(h.id(), raftAddress(h.cfg.Address)), &raft.InstallSnapshotRequest{
			RPCHeader: raft.RPCHeader{ProtocolVersion: raft.ProtocolVersionMax}, SnapshotVersion: raft.SnapshotVersionMax,
			Term: term, LastLogIndex: 1000, LastLogTerm: term, Size: 1 << 30,
			Configuration: raft.EncodeConfiguration(raft.Configuration{Servers: h.servers()}),
		}, new(raft.InstallSnapshotResponse), state)
	})
	_, err := feed.Write(make([]byte, 1<<20))
	must(t, err)
	eventually(t, func() error {
		begun, _ := filepath.Glob(filepath.Join(h.cfg.Dir, snapshotsDir, "*"+tmpSuffix))
		return expect(len(begun) > 0, "the install has not begun")
	})
	c.agree(c.write(1))
}

// A follower that dies while it campaigns comes back in a term of its own, and
// rejects the leader until that one notices and steps down.
func TestFollowerReturningInALaterTermCatchesUp(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 3, patient).start()
	away := c.follower()
	away.kill()
	lines := c.without(away).write(3)
	s, _, err := openStorage(away.cfg.Dir, "", nil, returnedToCaller)
	must(t, err)
	must(t, s.votes.SetUint64(termKey, c.without(away).leader().Status().Term+1))
	must(t, s.close())
	away.start()
	c.agree(lines)
}
