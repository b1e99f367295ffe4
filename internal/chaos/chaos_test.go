package chaos

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"go.uber.org/goleak"
	"golang.org/x/sync/errgroup"
)

var (
	seedCount  = flag.Int("seeds", seedsPerRound, "how many seeds to run")
	firstSeed  = flag.Uint64("first-seed", 1, "the seed to begin with")
	atOnce     = flag.Int("at-once", 5, "how many clusters run at a time")
	onlyFaults = flag.String("faults", "", "inject these faults, separated by commas, in place of each seed's own")
	plantBugs  = flag.Bool("bugs", false, "run TestPlantedBugsAreCaught")
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func buildWith(t *testing.T, patches ...patch) string {
	t.Helper()
	o, err := newOverlay(t.Context(), slices.Concat(instruments, patches))
	if err != nil {
		t.Fatal(err)
	}
	binary, err := o.build(t.Context(), t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	return binary
}

// newRun makes a directory that is kept if the test fails.
func newRun(t *testing.T, binary string, seed uint64, faults []string) *run {
	t.Helper()
	dir, err := os.MkdirTemp("", fmt.Sprintf("dibs-chaos-%d-", seed))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("the nodes' logs and data, and the history, are in %s", dir)
		} else if err := os.RemoveAll(dir); err != nil {
			t.Error(err)
		}
	})
	return &run{binary: binary, dir: dir, seed: seed, faults: faults}
}

func TestPromisesHoldUnderFaults(t *testing.T) {
	if testing.Short() {
		t.Skip("it runs real clusters")
	}
	binary := buildWith(t)
	var (
		runs   errgroup.Group
		mu     sync.Mutex
		passed int
		fired  = map[string]int{}
	)
	runs.SetLimit(max(1, *atOnce))
	for i := range uint64(*seedCount) {
		seed := *firstSeed + i
		names, rerun := faultsOf(seed), fmt.Sprintf("make chaos SEED=%d SEEDS=1", seed)
		if *onlyFaults != "" {
			names, rerun = strings.Split(*onlyFaults, ","), rerun+" FAULTS="+*onlyFaults
		}
		runs.Go(func() error {
			t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
				r := newRun(t, binary, seed, names)
				err := r.execute(t.Context())
				t.Log(r.summary())
				if err != nil {
					t.Fatalf("%v\nrerun with: %s", err, rerun)
				}
				mu.Lock()
				defer mu.Unlock()
				passed++
				for _, f := range r.fired {
					fired[f.name]++
				}
			})
			return nil
		})
	}
	_ = runs.Wait() // subtests report for themselves
	t.Logf("%d of %d seeds passed, in which these faults fired: %v", passed, *seedCount, fired)
	if passed == 0 {
		t.Error("no seed passed")
	}
}

func TestPlantedBugsAreCaught(t *testing.T) {
	if !*plantBugs {
		t.Skip("it builds dibs once for each bug; run make chaos-bugs")
	}
	const tries = 12
	for _, b := range bugs {
		t.Run(b.name, func(t *testing.T) {
			t.Parallel()
			binary := buildWith(t, b.patches...)
			for seed := *firstSeed; seed < *firstSeed+tries; seed++ {
				err := newRun(t, binary, seed, b.faults).execute(t.Context())
				if slices.ContainsFunc(b.breaks, func(broken error) bool { return errors.Is(err, broken) }) {
					t.Logf("caught by seed %d: %.1500v", seed, err)
					return
				}
				t.Logf("seed %d did not show it: %.700v", seed, err)
			}
			t.Errorf("%d seeds did not show that %v", tries, b.breaks)
		})
	}
}

func TestEveryPatchStillFits(t *testing.T) {
	patches := slices.Clone(instruments)
	if _, err := newOverlay(t.Context(), patches); err != nil {
		t.Fatal(err)
	}
	for _, b := range bugs {
		own := slices.DeleteFunc(slices.Clone(patches), func(p patch) bool { return p.library != "" })
		if _, err := newOverlay(t.Context(), append(own, b.patches...)); err != nil {
			t.Errorf("bug %s: %v", b.name, err)
		}
		for _, name := range b.faults {
			if _, err := faultNamed(name); err != nil {
				t.Errorf("bug %s: %v", b.name, err)
			}
		}
	}
}

func TestPatchThatFitsNothingIsAnError(t *testing.T) {
	_, err := newOverlay(t.Context(), []patch{{files: "fsm/*.go", find: "no such text"}})
	if err == nil || !strings.Contains(err.Error(), "no such text in fsm/*.go") {
		t.Fatalf("got %v", err)
	}
}

func TestEachRoundOfSeedsHasEveryFault(t *testing.T) {
	for round := range 3 {
		dealt := map[string]bool{}
		for hand := range seedsPerRound {
			for _, name := range faultsOf(uint64(1 + round*seedsPerRound + hand)) {
				dealt[name] = true
			}
		}
		if len(dealt) != len(faults) {
			t.Errorf("round %d has %d of the %d faults", round, len(dealt), len(faults))
		}
	}
}
