package consensus

import (
	"cmp"
	"slices"
	"time"

	"github.com/hashicorp/raft"
	"golang.org/x/mod/semver"
)

// Role is a node's part in the current term.
type Role string

// A node that has no cluster yet, or has stopped, counts as a follower.
const (
	Leader    Role = "leader"
	Follower  Role = "follower"
	Candidate Role = "candidate"
)

// Status is one node's view of itself and its cluster.
type Status struct {
	Name    string
	Cluster string // empty until the node is in one
	Role    Role
	Leader  Peer // zero if none is known
	Term    uint64

	LastIndex     uint64
	CommitIndex   uint64
	AppliedIndex  uint64 // trails CommitIndex by the entry that opens a term
	SnapshotIndex uint64
	SnapshotBytes int64
	LogBytes      int64 // on disk

	Members []Member // by name
	// OldestFormat and OldestVersion are the lowest among the members, and
	// zero until each member has been heard from.
	OldestFormat  int
	OldestVersion string
}

// Member is what a node knows of one member of its cluster.
type Member struct {
	Peer
	Voter   bool
	Format  int // 0 until heard from
	Version string

	// Only the leader knows these.
	Lag         uint64    // entries that the member has not acknowledged
	LastContact time.Time // zero if it has not answered this leader
}

// Status makes no call and writes nothing.
func (n *Node) Status() Status {
	id, snapshot := n.identity.Load(), n.store.snapshots.newest()
	leadership, _ := n.Leadership()
	s := Status{
		Name: id.Name, Cluster: id.Cluster, Role: Follower, Leader: leadership.Leader,
		AppliedIndex: n.machine.index.Load(), SnapshotIndex: snapshot.Index,
		SnapshotBytes: snapshot.Size, LogBytes: n.store.log.Bytes(),
	}
	r := n.raft.Load()
	if r == nil {
		return s
	}
	s.Term, s.CommitIndex, s.LastIndex = r.CurrentTerm(), max(r.CommitIndex(), snapshot.Index), r.LastIndex()
	if leadership.Leading {
		s.Role = Leader
	} else if r.State() == raft.Candidate && n.stopped() == nil {
		s.Role = Candidate
	}
	for _, server := range n.servers() {
		s.Members = append(s.Members, n.describe(server, s))
	}
	if len(s.Members) > 0 {
		slices.SortFunc(s.Members, func(a, b Member) int { return cmp.Compare(a.Name, b.Name) })
		s.OldestFormat = slices.MinFunc(s.Members, func(a, b Member) int { return cmp.Compare(a.Format, b.Format) }).Format
	}
	if s.OldestFormat > 0 {
		s.OldestVersion = slices.MinFunc(s.Members, func(a, b Member) int { return semver.Compare(a.Version, b.Version) }).Version
	}
	return s
}

func (n *Node) describe(server raft.Server, s Status) Member {
	m := Member{Peer: Peer{nameOf(server.ID), n.addressOf(server.ID, server.Address)}, Voter: server.Suffrage == raft.Voter}
	heard, seen := n.survey.sample(server.ID), n.followers.progress(server.ID)
	if server.ID == n.id() {
		heard.Format, heard.Version = Format, n.cfg.Version
		seen = progress{contact: time.Now(), match: s.LastIndex}
	}
	m.Format, m.Version = heard.Format, heard.Version
	if s.Role == Leader {
		m.Lag, m.LastContact = s.LastIndex-min(seen.match, s.LastIndex), seen.contact
	}
	return m
}
