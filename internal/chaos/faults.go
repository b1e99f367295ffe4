package chaos

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/internal/chaos/probe"
)

// fault does its harm, and returns once it has undone what the cluster cannot
// undo for itself. It fails if the harm could not be done.
type fault struct {
	name   string
	inject func(*injection) error
}

var faults = []fault{
	{"kill-leader", func(in *injection) error { return in.kill(in.leader) }},
	{"kill-follower", func(in *injection) error { return in.kill(in.follower) }},
	{"kill-all", func(in *injection) error { return in.kill(in.nodes...) }},
	{"pause-leader", pauseLeader},
	{"wipe-leader", wipeLeader},
	{"rolling-restart", rollingRestart},
	{"transfer-leadership", transferLeadership},

	{"partition", partition},
	{"one-way-partition", oneWayPartition},
	{"flapping-partition", flappingPartition},
	{"slow-links", slowLinks},
	{"lose-replies", loseReplies},
	{"lose-forwarded-replies", loseForwardedReplies},

	{"clock-ahead", func(in *injection) error { return in.setClock(in.anyOffset()) }},
	{"clock-behind", func(in *injection) error { return in.setClock(-in.anyOffset()) }},
	{"clock-jumps", clockJumps},

	{"power-cut-all", func(in *injection) error { return in.cutPower(in.nodes...) }},
	{"power-cut-two", func(in *injection) error { return in.cutPower(in.leader, in.follower) }},
	{"disk-full", diskFull},
	{"torn-log", tornLog},
	{"flipped-log", func(in *injection) error { return in.damage(flipLog) }},
	{"torn-snapshot", func(in *injection) error { return in.damage(tearSnapshot) }},
	{"flipped-snapshot", func(in *injection) error { return in.damage(flipSnapshot) }},

	{"crash-in-install", crashInInstall},
	{"crash-in-compaction", crashInCompaction},
	{"crash-in-membership", crashInMembership},
	{"crash-in-joining", crashInJoining},
}

const faultsPerRun = 3

// seedsPerRound consecutive seeds, from 1 on, have every fault between them.
var seedsPerRound = (len(faults) + faultsPerRun - 1) / faultsPerRun

// faultsOf deals a seed its faults from a deck that is shuffled for each round.
func faultsOf(seed uint64) (names []string) {
	round, hand := (seed-1)/uint64(seedsPerRound), int((seed-1)%uint64(seedsPerRound))
	deck := rand.New(rand.NewPCG(round, 0)).Perm(len(faults))
	for i := range faultsPerRun {
		names = append(names, faults[deck[(hand*faultsPerRun+i)%len(deck)]].name)
	}
	return names
}

func faultNamed(name string) (fault, error) {
	i := slices.IndexFunc(faults, func(f fault) bool { return f.name == name })
	if i < 0 {
		return fault{}, fmt.Errorf("no fault is named %q", name)
	}
	return faults[i], nil
}

// injection is one fault at work on a cluster that was healthy when it began.
type injection struct {
	*cluster
	ctx     context.Context
	dice    *rand.Rand
	history *history

	leader, follower *node
	victim           *node // one of those two

	notes []string // what came of it, for the summary
}

func (in *injection) note(format string, args ...any) {
	in.notes = append(in.notes, fmt.Sprintf(format, args...))
}

func (in *injection) coin() bool { return in.dice.IntN(2) == 0 }

func (in *injection) linger(low, high time.Duration) { sleep(in.ctx, between(in.dice, low, high)) }

// awaitWrites waits until clients have got some more writes acknowledged.
func (in *injection) awaitWrites(more int) error {
	goal := in.history.acknowledged() + more
	return awaitTrue(in.ctx, "writes to be acknowledged", func() bool { return in.history.acknowledged() >= goal })
}

// outageWrites is more than can be in flight, so some began during the outage.
const outageWrites = 12

// kill needs a majority that survives to go on without the dead.
func (in *injection) kill(nodes ...*node) error {
	killAll(nodes...)
	if len(nodes) == 1 {
		return errors.Join(in.awaitWrites(outageWrites), startAll(nodes...))
	}
	in.linger(0, 300*time.Millisecond)
	return startAll(nodes...)
}

// pauseLeader wakes a leader that has been replaced and does not know it.
func pauseLeader(in *injection) error {
	return errors.Join(in.leader.Pause(), in.awaitWrites(outageWrites), in.leader.Resume())
}

// wipeLeader starts the node again at once, with its old flags and an empty disk.
func wipeLeader(in *injection) error {
	in.leader.Kill()
	return errors.Join(in.leader.wipe(), in.leader.Start())
}

func rollingRestart(in *injection) error {
	ctx, cancel := context.WithTimeout(in.ctx, 2*patience)
	defer cancel()
	for _, n := range in.nodes {
		if err := errors.Join(n.Terminate(ctx), n.Start(), in.awaitHealth(ctx)); err != nil {
			return err
		}
	}
	return nil
}

func transferLeadership(in *injection) error {
	client := newHTTPClient(in.follower.Addr)
	defer client.Close()
	for _, to := range []*node{in.follower, in.leader} {
		err := await(in.ctx, "the transfer to "+to.ID, func() error {
			_, err := client.Do(in.ctx, &dibs.TransferRequest{ID: to.ID})
			return err
		})
		if err = errors.Join(err, in.awaitWrites(outageWrites)); err != nil {
			return err
		}
	}
	return nil
}

func (in *injection) anyOffset() time.Duration {
	return pick(in.dice, []time.Duration{700 * time.Millisecond, 5 * time.Second, time.Hour, 400 * 24 * time.Hour})
}

// setClock sets a wall clock wrong, and leaves it so through the faults that
// follow. dibs tolerates one wrong clock of three, so a run keeps to the node
// that led at its first such fault.
func (in *injection) setClock(offset time.Duration) error {
	in.wrongClock = cmp.Or(in.wrongClock, in.leader)
	n := in.wrongClock
	in.note("%s by %v", n.ID, offset)
	moves := n.probe.Count(probe.TraceClock)
	if n.orders.ClockOffset != offset {
		moves++
	}
	return cmp.Or(
		n.order(func(o *probe.Orders) { o.ClockOffset = offset }),
		awaitTrue(in.ctx, "the clock to move", func() bool { return n.probe.Count(probe.TraceClock) >= moves }),
		in.awaitWrites(outageWrites),
	)
}

func clockJumps(in *injection) error {
	for _, sign := range []time.Duration{1, -1, 1, 0} {
		if err := in.setClock(sign * in.anyOffset()); err != nil {
			return err
		}
	}
	return nil
}
