package chaos

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/dibs/dibs/internal/chaos/probe"
)

// slowSync makes it likely that a power cut finds writes on their way to the disk.
const slowSync = 60 * time.Millisecond

func orderAll(nodes []*node, change func(*probe.Orders)) (err error) {
	for _, n := range nodes {
		err = errors.Join(err, n.order(change))
	}
	return err
}

// cutPower kills nodes and takes from their disks what they had not synced.
func (in *injection) cutPower(nodes ...*node) error {
	err := orderAll(nodes, func(o *probe.Orders) { o.SyncDelay = slowSync })
	in.linger(2*slowSync, 5*slowSync)
	killAll(nodes...)
	for _, n := range nodes {
		err = errors.Join(err, n.order(func(o *probe.Orders) { o.SyncDelay = 0 }), in.loseCache(n))
	}
	return errors.Join(err, startAll(nodes...))
}

func (in *injection) loseCache(n *node) error {
	cut := probe.Cut{Names: in.coin()}
	if in.coin() {
		cut.Tear = in.dice
	}
	changed, err := n.probe.CutPower(n.DataDir, cut)
	in.note("%s: %d files rolled back", n.ID, changed)
	return err
}

// diskFull needs the node to stop and say why, and the others to go on.
func diskFull(in *injection) error {
	n := in.victim
	in.note("%s", in.roleOf(n))
	if err := n.order(func(o *probe.Orders) { o.DiskFull = true }); err != nil {
		return err
	}
	if err := in.expectRefusal(n, syscall.ENOSPC.Error()); err != nil {
		return err
	}
	// What a failed sync was to cover may be gone.
	return errors.Join(in.awaitWrites(outageWrites), in.loseCache(n), n.order(func(o *probe.Orders) { o.DiskFull = false }), n.Start())
}

// crashIn makes one of the nodes crash in a phase that has about that many disk
// operations, and that provoke brings on. As a rule the node loses power too.
func (in *injection) crashIn(phase probe.Phase, operations int, nodes []*node, provoke func() error) error {
	order := probe.Crash{Phase: phase, Step: in.dice.IntN(operations + 1), Ticket: filepath.Join(in.processes.Dir(), "ticket")}
	in.note("%s step %d", phase, order.Step)
	before := map[*node]int{}
	for _, n := range nodes {
		before[n] = n.probe.Count(probe.TraceCrash)
	}
	err := errors.Join(
		orderAll(in.nodes, func(o *probe.Orders) { o.Crash = probe.Crash{} }),
		os.WriteFile(order.Ticket, nil, 0o600),
		orderAll(nodes, func(o *probe.Orders) { o.Crash = order }),
		provoke(),
	)
	if err != nil {
		return err
	}
	var crashed int
	err = awaitTrue(in.ctx, "the crash", func() bool {
		crashed = slices.IndexFunc(nodes, func(n *node) bool { return n.probe.Count(probe.TraceCrash) > before[n] && !n.Running() })
		return crashed >= 0
	})
	if err != nil {
		return err
	}
	if in.dice.IntN(4) > 0 {
		err = in.loseCache(nodes[crashed])
	}
	in.linger(0, 400*time.Millisecond) // sometimes long enough for another to lead
	return errors.Join(err, nodes[crashed].Start())
}

func crashInCompaction(in *injection) error {
	in.note("%s", in.roleOf(in.victim))
	return in.crashIn(probe.Compaction, 16, []*node{in.victim}, func() error { return nil })
}

// crashInInstall keeps a node away until the others no longer have the log that it lacks.
func crashInInstall(in *injection) error {
	n := in.victim
	in.note("%s", in.roleOf(n))
	n.Kill()
	last := lastLogIndex(n)
	err := awaitTrue(in.ctx, "the others to compact their logs", func() bool {
		return !slices.ContainsFunc(in.nodes, func(other *node) bool { return other != n && firstLogIndex(other) <= last+1 })
	})
	if err != nil {
		return err
	}
	return in.crashIn(probe.Install, 10, []*node{n}, n.Start)
}

// crashInMembership crashes whichever node leads while a wiped one takes its old place.
func crashInMembership(in *injection) error {
	n := in.follower
	others := slices.DeleteFunc(slices.Clone(in.nodes), func(other *node) bool { return other == n })
	n.Kill()
	phase := pick(in.dice, []probe.Phase{probe.Removal, probe.Addition, probe.Promotion})
	return in.crashIn(phase, 2, others, func() error { return errors.Join(n.wipe(), n.Start()) })
}

func crashInJoining(in *injection) error {
	n := in.victim
	in.note("%s", in.roleOf(n))
	n.Kill()
	return in.crashIn(probe.Joining, 6, []*node{n}, func() error { return errors.Join(n.wipe(), n.Start()) })
}
