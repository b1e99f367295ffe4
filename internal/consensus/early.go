package consensus

import (
	"slices"
	"time"

	"github.com/hashicorp/raft"
)

// Raft syncs an entry on the leader and only then sends it, so a commit takes
// two syncs in a row. Sending it first lets them overlap. Raft is shown the
// answer when it comes to make the same call, as if the network were quick, so
// it still counts only copies that are on disk, and its own before any other.

// earlyAppend is a call that was made before Raft asked for it.
type earlyAppend struct {
	req  raft.AppendEntriesRequest
	sent time.Time
	done chan struct{}

	resp raft.AppendEntriesResponse
	err  error
}

// sendEarly offers entries that are about to be stored to each follower that has all before them.
func (fs *followers) sendEarly(entries []*raft.Log) {
	n := fs.node
	if len(entries) == 0 || !n.leadsIn(entries[0].Term) {
		return
	}
	// A member that alone held its own removal would neither stand nor vote for a shorter log.
	if slices.ContainsFunc(entries, func(e *raft.Log) bool { return e.Type == raft.LogConfiguration }) {
		return
	}
	for id, f := range fs.all() {
		if _, member := n.server(id); !member {
			continue
		}
		early, target := f.beginEarly(entries, n.raft.Load().CommitIndex())
		if early == nil {
			continue
		}
		n.spawn(func() {
			defer close(early.done)
			early.err = n.transport.network.AppendEntries(f.id, target, &early.req, &early.resp)
		})
	}
}

func (f *follower) beginEarly(entries []*raft.Log, commit uint64) (*earlyAppend, raft.ServerAddress) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.busy || f.notice.Term != entries[0].Term || f.notice.PrevLogEntry+1 != entries[0].Index {
		return nil, ""
	}
	f.setBusy()
	f.early = &earlyAppend{req: f.notice, sent: time.Now(), done: make(chan struct{})}
	f.early.req.Entries, f.early.req.LeaderCommitIndex = withinBytes(entries, maxAppendBytes), commit
	return f.early, dialTarget(f.id, f.address)
}

// answerTo waits for the call, and reports whether it succeeded with what req
// begins with. If so, req is cut down to what was sent.
func (e *earlyAppend) answerTo(req *raft.AppendEntriesRequest, stopped <-chan struct{}) (ok bool) {
	if e == nil || req.PrevLogEntry != e.req.PrevLogEntry || len(req.Entries) < len(e.req.Entries) {
		return false
	}
	select {
	case <-e.done:
	case <-stopped:
		return false
	}
	if ok = e.err == nil && e.resp.Success; ok {
		req.Entries, req.LeaderCommitIndex = req.Entries[:len(e.req.Entries)], e.req.LeaderCommitIndex
	}
	return ok
}
