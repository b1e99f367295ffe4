package consensus

import (
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/hashicorp/raft"
)

// snapshotStall is how long a snapshot may pause on its way here. Raft does
// nothing else while it reads one, and sets no deadline of its own.
const snapshotStall = 2 * rpcTimeout

var errNotRunning = errors.New("raft is not running on this node")

func (t *transport) Consumer() <-chan raft.RPC { return t.screened }

func (t *transport) SetHeartbeatHandler(handle func(raft.RPC)) { t.heartbeat.Store(&handle) }

// receiveHeartbeat answers beside Raft's main loop, so that a slow disk does
// not look like a dead node. One that would change the term or the role must
// not race with that loop, and queues for it.
func (t *transport) receiveHeartbeat(rpc raft.RPC) {
	r := t.node.raft.Load()
	if r == nil {
		rpc.Respond(nil, errNotRunning)
		return
	}
	if req, ok := rpc.Command.(*raft.AppendEntriesRequest); !ok || req.Term != r.CurrentTerm() || r.State() != raft.Follower {
		t.deliver(rpc)
		return
	}
	(*t.heartbeat.Load())(rpc)
	if len(rpc.RespChan) == 0 { // Raft ignores heartbeats once shut down
		rpc.Respond(nil, errNotRunning)
	}
}

// deliver hands a call to Raft's main loop, or answers it with an error.
func (t *transport) deliver(rpc raft.RPC) {
	select {
	case t.screened <- rpc:
	case <-t.node.ctx.Done():
		rpc.Respond(nil, errNotRunning)
	}
}

// receive screens the calls of other members on their way to Raft.
func (n *Node) receive() {
	for {
		select {
		case <-n.ctx.Done():
			return
		case rpc := <-n.transport.network.Consumer():
			switch req := rpc.Command.(type) {
			case *raft.InstallSnapshotRequest:
				rpc.Respond(n.install(req, stallGuard{rpc.Reader, n.streams.dropInbound}))
				continue
			case *raft.AppendEntriesRequest:
				n.catchUp.heard(req.Term, req.LeaderCommitIndex)
				trimAppend(req, n.store.snapshots.newest().Index)
			case *raft.RequestPreVoteRequest:
				n.vouchFor(&req.RPCHeader)
			case *raft.RequestVoteRequest:
				n.vouchFor(&req.RPCHeader)
			}
			n.transport.deliver(rpc)
		}
	}
}

// vouchFor gets a candidate past the library's check that it is a voter in our
// configuration, which may be out of date. If the leader died just after
// promoting it, that check would leave a live majority unable to elect anyone.
// Raft itself needs no such check, and the library reads this id for nothing
// else: it records a vote by the candidate's address.
func (n *Node) vouchFor(candidate *raft.RPCHeader) {
	if voters := n.voters(); len(voters) > 0 {
		candidate.ID = []byte(voters[0].ID)
	}
}

// trimAppend keeps Raft from two mistakes: committing entries of ours beyond
// those that the request vouches for, and rejecting a request because the
// entries it follows have given way to a snapshot. Those are committed, so
// they match any current leader's.
func trimAppend(req *raft.AppendEntriesRequest, snapshotIndex uint64) {
	count := uint64(len(req.Entries))
	req.LeaderCommitIndex = min(req.LeaderCommitIndex, req.PrevLogEntry+count)
	if req.PrevLogEntry <= snapshotIndex {
		req.Entries = req.Entries[min(count, snapshotIndex-req.PrevLogEntry):]
		req.PrevLogEntry, req.PrevLogTerm = 0, 0
	}
}

func (n *Node) install(req *raft.InstallSnapshotRequest, state io.Reader) (any, error) {
	n.snapshotting.Lock()
	defer n.snapshotting.Unlock()
	r := n.raft.Load()
	held := req.LastLogIndex <= n.store.snapshots.newest().Index || n.store.termAt(req.LastLogIndex) == req.LastLogTerm
	if held && req.Term >= r.CurrentTerm() {
		// Installing a repeat would wipe entries acknowledged since the first copy.
		_, err := io.Copy(io.Discard, state)
		return &raft.InstallSnapshotResponse{RPCHeader: raft.RPCHeader{ProtocolVersion: raft.ProtocolVersionMax}, Term: req.Term, Success: true}, err
	}
	overruns := r.LastIndex() >= req.LastLogIndex
	answers := make(chan raft.RPCResponse, 1)
	n.transport.deliver(raft.RPC{Command: req, Reader: state, RespChan: answers})
	answer := <-answers
	if resp, ok := answer.Response.(*raft.InstallSnapshotResponse); ok && resp.Success {
		n.cfg.Logger.Info("installed the leader's snapshot", "index", req.LastLogIndex, "bytes", req.Size)
		if overruns {
			n.restartRaft(r)
		}
	}
	return answer.Response, answer.Error
}

// restartRaft makes Raft forget a stale log that ran past a snapshot it has
// just installed. It would otherwise reject every append and be sent the
// snapshot without end. The FSM already holds that snapshot.
func (n *Node) restartRaft(r *raft.Raft) {
	n.calls.Lock()
	defer n.calls.Unlock()
	err := r.Shutdown().Error()
	if err == nil {
		err = n.startRaft(false)
	}
	if err != nil {
		n.health.fail(fmt.Errorf("restart after a snapshot: %w", err))
	}
}

// stallGuard calls interrupt when a read takes longer than snapshotStall.
type stallGuard struct {
	reader    io.Reader
	interrupt func()
}

func (g stallGuard) Read(p []byte) (int, error) {
	defer time.AfterFunc(snapshotStall, g.interrupt).Stop()
	return g.reader.Read(p)
}
