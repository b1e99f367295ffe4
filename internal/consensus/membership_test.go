package consensus

import (
	"errors"
	"testing"
	"time"

	"github.com/hashicorp/raft"
)

func (c cluster) join(name string) cluster {
	h := newHost(c[0].t, name)
	h.cfg.Join = []string{c[len(c)-1].cfg.Address}
	return append(c, h.start())
}

func TestEmbeddedDirectoryMovesAndGrows(t *testing.T) {
	t.Parallel()
	embedded := newHost(t, "n1")
	embedded.cfg.Address = ""
	smallLog(&embedded.cfg)
	lines := cluster{embedded}.start().write(30)
	embedded.stop()

	served := newHost(t, "n1")
	served.cfg.Dir = embedded.cfg.Dir
	c := cluster{served}.start().join("n2").ready().join("n3").ready()
	served.kill()
	c[1:].agree(append(lines, c[1:].write(1)...))
	must(t, mentions(embedded.open(), "needs an address"))
}

func TestMemberMovesToAnotherAddress(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 3).start()
	c[2].stop()
	moved := newHost(t, "n3")
	moved.cfg.Dir = c[2].cfg.Dir
	c[2] = moved.start()
	c.ready().agree(c.write(1))
}

func TestJoinRefusesALiveMembersName(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 3).start()
	c.join("n2")[3].eventuallySays("a member named n2 is running")
	_, kept := c.leader().server(c[1].id())
	must(t, expect(kept, "the live member was removed"))
}

func TestRemovedLeaderStaysOut(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 3, patient).start()
	old := c.leader()
	rest := c.without(old)
	must(t, rest[0].Remove(t.Context(), old.cfg.Name))
	old.eventuallySays("removed from the cluster")
	old.stop()
	old.start().eventuallySays("removed from the cluster")
	rest.agree(rest.write(1))
	must(t, expect(rest[0].Voters() == 2, "%d voters", rest[0].Voters()))
}

func TestRemoveKeepsTheQuorum(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 3, patient).start()
	c[2].stop()
	c[:2].leader()
	err := c[0].Remove(t.Context(), "n2")
	must(t, errors.Join(matches(err, ErrRefused), mentions(err, "would lose the quorum")))
	must(t, matches(c[1].Remove(t.Context(), "nobody"), ErrRefused))
	must(t, matches(c[1].Transfer(t.Context(), "n3"), ErrRefused))
	must(t, c[0].Remove(t.Context(), "n3"))
	must(t, c[0].Remove(t.Context(), "n2"))
	must(t, matches(c[0].Remove(t.Context(), "n1"), ErrRefused))
	c[:1].write(1)
}

func TestTransfer(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 3, patient).start()
	heir := c.follower()
	must(t, heir.Transfer(t.Context(), heir.cfg.Name))
	must(t, expect(c.leader() == heir, "%s leads", c.leader().cfg.Name))
	must(t, heir.Transfer(t.Context(), ""))
	must(t, expect(c.leader() != heir, "the leader did not change"))
}

func TestABystanderKnowsOfTheChangeThatItAskedFor(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 3, patient).start()
	bystander := c.follower()
	for range 10 {
		heir := c.ready().without(bystander).without(c.leader())[0]
		must(t, bystander.Transfer(t.Context(), heir.cfg.Name))
		leader := bystander.Status().Leader.Name
		must(t, expect(leader == heir.cfg.Name, "after a transfer to %s, it names %q", heir.cfg.Name, leader))
	}
	must(t, bystander.Remove(t.Context(), c.without(bystander).without(c.leader())[0].cfg.Name))
	must(t, expect(len(bystander.Status().Members) == 2, "after a removal, it lists %+v", bystander.Status().Members))
}

func TestStatusShowsLagAndTheOldestVersion(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 3, patient)
	c[0].cfg.Version, c[1].cfg.Version, c[2].cfg.Version = "v0.10.0", "v0.9.0", "v1.0.0"
	for _, h := range c.start() {
		eventually(t, func() error {
			s := h.Status()
			return expect(s.OldestVersion == "v0.9.0" && s.OldestFormat == Format && len(s.Members) == 3, "got %+v", s)
		})
	}
	away := c.follower()
	away.kill()
	killed := time.Now()
	c.without(away).write(4)
	for i, m := range c.without(away).leader().Status().Members {
		lags := m.Lag >= 4 && m.LastContact.Before(killed.Add(time.Second))
		must(t, expect(lags == (c[i] == away) && m.Voter && m.Peer == c[0].cfg.Peers[i], "got %+v", m))
	}
}

func TestQuorumTimeIgnoresOneWrongClock(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 3)
	for i, skew := range []time.Duration{-time.Hour, time.Hour, 24 * time.Hour} {
		c[i].cfg.WallClock = func() time.Time { return time.Now().Add(skew) }
	}
	_, known := c[0].start().QuorumTime()
	must(t, expect(!known, "a node with no cluster knows the time"))
	c[1:].start()
	for _, h := range c {
		eventually(t, func() error {
			now, known := h.QuorumTime()
			ahead := time.Until(now)
			return expect(known && ahead <= time.Hour && ahead > 59*time.Minute, "%v ahead, known: %v", ahead, known)
		})
	}
	for _, h := range c[:2] {
		h.kill()
	}
	eventually(t, func() error {
		_, known := c[2].QuorumTime()
		return expect(!known, "one clock of three is still trusted")
	})
}

func TestVoteGoesToACandidateWhosePromotionWasMissed(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 2).start()
	c[0].kill()
	h := c[1]
	eventually(t, func() error { return expect(h.Status().Role == Candidate, "still has a leader") })
	s, address := h.Status(), raftAddress(h.cfg.Address)
	from := raft.RPCHeader{ProtocolVersion: raft.ProtocolVersionMax, ID: []byte("n3/promoted"), Addr: []byte("127.0.0.1:3")}
	for lastIndex, want := range map[uint64]bool{0: false, s.LastIndex + 1: true} {
		var preVote raft.RequestPreVoteResponse
		must(t, h.transport.RequestPreVote(h.id(), address, &raft.RequestPreVoteRequest{
			RPCHeader: from, Term: s.Term + 1, LastLogIndex: lastIndex, LastLogTerm: h.store.termAt(s.LastIndex),
		}, &preVote))
		must(t, expect(preVote.Granted == want, "a log ending at %d got %+v", lastIndex, preVote))
	}
	var vote raft.RequestVoteResponse
	must(t, h.transport.RequestVote(h.id(), address, &raft.RequestVoteRequest{
		RPCHeader: from, Term: s.Term + 1, LastLogIndex: s.LastIndex + 1, LastLogTerm: s.Term,
	}, &vote))
	must(t, expect(vote.Granted, "got %+v", vote))
}
