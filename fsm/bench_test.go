package fsm

import (
	"bytes"
	"fmt"
	"runtime"
	"testing"
	"time"

	"github.com/dibs/dibs"
)

func keyed(i int) string { return fmt.Sprint("k", i) }

// fill adds n tasks, in plans, and returns their ids. In a spec, keyed(i) names task i.
func (d *driver) fill(n int, spec func(i int) dibs.CreateRequest) []string {
	ids := make([]string, 0, n)
	for len(ids) < n {
		plan := &dibs.PlanRequest{}
		first := len(ids)
		known := func(ref string) string {
			var i int
			if _, err := fmt.Sscanf(ref, "k%d", &i); err == nil && i < first {
				return ids[i]
			}
			return ref
		}
		for i := first; i < min(n, first+10_000); i++ {
			item := dibs.PlanTask{Ref: keyed(i), CreateRequest: spec(i)}
			item.Title, item.ParentTaskID = fmt.Sprint("Task number ", i), known(item.ParentTaskID)
			for k, ref := range item.DependsOn {
				item.DependsOn[k] = known(ref)
			}
			plan.Tasks = append(plan.Tasks, item)
		}
		reply := must[dibs.PlanReply](d, "planner", plan)
		for _, item := range plan.Tasks {
			ids = append(ids, reply.IDs[item.Ref])
		}
	}
	return ids
}

// applyAll carries out a request for each id, 256 to an entry, and fails on a refusal.
func (d *driver) applyAll(ids []string, request func(id string) dibs.Request) {
	for ; len(ids) > 0; ids = ids[min(len(ids), 256):] {
		var commands []Command
		for _, id := range ids[:min(len(ids), 256)] {
			commands = append(commands, d.mustCommand("worker", request(id)))
		}
		for _, result := range d.apply(commands...).Results {
			if result.err != nil {
				d.tb.Fatal(result.err)
			}
		}
	}
}

func plainTask(int) dibs.CreateRequest { return dibs.CreateRequest{} }

// typicalBoard has two tags on each task, a blocker on every other one, and a tenth claimed.
func typicalBoard(tb testing.TB, n int) (*driver, []string) {
	d := newDriver(tb)
	ids := d.fill(n, func(i int) dibs.CreateRequest {
		spec := dibs.CreateRequest{Tags: []string{fmt.Sprint("team", i%20), "backend"}, Priority: i % 5}
		if i%2 == 1 {
			spec.DependsOn = []string{keyed(i - 1)}
		}
		return spec
	})
	var claimed []string
	for i := 0; i < n; i += 10 {
		claimed = append(claimed, ids[i])
	}
	d.applyAll(claimed, func(id string) dibs.Request { return &dibs.ClaimRequest{TaskID: id} })
	return d, ids
}

// BenchmarkClaimRelease is what a follower spends on each command of a busy cluster.
func BenchmarkClaimRelease(b *testing.B) {
	const callers = 128
	d := newDriver(b)
	ids := d.fill(callers, plainTask)
	commands := make([]Command, callers)
	var seq uint64
	apply := func(request func(i int) dibs.Request) Applied {
		b.StopTimer()
		for i := range commands {
			seq++
			commands[i] = d.mustCommand(fmt.Sprint("worker-", i), request(i))
			commands[i].Number = dibs.CallNumber{Session: [16]byte{1}, Slot: uint32(i), Seq: seq}
		}
		entry := d.nextEntry(commands).Append(nil)
		b.StartTimer()
		applied, _ := d.Apply(d.index, d.term, entry)
		return applied
	}
	b.ReportAllocs()
	b.ResetTimer()
	for done := 0; done < b.N; done += 2 * callers {
		claims := apply(func(i int) dibs.Request { return &dibs.ClaimRequest{TaskID: ids[i], TTLSecs: 60} })
		apply(func(i int) dibs.Request {
			reply, _ := claims.Results[i].Open()
			return &dibs.ReleaseRequest{TaskID: ids[i], Token: reply.(*dibs.ClaimReply).Claim.Token}
		})
	}
}

func liveHeap() float64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}

func BenchmarkMillionTasks(b *testing.B) {
	const n = 1_000_000
	before := liveHeap()
	d, _ := typicalBoard(b, n)
	heap := liveHeap() - before
	var snapshot []byte
	b.Run("snapshot", func(b *testing.B) {
		for b.Loop() {
			snapshot = snapshotBytes(b, d.Snapshot())
		}
		b.ReportMetric(heap/n, "heap-B/task")
		b.ReportMetric(float64(len(snapshot))/n, "disk-B/task")
	})
	d = nil
	b.Run("restore", func(b *testing.B) {
		before, m := liveHeap(), New()
		for b.Loop() {
			if err := m.Restore(bytes.NewReader(snapshot)); err != nil {
				b.Fatal(err)
			}
		}
		b.ReportMetric((liveHeap()-before)/n, "heap-B/task")
		runtime.KeepAlive(m)
	})
}

func (d *driver) drain(tags ...string) (pulled int) {
	for {
		reply := must[dibs.PullReply](d, "worker", &dibs.PullRequest{Tags: tags})
		if reply.Task == nil {
			return pulled
		}
		pulled++
		must[dibs.CompleteReply](d, "worker", &dibs.CompleteRequest{TaskID: reply.Task.ID, Token: reply.Claim.Token})
	}
}

// shapes are boards on which a careless index turns quadratic. Each builds one
// of n tasks, works it off, and returns how many it got through.
var shapes = map[string]func(d *driver, n int) int{
	"chain": func(d *driver, n int) int {
		d.fill(n, func(i int) dibs.CreateRequest {
			return dibs.CreateRequest{DependsOn: []string{keyed(i - 1)}[:min(i, 1)]}
		})
		return d.drain()
	},
	"chain linked backwards": func(d *driver, n int) int {
		ids := d.fill(n, plainTask)
		for i := n - 1; i > 0; i-- {
			must[dibs.LinkReply](d, "planner", &dibs.LinkRequest{FromTaskID: ids[i-1], ToTaskID: ids[i], Type: dibs.EdgeBlocks})
		}
		return d.drain()
	},
	"nested epics": func(d *driver, n int) int {
		d.fill(n, func(i int) (spec dibs.CreateRequest) {
			if i > 0 {
				spec.ParentTaskID = keyed(i - 1)
			}
			return spec
		})
		return d.drain()
	},
	"one blocker": func(d *driver, n int) int {
		d.fill(n, func(i int) dibs.CreateRequest { return dibs.CreateRequest{DependsOn: []string{keyed(0)}[:min(i, 1)]} })
		return d.drain()
	},
	"all expire at once": func(d *driver, n int) int {
		d.applyAll(d.fill(n, plainTask), func(id string) dibs.Request { return &dibs.ClaimRequest{TaskID: id} })
		d.advance(2 * time.Hour)
		return d.drain()
	},
	"all share a path": func(d *driver, n int) int {
		d.fill(n, func(i int) dibs.CreateRequest {
			return dibs.CreateRequest{Paths: []string{fmt.Sprint("src/", i), "go.mod"}}
		})
		for pulled := 0; ; pulled++ {
			reply := must[dibs.PullReply](d, "worker", &dibs.PullRequest{})
			if reply.Task == nil || must[dibs.PullReply](d, "other", &dibs.PullRequest{}).Task != nil {
				return pulled
			}
			must[dibs.CompleteReply](d, "worker", &dibs.CompleteRequest{TaskID: reply.Task.ID, Token: reply.Claim.Token})
		}
	},
	"behind a locked folder": func(d *driver, n int) int {
		must[dibs.LockReply](d, "editor", &dibs.LockRequest{Paths: []string{"src"}})
		d.fill(n, func(i int) dibs.CreateRequest { return dibs.CreateRequest{Paths: []string{fmt.Sprint("src/", i)}} })
		d.fill(n, plainTask)
		return d.drain()
	},
	"behind unwanted tags": func(d *driver, n int) int {
		d.fill(n, func(i int) dibs.CreateRequest { return dibs.CreateRequest{Tags: []string{"gpu", "linux"}[i%2:][:1]} })
		d.fill(n, func(int) dibs.CreateRequest { return dibs.CreateRequest{Tags: []string{"gpu", "linux"}} })
		return d.drain("gpu", "linux")
	},
	"beside idle waiters": func(d *driver, n int) int {
		for i := range n / 10 {
			d.apply(d.mustCommand("idle", &dibs.PullRequest{Tags: []string{"all", keyed(i)}, WaitSecs: 3600}))
		}
		d.fill(n, func(int) dibs.CreateRequest { return dibs.CreateRequest{Tags: []string{"all"}} })
		return d.drain()
	},
	"a board for each hundred": func(d *driver, n int) (created int) {
		for i := range n {
			c, _ := d.command(dibs.Scope{Board: keyed(i % (n / 100))}, &dibs.CreateRequest{Title: "T"})
			if d.apply(c).Results[0].err == nil {
				created++
			}
		}
		return created
	},
}

func TestShapesAreWorkedOffWhole(t *testing.T) {
	for name, shape := range shapes {
		if got := shape(newDriver(t), 500); got != 500 {
			t.Errorf("%s: got through %d of 500 tasks", name, got)
		}
	}
}

// BenchmarkShapes shows a shape to be linear by the same time per task at both sizes.
func BenchmarkShapes(b *testing.B) {
	for name, shape := range shapes {
		for _, n := range []int{10_000, 100_000} {
			b.Run(fmt.Sprint(name, "/", n), func(b *testing.B) {
				for b.Loop() {
					shape(newDriver(b), n)
				}
				b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*n), "ns/task")
			})
		}
	}
}
