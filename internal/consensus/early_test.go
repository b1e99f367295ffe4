package consensus

import (
	"os"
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

// A member that holds its own removal neither stands nor votes for a shorter log.
func TestTwoNodesOutliveACrashBeforeARemovalIsStored(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 2, patient).start()
	lines := c.write(3)
	c.agree(lines)
	leader := c.leader()
	other := c.without(leader)[0]

	atCrash := t.TempDir()
	leader.log.storing = func(entries []*raft.Log) {
		leader.followers.sendEarly(entries)
		time.Sleep(100 * time.Millisecond)
		leader.disconnect()
		if err := os.CopyFS(atCrash, os.DirFS(leader.cfg.Dir)); err != nil {
			t.Error(err)
		}
	}
	_ = leader.Remove(t.Context(), other.cfg.Name) // its outcome is lost in the crash
	leader.kill()
	leader.cfg.Dir = atCrash
	leader.start()
	c.agree(append(lines, c.write(1)...))
}
