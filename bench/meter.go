package bench

import (
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/HdrHistogram/hdrhistogram-go"
	"github.com/dustin/go-humanize"
)

// Millis is a time in milliseconds.
type Millis float64

// MillisOf converts d.
func MillisOf(d time.Duration) Millis { return Millis(d.Microseconds()) / 1e3 }

// String keeps about three digits, and leaves the unit out.
func (m Millis) String() string {
	decimals := 3
	for limit := Millis(1); m >= limit && decimals > 0; limit *= 10 {
		decimals--
	}
	return strconv.FormatFloat(float64(m), 'f', decimals, 64)
}

// FormatCount rounds n and groups its digits, as in 12,345.
func FormatCount(n float64) string { return humanize.Comma(int64(math.Round(n))) }

// Latency is how long calls took. The percentiles are exact to 1%.
type Latency struct {
	P50  Millis `json:"p50_ms"`
	P99  Millis `json:"p99_ms"`
	P999 Millis `json:"p999_ms"`
	Max  Millis `json:"max_ms"` // the longest wait, even one that outlasted the run
}

// Result is what one run measured. An op is one answered call, be it a refusal.
type Result struct {
	Clients      int     `json:"clients"`
	Seconds      float64 `json:"seconds"`
	Ops          int64   `json:"ops"`
	OpsPerSec    float64 `json:"ops_per_sec"`
	GrantsPerSec float64 `json:"grants_per_sec"`
	FewestGrants int64   `json:"fewest_grants"` // of any one client
	MostGrants   int64   `json:"most_grants"`
	Latency
}

// timings collects the durations of one kind of call.
type timings struct {
	micros  *hdrhistogram.Histogram
	recent  []time.Duration // not in micros yet, where each would cost a cache miss
	longest time.Duration
}

func newTimings() *timings {
	// Two digits keep a histogram near 27 KB, so a thousand clients can each have one.
	return &timings{micros: hdrhistogram.New(1, time.Hour.Microseconds(), 2)}
}

func (t *timings) add(took time.Duration) {
	t.longest = max(t.longest, took)
	if t.recent = append(t.recent, took); len(t.recent) == recentTimings {
		t.settle()
	}
}

const recentTimings = 512

func (t *timings) settle() *hdrhistogram.Histogram {
	for _, took := range t.recent {
		_ = t.micros.RecordValue(min(took, time.Hour).Microseconds()) // fails only out of range
	}
	t.recent = t.recent[:0]
	return t.micros
}

func (t *timings) latency() Latency {
	longest := MillisOf(t.longest)
	at := func(percentile float64) Millis {
		// The histogram rounds up, which could pass the exact maximum.
		return min(Millis(t.settle().ValueAtPercentile(percentile))/1e3, longest)
	}
	return Latency{P50: at(50), P99: at(99), P999: at(99.9), Max: longest}
}

// meter is one client's own record, so that measuring takes no lock.
type meter struct {
	*window
	series []*timings
	grants int64
}

func newMeter(w *window, series int) *meter {
	m := &meter{window: w}
	for range series {
		m.series = append(m.series, newTimings())
	}
	return m
}

// answered notes a call that was sent at the given time. It counts if its
// answer came within the window.
func (m *meter) answered(series int, sent time.Duration) (counted bool) {
	now, t := m.now(), m.series[series]
	switch {
	case now < m.opens:
		return false
	case now >= m.end():
		t.longest = max(t.longest, now-sent) // or a starved client would leave no trace
		return false
	}
	t.add(now - sent)
	return true
}

// granted is answered for a call that won a claim.
func (m *meter) granted(series int, sent time.Duration) {
	if m.answered(series, sent) {
		m.grants++
	}
}

func summarize(meters []*meter, length time.Duration) []Result {
	common := Result{Clients: len(meters), Seconds: length.Seconds(), FewestGrants: math.MaxInt64}
	for _, m := range meters {
		common.GrantsPerSec += float64(m.grants) / common.Seconds
		common.FewestGrants, common.MostGrants = min(common.FewestGrants, m.grants), max(common.MostGrants, m.grants)
	}
	results := make([]Result, len(meters[0].series))
	for i := range results {
		all := newTimings()
		for _, m := range meters {
			all.micros.Merge(m.series[i].settle())
			all.longest = max(all.longest, m.series[i].longest)
		}
		r := common
		r.Ops, r.Latency = all.micros.TotalCount(), all.latency()
		r.OpsPerSec = float64(r.Ops) / r.Seconds
		results[i] = r
	}
	return results
}

// Median returns the middle value, the mean of the middle two, or zero for none.
func Median[T ~float64](values []T) T {
	if len(values) == 0 {
		return 0
	}
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}
