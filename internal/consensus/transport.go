package consensus

import (
	"errors"
	"io"
	"os"
	"sync/atomic"
	"time"

	"github.com/hashicorp/raft"
)

// transport is Raft's network transport, adapted. This file has what it
// sends; receive.go has what it receives. It has no Close method, so that it
// outlives a restart of Raft.
type transport struct {
	raft.Transport
	network   *raft.NetworkTransport
	node      *Node
	screened  chan raft.RPC
	heartbeat atomic.Pointer[func(raft.RPC)]
}

var _ raft.WithPreVote = (*transport)(nil)

func newTransport(n *Node) *transport {
	network := raft.NewNetworkTransportWithConfig(&raft.NetworkTransportConfig{
		Stream:                  n.streams,
		Logger:                  n.logger,
		MaxPool:                 maxIdleConns,
		MaxRPCsInFlight:         1, // Raft's pipeline can deadlock on a rejected append
		Timeout:                 rpcTimeout,
		MsgpackUseNewTimeFormat: true,
	})
	t := &transport{Transport: network, network: network, node: n, screened: make(chan raft.RPC)}
	network.SetHeartbeatHandler(t.receiveHeartbeat)
	return t
}

// send makes a call, working through any pooled connections that died when
// the peer restarted. A vote lost on one would cost a round of the election.
func (t *transport) send(call func() error) (err error) {
	for range maxIdleConns + 1 {
		if err = t.node.Err(); err != nil {
			break
		}
		if err = call(); err == nil || errors.Is(err, errDial) || os.IsTimeout(err) {
			break
		}
	}
	return err
}

func (t *transport) RequestVote(id raft.ServerID, address raft.ServerAddress, req *raft.RequestVoteRequest, resp *raft.RequestVoteResponse) error {
	return t.send(func() error { return t.network.RequestVote(id, dialTarget(id, address), req, resp) })
}

func (t *transport) RequestPreVote(id raft.ServerID, address raft.ServerAddress, req *raft.RequestPreVoteRequest, resp *raft.RequestPreVoteResponse) error {
	return t.send(func() error { return t.network.RequestPreVote(id, dialTarget(id, address), req, resp) })
}

func (t *transport) TimeoutNow(id raft.ServerID, address raft.ServerAddress, req *raft.TimeoutNowRequest, resp *raft.TimeoutNowResponse) error {
	return t.send(func() error { return t.network.TimeoutNow(id, dialTarget(id, address), req, resp) })
}

func (t *transport) AppendEntries(id raft.ServerID, address raft.ServerAddress, req *raft.AppendEntriesRequest, resp *raft.AppendEntriesResponse) (err error) {
	f := t.node.followers.get(id, req.Term)
	heartbeat := req.PrevLogEntry == 0 && len(req.Entries) == 0 && req.LeaderCommitIndex == 0
	var early *earlyAppend
	if !heartbeat {
		// Raft reads back from the request how far the follower got.
		req.Entries = withinBytes(req.Entries, maxAppendBytes)
		early = f.appending()
	}
	var sent time.Time
	if early.answerTo(req, t.node.ctx.Done()) {
		sent, *resp = early.sent, early.resp
	} else {
		sent = time.Now()
		err = t.send(func() error { return t.network.AppendEntries(id, dialTarget(id, address), req, resp) })
	}
	switch {
	case err != nil && !heartbeat:
		t.awaitReturn(id, f)
	case err == nil:
		// An answer from a later term counts too. Raft ignores the term in a
		// heartbeat's answer, so awaitReturn must let an append find it.
		f.answered(sent)
		if resp.Success && !heartbeat {
			f.appended(address, req)
		}
	}
	return err
}

// withinBytes returns the entries that fit in limit, and at least one.
func withinBytes(entries []*raft.Log, limit int64) []*raft.Log {
	for i, entry := range entries {
		if limit -= entryBytes(entry); limit < 0 {
			return entries[:max(i, 1)]
		}
	}
	return entries
}

func (t *transport) InstallSnapshot(id raft.ServerID, address raft.ServerAddress, req *raft.InstallSnapshotRequest, resp *raft.InstallSnapshotResponse, state io.Reader) error {
	f := t.node.followers.get(id, req.Term)
	f.installing(req.LastLogIndex)
	err := t.network.InstallSnapshot(id, dialTarget(id, address), req, resp, state)
	if err != nil {
		t.awaitReturn(id, f)
	}
	return err
}

// awaitReturn holds back a failure until the follower answers a heartbeat.
// Raft then counts one failure for the whole outage, where it would otherwise
// back off until entries went out only every ten seconds.
func (t *transport) awaitReturn(id raft.ServerID, f *follower) {
	n, failedAt := t.node, time.Now()
	for n.pause(n.ctx, retryInterval) {
		if _, member := n.server(id); !member || !n.leadsIn(f.term) || f.progress().contact.After(failedAt) {
			return
		}
	}
}
