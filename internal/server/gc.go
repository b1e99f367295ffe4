package server

import (
	"context"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

// gcHeadroomBytes of garbage may gather between collections. With Go's default,
// a busy node whose board is small would collect a hundred times a second.
const gcHeadroomBytes = 128 << 20

// PaceGC keeps collections rare while the heap is small, and at Go's default
// once it is large, until ctx ends. It acts on the whole process, and does
// nothing if GOGC is set. GOMEMLIMIT still applies.
func PaceGC(ctx context.Context) {
	if os.Getenv("GOGC") != "" {
		return
	}
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	ticker := time.NewTicker(250 * time.Millisecond)
	defer ticker.Stop()
	for set := 0; ctx.Err() == nil; {
		metrics.Read(live)
		if percent := gcPercent(live[0].Value.Uint64()); percent != set {
			set = percent
			debug.SetGCPercent(percent)
		}
		select {
		case <-ticker.C:
		case <-ctx.Done():
		}
	}
}

// gcPercent moves in steps of 100, since each change stops the world. Its cap
// bounds the overshoot when the heap grows between two looks.
func gcPercent(liveBytes uint64) int {
	const maxFactor = 16
	return 100 * int(min(max(gcHeadroomBytes/max(liveBytes, 1), 1), maxFactor))
}
