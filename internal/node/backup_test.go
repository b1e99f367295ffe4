package node

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/dibs/dibs"
)

// past is what callers saw of a cluster before it was restored.
type past struct {
	claim     *dibs.ClaimReply
	stamp     dibs.Time
	lastEvent uint64
}

func remember(t *testing.T, client *dibs.Client, claim *dibs.ClaimReply) past {
	stamp := must(client.Update(testContext(t), dibs.UpdateRequest{TaskID: claim.TaskID, Title: "later"}))(t).Task.UpdatedAt
	return past{claim, stamp, must(client.Stats(testContext(t)))(t).LastEvent}
}

func (p past) checkReborn(t *testing.T, dir, title string) {
	var cfg Config
	cfg.Dir, cfg.WallClock = dir, func() time.Time { return time.Now().Add(-time.Hour) }
	_, client := openLone(t, cfg)
	ctx, id := testContext(t), p.claim.TaskID
	if got := must(client.Get(ctx, dibs.GetRequest{TaskID: id}))(t).Task.Title; got != title {
		t.Errorf("the title is %q, want %q", got, title)
	}
	_, err := client.Renew(ctx, dibs.RenewRequest{TaskID: id, Token: p.claim.Claim.Token})
	wantCode(t, err, dibs.ErrClaimLost)
	_, err = client.ListEvents(ctx, dibs.ListEventsRequest{After: p.lastEvent})
	wantCode(t, err, dibs.ErrEventsGone)
	if fence := must(client.Claim(ctx, dibs.ClaimRequest{TaskID: id}))(t).Claim.Fence; fence <= p.claim.Claim.Fence {
		t.Errorf("fence %d follows %d", fence, p.claim.Claim.Fence)
	}
	if stamp := must(client.Update(ctx, dibs.UpdateRequest{TaskID: id, Title: "anew"}))(t).Task.UpdatedAt; stamp <= p.stamp {
		t.Errorf("stamp %v follows %v", stamp, p.stamp)
	}
}

func TestBackupAndRestore(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 3)
	client := c.leader().client
	claim := claimNew(t, client, 3600)
	var backup bytes.Buffer
	if err := c.follower().Backup(testContext(t), &backup); err != nil {
		t.Fatal(err)
	}
	before := remember(t, client, claim) // the backup lacks this write

	dir := filepath.Join(t.TempDir(), "restored")
	damaged := bytes.Clone(backup.Bytes())
	damaged[len(damaged)/2]++
	for _, bad := range [][]byte{nil, damaged, backup.Bytes()[:backup.Len()-1]} {
		_, verified := VerifyBackup(bytes.NewReader(bad))
		_, restored := Restore(bytes.NewReader(bad), Founding{Dir: dir})
		if _, err := os.Stat(dir); verified == nil || restored == nil || err == nil {
			t.Fatalf("a bad backup: verify gave %v, restore %v, and the directory %v", verified, restored, err)
		}
	}
	if got := must(Restore(bytes.NewReader(backup.Bytes()), Founding{Dir: dir}))(t); got.Tasks != 1 || got.Boards != 1 {
		t.Fatalf("restored %+v", got)
	}
	if _, err := Restore(&backup, Founding{Dir: dir}); err == nil {
		t.Fatal("a restore wrote over a node's data")
	}
	before.checkReborn(t, dir, "held")
}

func TestRecoverFromOneSurvivor(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 3, onDisk(t))
	survivor := c.leader()
	before := remember(t, survivor.client, claimNew(t, survivor.client, 3600))
	to := Founding{Dir: t.TempDir()}
	if _, err := Recover(survivor.cfg.Dir, to); err == nil {
		t.Fatal("recovered from a node that is running")
	}
	survivor.Close()
	must(Recover(survivor.cfg.Dir, to))(t)
	before.checkReborn(t, to.Dir, "later")
}
