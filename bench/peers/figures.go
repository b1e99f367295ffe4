package main

import (
	"io"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/dibs/dibs/bench"
)

// figures holds what all rounds measured.
type figures struct {
	runs      map[trial][]bench.Result
	outages   map[trial][]bench.Millis
	elections uint64 // in dibs, outside the failover trial
}

func newFigures() *figures {
	return &figures{runs: map[trial][]bench.Result{}, outages: map[trial][]bench.Millis{}}
}

func (f *figures) has(t trial) bool { return len(f.runs[t])+len(f.outages[t]) > 0 }

func (f *figures) each(t trial, pick func(bench.Result) float64) (values []float64) {
	for _, r := range f.runs[t] {
		values = append(values, pick(r))
	}
	return values
}

// metric is one figure of a trial, over all rounds.
type metric struct {
	name          string
	lowerIsBetter bool
	format        func(float64) string
	of            func(*figures, trial) float64
}

func (m metric) asGood(a, b float64) bool { return a == b || a < b == m.lowerIsBetter }

func medianOf(pick func(bench.Result) float64) func(*figures, trial) float64 {
	return func(f *figures, t trial) float64 { return bench.Median(f.each(t, pick)) }
}

func formatMillis(ms float64) string { return bench.Millis(ms).String() }

func rate(r bench.Result) float64 { return r.OpsPerSec }

var (
	opsPerSec    = metric{"ops/s", false, bench.FormatCount, medianOf(rate)}
	grantsPerSec = metric{"hand-offs/s", false, bench.FormatCount, medianOf(func(r bench.Result) float64 { return r.GrantsPerSec })}
	p50          = metric{"p50 ms", true, formatMillis, medianOf(func(r bench.Result) float64 { return float64(r.P50) })}
	p99          = metric{"p99 ms", true, formatMillis, medianOf(func(r bench.Result) float64 { return float64(r.P99) })}
	p999         = metric{"p99.9 ms", true, formatMillis, medianOf(func(r bench.Result) float64 { return float64(r.P999) })}
	longest      = metric{"longest ms", true, formatMillis, medianOf(func(r bench.Result) float64 { return float64(r.Max) })}

	outage = metric{"median ms", true, formatMillis, func(f *figures, t trial) float64 { return float64(bench.Median(f.outages[t])) }}

	// evenness takes the worst round, since a median could hide a starved client.
	evenness = metric{"fewest/most grants", false, formatRatio, func(f *figures, t trial) float64 {
		worst := 1.0
		for _, r := range f.runs[t] {
			worst = min(worst, float64(r.FewestGrants)/float64(max(r.MostGrants, 1)))
		}
		return worst
	}}
)

// ratio is an item of the file of ratios, in ops/s.
type ratio struct {
	Name string  `json:"name"`
	Dibs float64 `json:"dibs"`
	Peer float64 `json:"peer"`
}

func (f *figures) writeRatios(w io.Writer) error {
	var ratios []ratio
	for _, r := range allRows {
		for _, c := range r.checks {
			if c.ratio != "" {
				ratios = append(ratios, ratio{c.ratio, opsPerSec.of(f, c.dibs), opsPerSec.of(f, c.others[0])})
			}
		}
	}
	return json.MarshalEncode(jsontext.NewEncoder(w, jsontext.WithIndent("  ")), ratios)
}
