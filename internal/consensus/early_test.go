package consensus

import (
	"testing"
	"time"

	"github.com/hashicorp/raft"
)

func TestFollowersGetAnEntryBeforeTheLeaderHasStoredIt(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 3, patient).start()
	lines := c.write(3)
	c.agree(lines)
	leader := c.leader()
	eventually(t, func() error {
		for _, f := range leader.followers.all() {
			f.mu.Lock()
			busy := f.busy
			f.mu.Unlock()
			if busy {
				return expect(false, "a call to %s is in flight", f.id)
			}
		}
		return nil
	})

	stalled, resume := make(chan uint64, 1), make(chan struct{})
	leader.log.storing = func(entries []*raft.Log) {
		leader.followers.sendEarly(entries)
		stalled <- entries[0].Index
		<-resume
	}
	proposed := make(chan error, 1)
	go func() {
		_, err := leader.Propose([]byte("early"))
		proposed <- err
	}()
	index := <-stalled
	eventually(t, func() error {
		for _, h := range c.without(leader) {
			if last, _ := h.log.LastIndex(); last == index {
				return nil
			}
		}
		return expect(false, "no follower has entry %d", index)
	})
	select {
	case <-proposed:
		t.Fatal("the entry was acknowledged before the leader had stored it")
	case <-time.After(50 * time.Millisecond):
	}
	close(resume)
	must(t, <-proposed)
	c.agree(append(lines, "early"))
}
