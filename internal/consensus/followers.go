package consensus

import (
	"math"
	"sync"
	"time"

	"github.com/hashicorp/raft"
)

// announceDelay is how long news of a commit waits for the next entry, which
// would carry it for free.
const announceDelay = 3 * time.Millisecond

// followers is what a leader has seen of each follower in its term. Raft
// keeps the same facts but does not show them.
type followers struct {
	node *Node
	mu   sync.Mutex
	byID map[raft.ServerID]*follower
}

type progress struct {
	contact time.Time // when the last call that it answered was sent: it was alive after that
	match   uint64    // the follower's log equals ours up to here
	needs   uint64    // where it goes on: match, or the snapshot it is being sent
}

type follower struct {
	node *Node
	id   raft.ServerID
	term uint64

	mu      sync.Mutex
	seen    progress
	address raft.ServerAddress
	// notice is an empty append after the last acknowledged entry, with the
	// commit index that the follower was last told.
	notice     raft.AppendEntriesRequest
	busy       bool // entries are on their way
	early      *earlyAppend
	announcing bool
	timer      *time.Timer
}

func (fs *followers) get(id raft.ServerID, term uint64) *follower {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	f := fs.byID[id]
	if f != nil && f.term == term {
		return f
	}
	fresh := &follower{node: fs.node, id: id, term: term}
	if f == nil || f.term < term {
		// The map is replaced, never changed, so that it can be read unlocked.
		byID := map[raft.ServerID]*follower{id: fresh}
		for other, f := range fs.byID {
			if _, member := fs.node.server(other); member && other != id {
				byID[other] = f
			}
		}
		fs.byID = byID
	}
	return fresh
}

func (fs *followers) all() map[raft.ServerID]*follower {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	return fs.byID
}

// progress is zero for a member that has not answered this leader.
func (fs *followers) progress(id raft.ServerID) progress {
	if f := fs.all()[id]; f != nil && fs.node.leadsIn(f.term) {
		return f.progress()
	}
	return progress{}
}

// inTouch reports whether the leader has heard from a member lately.
func (fs *followers) inTouch(id raft.ServerID) bool {
	return fs.answeredSince(id, time.Now().Add(-fs.patience()))
}

func (fs *followers) answeredSince(id raft.ServerID, since time.Time) bool {
	return id == fs.node.id() || fs.progress(id).contact.After(since)
}

// patience is how long a live follower can take to answer a heartbeat.
func (fs *followers) patience() time.Duration { return 2 * fs.node.cfg.ElectionTimeout }

// oldestNeeded returns the first index that a follower in touch still needs.
func (fs *followers) oldestNeeded() uint64 {
	oldest := uint64(math.MaxUint64)
	for id := range fs.all() {
		if fs.inTouch(id) {
			oldest = min(oldest, fs.progress(id).needs)
		}
	}
	return oldest
}

func (f *follower) progress() progress {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.seen
}

func (f *follower) answered(sent time.Time) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if sent.After(f.seen.contact) {
		f.seen.contact = sent
	}
}

func (f *follower) installing(index uint64) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.seen.needs = index
}

// appending notes that Raft is about to make a call, and returns any that was made ahead of it.
func (f *follower) appending() (early *earlyAppend) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.setBusy()
	early, f.early = f.early, nil
	return early
}

func (f *follower) setBusy() {
	if f.busy = true; f.timer != nil {
		f.timer.Stop()
	}
}

func (f *follower) appended(address raft.ServerAddress, req *raft.AppendEntriesRequest) {
	notice := *req
	notice.Entries = nil
	if count := len(req.Entries); count > 0 {
		notice.PrevLogEntry, notice.PrevLogTerm = req.Entries[count-1].Index, req.Entries[count-1].Term
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.seen.match, f.seen.needs = notice.PrevLogEntry, notice.PrevLogEntry
	f.address, f.notice, f.busy = address, notice, false
	f.planNotice()
}

// planNotice plans one if the follower holds entries that it does not know to
// be committed. The caller holds mu.
func (f *follower) planNotice() {
	switch {
	case f.busy || f.announcing || f.notice.LeaderCommitIndex >= f.notice.PrevLogEntry:
	case f.timer == nil:
		f.timer = time.AfterFunc(announceDelay, func() { f.node.spawn(f.announce) })
	default:
		f.timer.Reset(announceDelay)
	}
}

// announce tells the follower of a commit. Raft does so only with the next
// entry or on a fixed timer, which is either slow or keeps an idle cluster busy.
func (f *follower) announce() {
	n := f.node
	r := n.raft.Load()
	if r == nil {
		return
	}
	commit := r.CommitIndex()
	if !n.leadsIn(f.term) { // checked second, so that commit is this term's
		return
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.busy || f.announcing {
		return
	}
	if commit > f.notice.LeaderCommitIndex {
		f.notice.LeaderCommitIndex, f.announcing = commit, true
		notice, target := f.notice, dialTarget(f.id, f.address)
		f.mu.Unlock()
		// If this is lost, Raft's own timer makes up for it.
		_ = n.transport.network.AppendEntries(f.id, target, &notice, new(raft.AppendEntriesResponse))
		f.mu.Lock()
		f.announcing = false
	}
	f.planNotice()
}
