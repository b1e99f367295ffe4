//go:build unix

package localcluster

import (
	"context"
	"testing"
	"time"
)

func TestANodeThroughEverySignal(t *testing.T) {
	binary := must(Build(t.Context(), t.TempDir()))
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	cluster := must(Start(ctx, Options{Binary: binary}))
	defer cluster.Close()
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	replaced := func(old *Node) *Node {
		t.Helper()
		leader := must(cluster.Leader(ctx))
		if leader == old {
			t.Fatalf("%s still leads", old.ID)
		}
		return leader
	}

	first := must(cluster.Leader(ctx))
	clusterID := must(first.Status(ctx)).ClusterID
	if first.Start() == nil {
		t.Error("a running node was started again")
	}
	check(first.Pause())
	replaced(first)
	check(first.Resume())
	check(cluster.WaitReady(ctx))

	second := must(cluster.Leader(ctx))
	second.Kill()
	third := replaced(second)
	check(second.Restart(ctx))
	check(third.Terminate(ctx))
	if third.Running() {
		t.Error("a terminated node runs")
	}

	joiner := must(cluster.Add(replaced(third)))
	check(third.Restart(ctx))
	check(joiner.Restart(ctx))
	if got := must(joiner.Status(ctx)).ClusterID; got != clusterID {
		t.Errorf("the new node is in cluster %q, not %q", got, clusterID)
	}
}
