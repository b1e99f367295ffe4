package consensus

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/hashicorp/raft"
)

// maxSampleAge is how long a reading of a member's clock is relied on.
const maxSampleAge = 5 * surveyInterval

// greeting is what a node says of itself to any other that knows the secret.
type greeting struct {
	ID       raft.ServerID `json:"id"`
	Cluster  string        `json:"cluster"` // empty if it has never been in one
	Founders []founder     `json:"founders"`
	Peers    []string      `json:"peers"`  // the names it was told to form a cluster with
	Leader   string        `json:"leader"` // an address
	Format   int           `json:"format"`
	Version  string        `json:"version"`
	Wall     int64         `json:"wall"` // microseconds since 1970

	clock clockReading // what the caller makes of Wall
}

func (n *Node) hello(context.Context, struct{}) (greeting, error) {
	id := n.identity.Load()
	leadership, _ := n.Leadership()
	return greeting{
		ID: id.ID, Cluster: id.Cluster, Founders: id.Founders, Peers: n.cfg.peerNames(),
		Leader: leadership.Leader.Address, Format: Format, Version: n.cfg.Version,
		Wall: n.cfg.WallClock().UnixMicro(),
	}, nil
}

func (n *Node) greet(ctx context.Context, address string, target raft.ServerID) (g greeting, err error) {
	ctx, cancel := context.WithTimeout(ctx, rpcTimeout)
	defer cancel()
	sent := time.Now()
	err = n.call(ctx, address, target, helloPath, struct{}{}, &g)
	g.clock = readClock(g.Wall, sent, time.Now())
	return g, err
}

// survey holds each member's latest greeting.
type survey struct {
	due     chan struct{}
	mu      sync.Mutex
	samples map[raft.ServerID]greeting
}

func (s *survey) sample(id raft.ServerID) greeting {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.samples[id]
}

func (n *Node) surveyMembers() {
	for {
		for _, server := range n.servers() {
			if server.ID != n.id() {
				n.spawn(func() { n.sampleMember(server) })
			}
		}
		select {
		case <-n.ctx.Done():
			return
		case <-n.survey.due:
		case <-time.After(surveyInterval):
		}
	}
}

// sampleMember keeps knocking until the next survey if the member may come back
// with an empty directory, no peers to ask and only LocalFoundingDelay to spare.
func (n *Node) sampleMember(server raft.Server) {
	knock := n.cfg.Secret == "" && len(n.identity.Load().Founders) <= 1
	for began := time.Now(); ; {
		g, err := n.greet(n.ctx, string(server.Address), server.ID)
		if err == nil {
			n.record(g)
			return
		}
		_, answered := errors.AsType[*refusal](err)
		if !knock || answered || time.Since(began) > surveyInterval || !n.pause(n.ctx, knockInterval) {
			return
		}
	}
}

func (n *Node) record(g greeting) {
	s := &n.survey
	s.mu.Lock()
	defer s.mu.Unlock()
	maps.DeleteFunc(s.samples, func(id raft.ServerID, _ greeting) bool {
		_, member := n.server(id)
		return !member
	})
	g.clock = g.clock.narrowedBy(s.samples[g.ID].clock)
	s.samples[g.ID] = g
}

// QuorumTime returns the latest time that the wall clocks of a majority of
// the voters have reached. It reports false while fewer than a majority have
// been heard from lately. It makes no call, and may go back when clocks do.
func (n *Node) QuorumTime() (time.Time, bool) {
	voters := n.voters()
	own, now := n.cfg.WallClock().UnixMicro(), time.Now()
	var clocks []int64
	for _, voter := range voters {
		if voter.ID == n.id() {
			clocks = append(clocks, own)
		} else if c := n.survey.sample(voter.ID).clock; now.Sub(c.at) < maxSampleAge {
			clocks = append(clocks, c.carriedTo(now).estimate(own))
		}
	}
	quorum := majority(len(voters))
	if len(clocks) < quorum {
		return time.Time{}, false
	}
	slices.Sort(clocks)
	return time.UnixMicro(clocks[len(clocks)-quorum]), true
}

func majority(of int) int { return of/2 + 1 }
