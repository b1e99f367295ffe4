package node

import (
	"testing"
	"time"
)

// waitsIn counts the entries out of n that wait, when each answers some callers
// while others queue, and a wait ends with the length that arrive gives.
func waitsIn(g *gatherer, n, answered, queued int, arrive func(expected int) int) (waits int) {
	for range n {
		if g.committed(answered, queued, time.Millisecond); g.expected > 0 {
			waits++
			g.gathered(arrive(g.expected))
		}
	}
	return waits
}

func everyone(expected int) int { return expected }

func TestGatheringLastsOnlyWhileItHelps(t *testing.T) {
	const entries = 10_000
	for _, load := range []struct {
		name             string
		answered, queued int
		arrive           func(int) int
		fewest, most     int
	}{
		{"callers that come straight back", 64, 0, everyone, entries, entries},
		{"a lone caller", 1, 0, everyone, 0, 0},
		{"callers that do not come back", 8, 0, func(int) int { return 1 }, 1, entries / 100},
		{"a steady flow of other callers", 8, 8, everyone, 1, entries / 100},
	} {
		if waits := waitsIn(new(gatherer), entries, load.answered, load.queued, load.arrive); waits < load.fewest || waits > load.most {
			t.Errorf("%s: %d of %d entries waited", load.name, waits, entries)
		}
	}
}

func TestGatheringResumesWhenTheLoadChanges(t *testing.T) {
	g := new(gatherer)
	waitsIn(g, 10_000, 8, 8, everyone)
	waitsIn(g, 2*longestAbstention+10, 64, 0, everyone)
	if waits := waitsIn(g, 100, 64, 0, everyone); waits != 100 {
		t.Errorf("%d of 100 entries waited", waits)
	}
}
