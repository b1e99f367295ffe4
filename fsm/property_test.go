package fsm

import (
	"bytes"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
)

var (
	firstSeed = flag.Uint64("seed", 1, "the first seed of the property test")
	seeds     = flag.Uint64("seeds", 24, "how many seeds the property test runs")
)

// TestReplicasAgree feeds the same commands to three FSMs: one gets whole
// entries and runs actors in parallel, one gets a command at a time, and one is
// rebuilt now and then from a snapshot, written late, plus the entries since.
func TestReplicasAgree(t *testing.T) {
	for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) { runReplicas(t, seed) })
	}
}

type logged struct {
	index, term uint64
	entry       *Entry
	outcome     []string
}

func runReplicas(t *testing.T, seed uint64) {
	batched, single := newDriver(t), New()
	batched.post.ActorsPerGoroutine = 1
	g := &generator{Rand: rand.New(rand.NewPCG(seed, 0)), driver: batched, calm: seed%3 == 0, turns: seed%2 == 0}
	snapshot, since := batched.Snapshot(), []logged(nil)
	for range 150 {
		g.step()
		commands := make([]Command, g.IntN(24))
		for i := range commands {
			commands[i] = g.command()
		}
		entry := batched.nextEntry(commands)
		applied := mustApply(t, batched.FSM, batched.index, batched.term, entry)
		record := logged{batched.index, batched.term, entry, outcome(t, applied)}
		for _, result := range applied.Results {
			g.learn(result)
		}
		for _, delivery := range applied.Deliveries {
			g.learn(delivery.Result)
		}

		record.compare(t, "one at a time", applyOneByOne(t, single, record))
		checkInvariants(t, single) // this warms its caches, which the others' then differ from

		if since = append(since, record); g.IntN(10) == 0 {
			rebuilt := restored(t, snapshotBytes(t, snapshot))
			for _, r := range since {
				r.compare(t, "after a snapshot", mustApply(t, rebuilt, r.index, r.term, r.entry))
			}
			checkInvariants(t, rebuilt)
			snapshot, since = batched.Snapshot(), nil
			want := snapshotBytes(t, batched.Snapshot())
			if !bytes.Equal(want, snapshotBytes(t, rebuilt.Snapshot())) || !bytes.Equal(want, snapshotBytes(t, single.Snapshot())) {
				t.Fatalf("the replicas differ at index %d; rerun with -seed=%d -seeds=1", batched.index, seed)
			}
		}
	}
}

func applyOneByOne(t *testing.T, m *FSM, r logged) (all Applied) {
	part := *r.entry
	for i := 0; i == 0 || i < len(r.entry.Commands); i++ {
		part.Commands = r.entry.Commands[i:min(i+1, len(r.entry.Commands))]
		applied := mustApply(t, m, r.index, r.term, &part)
		all.Results, all.Deliveries = append(all.Results, applied.Results...), append(all.Deliveries, applied.Deliveries...)
	}
	return all
}

func outcome(t *testing.T, applied Applied) (lines []string) {
	for _, result := range applied.Results {
		lines = append(lines, spell(t, result))
	}
	for _, delivery := range applied.Deliveries {
		lines = append(lines, fmt.Sprint(delivery.Ticket, " ", spell(t, delivery.Result)))
	}
	return lines
}

func (r logged) compare(t *testing.T, how string, applied Applied) {
	t.Helper()
	got := outcome(t, applied)
	if slices.Equal(got, r.outcome) {
		return
	}
	for i := range min(len(got), len(r.outcome)) {
		if got[i] != r.outcome[i] {
			t.Fatalf("entry %d, answer %d, %s:\n got %s\nwant %s", r.index, i, how, got[i], r.outcome[i])
		}
	}
	t.Fatalf("entry %d, %s: %d answers, want %d", r.index, how, len(got), len(r.outcome))
}
