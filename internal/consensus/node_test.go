package consensus

import (
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

func TestLoneNodeLeadsWithoutWaitingForAnElection(t *testing.T) {
	t.Parallel()
	h := newHost(t, "solo")
	h.cfg.Address, h.cfg.ElectionTimeout = "", time.Hour
	c := cluster{h}.start()
	applied, err := h.Propose([]byte("first"))
	must(t, err)
	must(t, expect(applied.Response == 1 && applied.Index == h.Status().AppliedIndex, "got %+v", applied))
	h.stop()

	h.cfg.Name = ""
	c.start().agree([]string{"first"})
	leadership, _ := h.Leadership()
	must(t, expect(leadership.Leader == Peer{Name: "solo"}, "got %+v", leadership))
}

func TestClusterSurvivesItsLeader(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 3).start()
	lines := c.write(5)
	old := c.leader()
	rest := c.without(old)
	before, changed := rest[0].Leadership()
	old.kill()
	lines = append(lines, rest.write(5)...)
	<-changed
	must(t, expect(rest.leader().Status().Term > before.Term, "the term did not rise"))
	old.start()
	c.ready().agree(lines)
}

func TestFollowerAppendsNothing(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 3, patient).start()
	_, err := c.follower().Propose([]byte("stray"))
	must(t, errors.Join(matches(err, ErrNotAppended), matches(err, ErrNotLeader)))
	c.agree(c.write(1))
}

// patient keeps a busy machine from causing an election that a test does not expect.
func patient(cfg *Config) { cfg.ElectionTimeout = time.Second }

func TestLeaderCutOffReportsUnknownOutcome(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 3, patient).start()
	leader := c.leader()
	c.isolate(leader)
	_, err := leader.Propose([]byte("lost"))
	must(t, matches(err, ErrUnknownOutcome))
	eventually(t, func() error { return matches(leader.Ready(), errNoLeader) })
}

func TestCloseAnswersEveryProposalTruly(t *testing.T) {
	t.Parallel()
	h := newHost(t, "n1")
	c := cluster{h}.start()
	var writers sync.WaitGroup
	acknowledged := make([][]string, 50)
	for w := range acknowledged {
		writers.Go(func() {
			for i := 0; ; i++ {
				line := fmt.Sprintf("%d-%d", w, i)
				if _, err := h.Propose([]byte(line)); err != nil {
					if err := errors.Join(matches(err, ErrNotAppended), matches(err, ErrClosed)); err != nil {
						t.Error(err)
					}
					return
				}
				acknowledged[w] = append(acknowledged[w], line)
			}
		})
	}
	eventually(t, func() error { return expect(len(h.journal.read()) > 200, "too few writes") })
	h.stop()
	writers.Wait()
	c.start()
	got, want := slices.Sorted(slices.Values(h.journal.read())), slices.Sorted(slices.Values(slices.Concat(acknowledged...)))
	must(t, expect(slices.Equal(got, want), "the log has %d entries and %d were acknowledged", len(got), len(want)))
}

func TestCloseHandsLeadershipOver(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 3, patient).start()
	old := c.leader()
	old.stop()
	must(t, expect(slices.ContainsFunc(c.without(old), func(h *host) bool { return h.Status().Role == Leader }), "nobody leads as Close returns"))
}

// Under the race detector these copies can stall the whole process for seconds,
// so the test runs by itself, in a cluster that holds no election.
func TestLargeEntriesReachAReturningFollower(t *testing.T) {
	c := cluster{newHost(t, "n1"), newHost(t, "n2"), newHost(t, "n3")}
	leader, away := c[0], c[2]
	for _, h := range c {
		h.cfg.ElectionTimeout, h.cfg.SnapshotBytes = 15*time.Second, 1<<30
		if h != leader {
			h.cfg.Join = []string{leader.cfg.Address}
		}
	}
	c.start()
	away.stop()
	largest := 17 << 20
	if build, ok := debug.ReadBuildInfo(); ok && slices.Contains(build.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		largest = maxAppendBytes + 1 // Raft's decoder takes time by the square of the size
	}
	lines := []string{strings.Repeat("a", 3<<20), strings.Repeat("b", largest), "c"}
	for _, line := range lines {
		_, err := leader.Propose([]byte(line))
		must(t, err)
	}
	away.start()
	c.agree(lines)
	leader.disconnect()
}

func TestBadConfigIsRefused(t *testing.T) {
	for want, cfg := range map[string]Config{
		"node name":                {Name: "a/b"},
		"host:port":                {Address: "nowhere"},
		"not among its peers":      {Name: "n3", Peers: []Peer{{"n1", "127.0.0.1:1"}}},
		"its own name and address": {Name: "n1", Peers: []Peer{{"n1", "127.0.0.1:1"}, {"n2", "127.0.0.1:1"}}},
		"not both":                 {Name: "n1", Peers: []Peer{{"n1", "127.0.0.1:1"}}, Join: []string{"127.0.0.1:2"}},
		"an address of its own":    {Name: "n1", Join: []string{"127.0.0.1:2"}},
		"election timeout":         {ElectionTimeout: time.Millisecond},
		"negative":                 {SnapshotBytes: -1},
	} {
		_, err := cfg.complete()
		must(t, mentions(err, want))
	}
}

func TestHandOverPassesOverAVoterThatJustDied(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 3, patient).start()
	c.agree(c.write(1))
	leader := c.leader()
	rest := c.without(leader)
	rest[0].kill()
	must(t, leader.Transfer(t.Context(), ""))
	must(t, expect(c.leader() == rest[1], "%s leads", c.leader().cfg.Name))
}
