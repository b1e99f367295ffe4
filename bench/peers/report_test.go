package main

import (
	"bytes"
	"encoding/xml"
	"io"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/dibs/dibs/bench"
)

// inventedFigures has three rounds of each trial, with an outlier either side.
func inventedFigures() *figures {
	f := newFigures()
	for t, median := range map[trial]struct{ ops, ms float64 }{
		dibsStream: {48_000, 20}, dibsHTTP: {16_000, 30}, dibsMCP: {7000, 60}, dibsEmbedded: {150_000, 4},
		dibsSingle: {900, 1.1}, dibsHandoff: {9000, 70}, dibsGet: {90_000, 6},
		etcdClaims: {8000, 65}, etcdSingle: {1000, 1}, etcdHandoff: {600, 900}, etcdGet: {20_000, 30},
		natsClaims: {15_000, 50}, natsSingle: {700, 1.4}, natsUnsyncedClaims: {40_000, 15},
	} {
		for _, factor := range []float64{1.5, 1, 0.2} {
			ms := bench.Millis(median.ms * factor)
			f.runs[t] = append(f.runs[t], bench.Result{
				OpsPerSec: median.ops * factor, GrantsPerSec: median.ops * factor / 2,
				FewestGrants: 9, MostGrants: 10, Latency: bench.Latency{P50: ms, P99: ms},
			})
		}
	}
	f.runs[dibsHandoff][2].FewestGrants = 0
	f.outages[dibsFailover], f.outages[etcdFailover] = []bench.Millis{300, 400, 900}, []bench.Millis{1000}
	return f
}

func TestVerdicts(t *testing.T) {
	var out strings.Builder
	(&comparison{settings: settings{rows: allRows}, figures: inventedFigures()}).report(&out)
	report := regexp.MustCompile(` +`).ReplaceAllString(out.String(), " ")
	for _, want := range []string{
		"ops/s 48,000 NATS 15,000 3.20 ≥ 4 MISSED",
		"ops/s 48,000 etcd 8,000 6.00 ≥ 6 met",
		"p99 ms 20.0 NATS 50.0 0.40 ≤ 0.5 met",
		"MCP ops/s 7,000 etcd 8,000 0.88 ≥ 1 MISSED",
		"p50 ms 1.10 etcd 1.00 1.10 ≤ 1 MISSED",
		"hand-offs/s 4,500 etcd 300 15.00 ≥ 10 met",
		"fewest/most grants 0.00 - - 0.00 ≥ 0.5 MISSED",
		"median ms 400 etcd 1000 0.40 ≤ 0.5 met",
		"ops/s 150,000 dibs stream 48,000 3.12 ≥ 3 met",
		"Valkey, one node - - - not run",
	} {
		if !strings.Contains(report, want) {
			t.Errorf("the report lacks %q", want)
		}
	}
	if t.Failed() {
		t.Log(out.String())
	}
}

func TestRatios(t *testing.T) {
	var out bytes.Buffer
	var got []ratio
	if err := inventedFigures().writeRatios(&out); err != nil {
		t.Fatal(err)
	}
	if err := json.Unmarshal(out.Bytes(), &got); err != nil {
		t.Fatal(err)
	}
	want := []ratio{
		{"stream-vs-nats", 48_000, 15_000}, {"stream-vs-etcd", 48_000, 8000}, {"http-vs-etcd", 16_000, 8000},
		{"mcp-vs-etcd", 7000, 8000}, {"handoff-vs-etcd", 9000, 600}, {"read-vs-etcd", 90_000, 20_000},
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestChartBarsAreToScale(t *testing.T) {
	var out bytes.Buffer
	if err := inventedFigures().writeChart(&out); err != nil {
		t.Fatal(err)
	}
	var svg struct {
		Bars []struct {
			Width int `xml:"width,attr"`
		} `xml:"g>rect"`
	}
	if err := xml.Unmarshal(out.Bytes(), &svg); err != nil {
		t.Fatal(err)
	}
	if len(svg.Bars) != 12 || svg.Bars[0].Width != longestBar || svg.Bars[1].Width != longestBar/3 {
		t.Errorf("got the widths %v", svg.Bars)
	}
}

func TestBadFlagsAreRefused(t *testing.T) {
	for want, args := range map[string][]string{
		"path of the dibs": {},
		`no row "fast"`:    {"-rows", "stream,fast", "dibs"},
		"rounds":           {"-rounds", "0", "dibs"},
		"duration":         {"-duration", "0s", "dibs"},
		"no such file":     {t.TempDir() + "/dibs"},
	} {
		if _, err := parseFlags(args, io.Discard); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v", args, err)
		}
	}
}
