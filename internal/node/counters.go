package node

import (
	"sync/atomic"

	"github.com/dibs/dibs/fsm"
	"github.com/dibs/dibs/internal/consensus"
	"github.com/dibs/dibs/internal/relay"
)

// Counters count from when the node was opened.
type Counters struct {
	// Calls are those from this process and from clients' streams, counted on
	// the node that they came to. Each attempt of a Go client counts.
	Calls map[relay.Ending]uint64

	Entries    uint64 // committed as the leader
	Commands   uint64 // in those entries
	Ticks      uint64 // entries proposed only because a deadline was due
	Reads      uint64
	Forwarded  uint64 // attempts and barriers sent to the leader
	Overloaded uint64 // attempts that the leader's queue had no room for
	Abandoned  uint64 // waits whose caller went away
}

type counters struct {
	entries, commands, ticks, reads, forwarded, overloaded, abandoned atomic.Uint64

	calls relay.Tally
}

// Counters returns the present counts.
func (n *Node) Counters() Counters {
	c := &n.counters
	return Counters{
		Entries: c.entries.Load(), Commands: c.commands.Load(), Ticks: c.ticks.Load(), Reads: c.reads.Load(),
		Forwarded: c.forwarded.Load(), Overloaded: c.overloaded.Load(), Abandoned: c.abandoned.Load(),
		Calls: c.calls.Counts(),
	}
}

// Gauges are the node's present sizes.
type Gauges struct {
	fsm.Gauges
	Queued   int // calls that wait for the leader's next entry
	Streams  int // from clients and followers
	Watchers int // calls that wait for events
	Raft     consensus.Status
}

// Gauges returns the present sizes.
func (n *Node) Gauges() Gauges {
	return Gauges{
		Gauges: n.machine.state.Gauges(), Queued: n.queue.length(), Streams: n.streams.Streams(),
		Watchers: int(n.watchers.Load()), Raft: n.raft.Status(),
	}
}
