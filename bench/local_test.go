//go:build unix

package bench

import (
	"errors"
	"os"
	"testing"
	"time"

	"github.com/dibs/dibs/internal/localcluster"
)

// TestOnRealProcesses shows that each instrument works. Its figures mean nothing.
func TestOnRealProcesses(t *testing.T) {
	binary, err := localcluster.Build(t.Context(), t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	dir := t.TempDir()
	local, err := StartLocal(t.Context(), binary, dir)
	if err != nil {
		t.Fatal(err)
	}
	defer local.Close()

	for _, c := range Cases(Workloads, Interfaces, 2*HotTasks) {
		t.Run(string(c.Workload)+" through "+string(c.Interface), func(t *testing.T) {
			row := patiently(t, func(d time.Duration) (Row, error) { return local.Run(t.Context(), c, d/4, d) })
			if row.P50 <= 0 || row.P50 > row.Max || c.Workload == Get && row.MostGrants > 0 {
				t.Errorf("got %+v", row)
			}
		})
	}
	t.Run("survey", func(t *testing.T) {
		for through, operations := range map[Interface]int{Embedded: 15, Stream: 15, HTTP: 15, MCP: 15, Lithos: 11, Tirith: 8, Loop: 8, CLI: 12} {
			timed, err := local.Survey(t.Context(), through, 1)
			if err != nil || len(timed) != operations*len(inputSizes) {
				t.Errorf("%s: got %d timings, %v", through, len(timed), err)
			}
		}
	})
	t.Run("polls", func(t *testing.T) {
		polls := patiently(t, func(d time.Duration) ([]Poll, error) {
			return local.Polls(t.Context(), MinTasks, Load{Clients: 1, Duration: d})
		})
		if len(polls) != 7 {
			t.Errorf("got %+v", polls)
		}
	})
	t.Run("a failover counts as an election", func(t *testing.T) {
		conn, err := local.Open(t.Context(), Stream)
		if err != nil {
			t.Fatal(err)
		}
		defer conn.Close()
		var failover Failover
		elections, err := countElections(t.Context(), conn.Client, func() (err error) {
			failover, err = local.Failover(t.Context(), 1)
			return err
		})
		if err != nil || elections == 0 || failover.Median <= 0 {
			t.Errorf("got %+v, %d elections, %v", failover, elections, err)
		}
	})
	if err := local.Close(); err != nil {
		t.Error(err)
	}

	t.Run("scale", func(t *testing.T) {
		r := patiently(t, func(d time.Duration) (ScaleResult, error) {
			return Scale{Binary: binary, Dir: dir, Tasks: MinTasks, Load: Load{Clients: 16, Duration: 4 * d}}.Run(t.Context())
		})
		if r.Snapshotting.Written == 0 || r.HeapBytesPerTask <= 0 || r.CatchUp <= 0 {
			t.Errorf("got %+v", r)
		}
	})
	if left, err := os.ReadDir(dir); err != nil || len(left) > 0 {
		t.Errorf("left behind %v, %v", left, err)
	}
}

// patiently lengthens a run until a busy machine answers a call within it.
func patiently[T any](t *testing.T, run func(time.Duration) (T, error)) T {
	t.Helper()
	for d := 60 * time.Millisecond; ; d *= 4 {
		result, err := run(d)
		if err == nil {
			return result
		}
		if !errors.Is(err, errTooShort) || d > 10*time.Second {
			t.Fatal(err)
		}
	}
}
