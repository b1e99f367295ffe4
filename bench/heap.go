package bench

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/dibs/dibs/internal/localcluster"
)

// profilingFlags let liveHeap ask a node to collect its garbage.
var profilingFlags = []string{"--pprof"}

const heapMetric = "go_memstats_heap_alloc_bytes"

// liveHeap returns the bytes that a node's heap holds after a collection.
func liveHeap(ctx context.Context, n *localcluster.Node) (float64, error) {
	if err := awaitNoSnapshot(ctx, n); err != nil {
		return 0, err
	}
	for range 2 { // a pool's buffers outlive one collection
		if _, err := n.Get(ctx, "/debug/pprof/heap?gc=1"); err != nil {
			return 0, err
		}
	}
	metrics, err := n.Get(ctx, "/metrics")
	if err != nil {
		return 0, err
	}
	for line := range strings.Lines(string(metrics)) {
		if value, found := strings.CutPrefix(line, heapMetric+" "); found {
			return strconv.ParseFloat(strings.TrimSpace(value), 64)
		}
	}
	return 0, fmt.Errorf("/metrics lacks %s", heapMetric)
}
