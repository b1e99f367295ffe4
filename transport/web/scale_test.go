package web_test

import (
	"strconv"
	"testing"

	"github.com/dibs/dibs"
)

// The page is quick on a large board because it reads little of it, so this counts bytes and not time.
func TestALargeBoardCostsSmallReplies(t *testing.T) {
	t.Parallel()
	const plans, tasksEach, mostBytes = 10, 10_000, 64 << 10
	p, s := newTab(t), newSite(t)
	hub := s.add(dibs.CreateRequest{Title: "Hub"})
	for range plans {
		s.addMany(tasksEach, func(i int, task *dibs.PlanTask) {
			if i%2 == 0 {
				task.DependsOn = []string{hub}
			}
		})
	}
	s.claim("worker-1", hub)

	p.beforeLoad("performance.setResourceTimingBufferSize(1e5)")
	p.open(s.URL)
	p.counts(column("ready")+" .card", 25)
	p.counts(column("blocked")+" .card", 25)
	p.press("2")
	p.sees("[data-label=Agent]", "worker-1")
	p.press("3")
	p.sees(".empty", "open tasks are too many")
	p.eval("location.hash = 'task=" + hub + "'")
	p.sees("#detail-title", "Hub")
	p.sees("#detail .node")
	p.eval("location.hash = 'q=job+9999'")
	p.counts(".card", plans)

	largest := p.eval(`Math.max(...performance.getEntriesByType("resource").filter((r) => r.name.includes("/v1/")).map((r) => r.decodedBodySize))`)
	if size, err := strconv.Atoi(largest); err != nil || size == 0 || size > mostBytes {
		t.Errorf("the largest reply had %s bytes", largest)
	}
}
