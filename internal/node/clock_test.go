package node

import (
	"testing"
	"time"

	"github.com/dibs/dibs"
)

func (c *cluster) skewAll(by time.Duration) {
	for _, m := range c.members {
		m.skew.Store(int64(by))
	}
}

func claimNew(t *testing.T, client *dibs.Client, ttlSecs int) *dibs.ClaimReply {
	t.Helper()
	return must(client.Claim(testContext(t), dibs.ClaimRequest{TaskID: create(t, client, "held"), TTLSecs: ttlSecs}))(t)
}

func TestATickHandsALapsedClaimToAWaiter(t *testing.T) {
	t.Parallel()
	n, client := openLone(t, Config{})
	lapsing := claimNew(t, client, 1)
	got := must(client.As("bo").Pull(testContext(t), dibs.PullRequest{WaitSecs: 30}))(t)
	if got.Task == nil || dibs.Time(got.Claim.Fence) < lapsing.Claim.ExpiresAt {
		t.Fatalf("the claim ran until %v, and the pull got %+v", lapsing.Claim.ExpiresAt, got.Claim)
	}
	if ticks := n.Counters().Ticks; ticks > 1 {
		t.Fatalf("one deadline took %d ticks", ticks)
	}
}

func TestAClaimExpiresThroughElectionsWhileEveryClockIsBehind(t *testing.T) {
	t.Parallel()
	const ttl = 2 * time.Second
	c := startCluster(t, 3)
	create(t, c.leader().client, "sets board time")
	c.skewAll(-time.Hour)
	time.Sleep(1200 * time.Millisecond) // the nodes read each other's clocks every second

	began := time.Now()
	claimNew(t, c.leader().client, int(ttl.Seconds()))
	for elections := 0; c.leader().Gauges().LiveClaims > 0; elections++ {
		if elections == 10 {
			t.Fatalf("the claim is live after %v", time.Since(began))
		}
		time.Sleep(ttl / 2)
		c.elect()
		must(c.leader().client.Stale().Stats(t.Context()))(t)
	}
	if took := time.Since(began); took < ttl {
		t.Fatalf("the claim lapsed after %v", took)
	}
}

func TestOnlyAMajorityOfClocksMovesBoardTime(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 3)
	ctx, leader := testContext(t), c.leader()
	claim := claimNew(t, leader.client, 3600)

	leader.skew.Store(int64(24 * time.Hour))
	for range 2 { // as the leader, and then as a follower
		if stats := must(leader.client.Stats(ctx))(t); stats.LiveClaims != 1 || stats.Now > claim.Claim.ExpiresAt {
			t.Fatalf("one wrong clock moved board time to %v", stats.Now)
		}
		c.elect()
	}

	c.others(leader)[0].skew.Store(int64(2 * time.Hour))
	eventually(t, "the claim lapses with no call made", func() bool { return c.leader().Gauges().LiveClaims == 0 })
	jumped := must(leader.client.Stats(ctx))(t).Now
	if ahead := time.Until(jumped.Std()); ahead > 2*time.Hour+time.Second {
		t.Fatalf("board time is %v ahead, which only one clock has reached", ahead)
	}

	c.skewAll(0)
	c.elect()
	if now := must(leader.client.Stats(ctx))(t).Now; now <= jumped {
		t.Fatalf("board time went from %v to %v", jumped, now)
	}
}

func TestAStopRecordsTheTime(t *testing.T) {
	t.Parallel()
	var cfg Config
	stopped := time.Now()
	cfg.Dir, cfg.WallClock = t.TempDir(), func() time.Time { return stopped }
	n, client := openLone(t, cfg)
	granted := dibs.Time(claimNew(t, client, 60).Claim.Fence)
	const idle = 500 * time.Millisecond
	time.Sleep(idle)
	n.Close()

	_, client = openLone(t, cfg)
	if now := must(client.Stats(testContext(t)))(t).Now; now < granted.Add(idle) {
		t.Fatalf("only %d µs of the lease were counted", now-granted)
	}
}
