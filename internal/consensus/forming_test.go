package consensus

import (
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hashicorp/raft"
)

func (c cluster) sameCluster() {
	c[0].t.Helper()
	for _, h := range c {
		got, want := h.Status().Cluster, c[0].Status().Cluster
		must(h.t, expect(got != "" && got == want, "%s is in cluster %q, not %q", h.cfg.Name, got, want))
	}
}

func (h *host) eventuallySays(words string) {
	h.t.Helper()
	eventually(h.t, func() error { return mentions(h.Ready(), words) })
}

func TestFormingWaitsForEveryPeer(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 3)
	c[0].start()
	c[1].start()
	c[0].eventuallySays("waiting for every peer")
	must(t, expect(c[0].Status().Cluster == "", "formed with a peer missing"))
	c[2].start()
	c.ready().sameCluster()
}

func TestLateFounderKeepsItsID(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 3)
	late := c[2]
	c[0].ignore(late) // it answers, but learns nothing
	c[1].ignore(late)
	id := late.start().id()
	lines := c[:2].start().write(3)
	late.kill()
	c.heal()
	late.start()
	c.ready().agree(lines)
	_, member := c.leader().server(id)
	must(t, expect(member && late.id() == id, "%s was replaced", id))
}

func TestFormingCutShortLeavesANewNode(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 3)
	s, id, err := openStorage(c[0].cfg.Dir, "n1", nil, returnedToCaller)
	must(t, err)
	half := id
	half.Cluster, half.Admitted, half.Founders = "abandoned", true, []founder{{ID: id.ID}}
	must(t, s.enroll(half))
	must(t, s.saveIdentity(id)) // as if the last step had not happened
	must(t, s.close())
	c.start().sameCluster()
	must(t, expect(c[0].Voters() == 3, "%d voters", c[0].Voters()))
}

func TestPeersMustAgreeOnTheList(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 3)
	c[1].cfg.Peers = c[1].cfg.Peers[:2]
	for _, h := range c {
		h.start()
	}
	c[0].eventuallySays("give all the same list")
}

func TestWipedNodeRejoinsAsANewMember(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 3, smallLog).start()
	lines := c.write(30)
	for _, h := range c {
		old := h.id()
		h.wipe()
		lines = append(lines, c.without(h).write(3)...)
		h.start()
		c.ready().agree(lines)
		c.sameCluster()
		_, kept := c.leader().server(old)
		must(t, expect(!kept && h.id() != old && h.Voters() == 3, "%s is now %s, among %v", old, h.id(), h.servers()))
	}
}

// The only other copy of a write is on a node that is down. A wiped node that
// voted under its old id would elect the node that lacks the write.
func TestWipedNodeCannotCostAWrite(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 3).start()
	wiped, holder, behind := c[0], c[1], c[2]
	behind.kill()
	lines := c[:2].write(3)
	wiped.wipe()
	holder.kill()
	wiped.start().eventuallySays("waiting for every peer")
	behind.start()
	eventually(t, func() error {
		return expect(wiped.Status().Cluster != "" && behind.Status().Role == Candidate, "no campaign yet")
	})
	wiped.pause(t.Context(), 4*DefaultElectionTimeout)
	must(t, matches(behind.Ready(), errNoLeader))
	holder.start()
	c.ready().agree(lines)
}

func TestAnotherClustersDirectoryFailsTheNode(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 3).start()
	stray := c[2]
	stray.wipe()
	must(t, Create(stray.cfg.Dir, Origin{Name: stray.cfg.Name}, strings.NewReader("other")))
	stray.start().eventuallySays("not from its peers' cluster")
	must(t, matches(stray.Err(), errOtherCluster))
}

func TestWipedFirstNodeStopsWhenItsClusterCalls(t *testing.T) {
	t.Parallel()
	c := cluster{newHost(t, "n1")}.start().join("n2").ready().join("n3").ready()
	lines := c.write(3)
	c[0].wipe()
	c[0].start().eventuallySays("began a cluster of its own")
	c[0].wipe()
	c[0].cfg.Join = []string{c[1].cfg.Address}
	c[0].start()
	c.ready().agree(lines)
}

func TestWipedFirstNodeRejoinsWithItsOldFlags(t *testing.T) {
	t.Parallel()
	first := newHost(t, "n1")
	first.cfg.FoundingDelay = LocalFoundingDelay
	c := cluster{first}.start().join("n2").ready().join("n3").ready()
	lines := c.write(3)
	first.wipe()
	first.cfg.FoundingDelay = time.Hour // only a call can end the wait
	c[1].ignore(first)
	c[2].ignore(first)
	first.start()
	eventually(t, func() error { return expect(first.formerPeer.Load() != nil, "nobody called") })
	must(t, expect(first.Status().Cluster == "", "founded a cluster after it was called"))
	c.heal()
	c.ready().agree(lines)
	c.sameCluster()
}

func TestPeersKnockForAFirstNodeThatIsAway(t *testing.T) {
	t.Parallel()
	c := cluster{newHost(t, "n1"), newHost(t, "n2")}
	c[0].cfg.Secret, c[1].cfg.Secret, c[1].cfg.Join = "", "", []string{c[0].cfg.Address}
	c.start()[0].kill()
	var knocks atomic.Int64
	var door http.Handler = http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if r.Header.Get(targetHeader) == "n1/away" {
			knocks.Add(1)
		}
		panic(http.ErrAbortHandler)
	})
	c[0].handler.Store(&door)
	eventually(t, func() error {
		knocks.Store(0)
		c[1].sampleMember(raft.Server{ID: "n1/away", Address: raftAddress(c[0].cfg.Address)})
		return expect(knocks.Load() > 2, "%d calls in one survey", knocks.Load())
	})
}

func TestLostConnectionBringsOnASurvey(t *testing.T) {
	n := &Node{survey: survey{due: make(chan struct{}, 1)}}
	conn, _ := net.Pipe()
	stream, err := newStreamLayer(n).track(conn, true)
	must(t, err)
	must(t, stream.Close())
	must(t, expect(len(n.survey.due) == 1, "no survey is due"))
}

func TestJoinedNodeOutlivesAStrangerAtItsJoinAddress(t *testing.T) {
	t.Parallel()
	c := cluster{newHost(t, "n1")}.start().join("n2").ready()
	c[0].wipe()
	c[0].cfg.Name = "stranger"
	c[0].start()
	c[1].eventuallySays("another cluster")
	must(t, c[1].Err())
}

func TestLoneNodesDirectoryCannotJoin(t *testing.T) {
	t.Parallel()
	first, second := newHost(t, "n1").start(), newHost(t, "n2").start()
	second.stop()
	second.cfg.Join = []string{first.cfg.Address}
	second.start().eventuallySays("not from its peers' cluster")
}
