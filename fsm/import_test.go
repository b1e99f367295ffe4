package fsm

import (
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"

	"github.com/dibs/dibs"
)

func blocking(from, to int) dibs.Edge {
	return dibs.Edge{FromTaskID: keyed(from), ToTaskID: keyed(to), Type: dibs.EdgeBlocks}
}

func importOf(tasks int) *dibs.ImportRequest {
	req := new(dibs.ImportRequest)
	for i := range tasks {
		req.Tasks = append(req.Tasks, dibs.Detail{Task: dibs.Task{Key: keyed(i), Title: "T"}})
	}
	return req
}

// ladder is two chains with rungs between them. Each rung has many ancestors
// and many descendants, so a search from it is long.
func ladder(length int) *dibs.ImportRequest {
	req := importOf(2 * length)
	for i := range 2 * length {
		if i%length > 0 {
			req.Edges = append(req.Edges, blocking(i-1, i))
		}
	}
	for i := range length {
		req.Edges = append(req.Edges, blocking(i, 2*length-1-i))
	}
	return req
}

// allocatedBy stands in for the time that work takes.
func allocatedBy(work func()) int {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	work()
	runtime.ReadMemStats(&after)
	return int(after.TotalAlloc - before.TotalAlloc)
}

func TestImportDoesNotSearchForACycleFromEveryEdge(t *testing.T) {
	const length = 3000
	for name, ring := range map[string]dibs.Edge{
		"below the rungs": blocking(2*length-1, 2*length-3),
		"above the rungs": blocking(2, 0),
		"around them all": blocking(2*length-1, 0),
	} {
		req := ladder(length)
		req.Edges = append(req.Edges, ring)
		var reply *dibs.ImportReply
		if perEdge := allocatedBy(func() { reply = must[dibs.ImportReply](newDriver(t), "a", req) }) / len(req.Edges); perEdge > 8<<10 {
			t.Errorf("with a ring %s, each edge took %d bytes", name, perEdge)
		}
		if len(reply.Dropped) != 1 || reply.Dropped[0].Code != dibs.ErrCycle || reply.Dropped[0].Edge != ring {
			t.Errorf("with a ring %s, %d edges were dropped", name, len(reply.Dropped))
		}
	}
}

func TestImportStopsSearchingAmongTooManyCycles(t *testing.T) {
	const length = 2000
	req := importOf(length + 1)
	for i := range length - 1 {
		req.Edges = append(req.Edges, blocking(i, i+1))
	}
	req.Edges = append(req.Edges, slices.Repeat([]dibs.Edge{blocking(length-1, 0)}, length)...)
	req.Edges = append(req.Edges, blocking(length, 0))
	reply := must[dibs.ImportReply](newDriver(t), "a", req)
	if reply.Edges.Added != length || len(reply.Dropped) != length {
		t.Fatalf("%d edges were added and %d dropped", reply.Edges.Added, len(reply.Dropped))
	}
	if first, last := reply.Dropped[0], reply.Dropped[length-1]; first.Code != dibs.ErrCycle || last.Code != dibs.ErrTooLarge {
		t.Errorf("the first was dropped as %s and the last as %s", first.Code, last.Code)
	}
}

func TestImportKeepsTheEdgesThatLinkingEachWould(t *testing.T) {
	const tasks = 60
	for seed := range uint64(40) {
		random := rand.New(rand.NewPCG(seed, 0))
		imported, linked := newDriver(t), newDriver(t)
		must[dibs.ImportReply](imported, "a", importOf(tasks))
		must[dibs.ImportReply](linked, "a", importOf(tasks))
		for range 3 {
			var edges, want, got []dibs.Edge
			for range tasks {
				edge := blocking(random.IntN(tasks), random.IntN(tasks))
				if random.IntN(4) == 0 {
					edge.Type = dibs.EdgeParentChild
				}
				link := linked.mustCommand("a", &dibs.LinkRequest{FromTaskID: edge.FromTaskID, ToTaskID: edge.ToTaskID, Type: edge.Type})
				if edges = append(edges, edge); linked.apply(link).Results[0].err != nil {
					want = append(want, edge)
				}
			}
			for _, dropped := range must[dibs.ImportReply](imported, "a", &dibs.ImportRequest{Edges: edges}).Dropped {
				got = append(got, dropped.Edge)
			}
			if !slices.Equal(got, want) {
				t.Fatalf("seed %d:\n got %v\nwant %v", seed, got, want)
			}
		}
	}
}
