package consensus

import (
	"os"
	"testing"
	"time"

	"github.com/hashicorp/raft"
)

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
