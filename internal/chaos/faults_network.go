package chaos

import (
	"errors"
	"time"
)

// endure keeps up a weather until it has held something up and during has
// returned. Connections that were cut then either resume or break.
func (in *injection) endure(w weather, breaking bool, during func() error) error {
	in.network.set(w)
	defer in.network.set(fair)
	if err := errors.Join(awaitTrue(in.ctx, "traffic to hold up", in.network.bit), during()); err != nil {
		return err
	}
	if breaking {
		in.network.dropSevered()
	}
	return nil
}

func (in *injection) lasting(low, high time.Duration) func() error {
	return func() error {
		in.linger(low, high)
		return nil
	}
}

func isolating(n *node) weather { return severing(func(f flow) bool { return f.crosses(n.ID) }) }

// partition cuts one node off from the others, who must go on. Clients reach all three.
func partition(in *injection) error {
	in.note("%s", in.roleOf(in.victim))
	return in.endure(isolating(in.victim), in.coin(), func() error { return in.awaitWrites(outageWrites) })
}

func (in *injection) roleOf(n *node) string {
	if n == in.leader {
		return "leader"
	}
	return "follower"
}

// oneWayPartition stops one direction of a node's bytes, or of its connections.
func oneWayPartition(in *injection) error {
	name := in.victim.ID
	kind := pick(in.dice, []struct {
		name  string
		match func(flow) bool
	}{
		{"mute", func(f flow) bool { from, _ := f.ends(); return from == name }},
		{"deaf", func(f flow) bool { _, to := f.ends(); return to == name }},
		{"cannot call", func(f flow) bool { return f.dialer == name }},
		{"cannot be called", func(f flow) bool { return f.target == name }},
	})
	in.note("%s %s", in.roleOf(in.victim), kind.name)
	cut := severing(func(f flow) bool { return f.crosses(name) && kind.match(f) })
	return in.endure(cut, in.coin(), func() error { return in.awaitWrites(outageWrites) })
}

// flappingPartition moves a cut about, at around the election timeout.
func flappingPartition(in *injection) error {
	for range 4 {
		cut := isolating(pick(in.dice, []*node{in.leader, pick(in.dice, in.nodes)}))
		if err := in.endure(cut, in.coin(), in.lasting(50*time.Millisecond, 300*time.Millisecond)); err != nil {
			return err
		}
		in.linger(0, 100*time.Millisecond)
	}
	return nil
}

// slowLinks delays all traffic between nodes, and one node's much more.
func slowLinks(in *injection) error {
	slow, slower := between(in.dice, time.Millisecond, 20*time.Millisecond), between(in.dice, 20*time.Millisecond, 120*time.Millisecond)
	in.note("%v, %s %v", slow.Round(time.Millisecond), in.roleOf(in.victim), slower.Round(time.Millisecond))
	return in.endure(func(f flow) time.Duration {
		switch {
		case f.crosses(in.victim.ID):
			return slower
		case f.dialer != "":
			return slow
		}
		return 0
	}, false, in.lasting(600*time.Millisecond, time.Second))
}

// loseReplies lets clients' calls take effect and breaks the connections before they hear of it.
func loseReplies(in *injection) error {
	return in.loseRepeatedly(func(f flow) bool { return f.reply && f.dialer == "" })
}

// loseForwardedReplies does the same to the calls that followers pass to the leader.
func loseForwardedReplies(in *injection) error {
	return in.loseRepeatedly(func(f flow) bool { return f.reply && f.dialer != "" && f.target == in.leader.ID })
}

func (in *injection) loseRepeatedly(match func(flow) bool) error {
	for range 3 {
		if err := in.endure(severing(match), true, in.lasting(30*time.Millisecond, 80*time.Millisecond)); err != nil {
			return err
		}
		in.linger(50*time.Millisecond, 100*time.Millisecond)
	}
	return nil
}
