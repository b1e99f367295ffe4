package node

import (
	"context"
	"time"

	"github.com/dibs/dibs/internal/relay"
)

const (
	drainLimit = 3 * time.Second // for each step of a stop
	drainPoll  = 2 * time.Millisecond
)

// Drain prepares for Close: it ends the waits of this process's callers, sends
// the clients of streams elsewhere, and hands leadership over. Other calls are
// still answered, so an HTTP server can be shut down between the two.
func (n *Node) Drain(ctx context.Context) {
	if n.draining.Swap(true) {
		return
	}
	relay.Signal(n.review)
	n.caller.EndWaits()
	if n.leading() && n.raft.Voters() > 1 {
		ctx, cancel := context.WithTimeout(ctx, drainLimit)
		defer cancel()
		if err := n.raft.Transfer(ctx, ""); err != nil {
			n.log.Warn("could not hand leadership over", "error", err)
		}
	}
}

// Close drains the node, lets the calls in flight end, and stops it.
func (n *Node) Close() error { return n.close() }

func (n *Node) shutdown() error {
	n.closing.Store(true)
	n.Drain(n.ctx)
	for began := time.Now(); n.calls.Load() > 0 && time.Since(began) < drainLimit; {
		time.Sleep(drainPoll)
	}
	n.streams.Close()
	n.recordTime()
	n.caller.Close()

	n.spawnMu.Lock()
	n.stop()
	n.spawnMu.Unlock()
	err := n.raft.Close()
	n.workers.Wait()
	return err
}

// recordTime commits a last entry if a lease is running, so that the time since
// the one before counts even if the wall clock is behind at the next start.
func (n *Node) recordTime() {
	if n.leading() && n.machine.state.NextDeadline() != 0 {
		ctx, cancel := context.WithTimeout(n.ctx, time.Second)
		defer cancel()
		_, _ = n.caller.Barrier(ctx) // without it, leases only last longer
	}
}
