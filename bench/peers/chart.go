package main

import (
	"fmt"
	"html/template"
	"io"
	"runtime"
)

// panel is a group of bars on one scale.
type panel struct {
	title  string
	metric metric
	bars   []bar
}

type bar struct {
	label string
	trial trial
}

var panels = []panel{
	{"Claim and release, 256 clients: ops a second", opsPerSec, []bar{
		{"dibs, Go client", dibsStream}, {"dibs, HTTP", dibsHTTP}, {"dibs, MCP", dibsMCP},
		{"NATS KV", natsClaims}, {"etcd", etcdClaims},
		{"NATS, no fsync per write", natsUnsyncedClaims}, {"Valkey, no replica", valkeyClaims},
	}},
	{"256 clients waiting on 8 claims: hand-offs a second", grantsPerSec, []bar{{"dibs", dibsHandoff}, {"etcd Mutex", etcdHandoff}}},
	{"Linearizable get, 256 clients: ops a second", opsPerSec, []bar{{"dibs", dibsGet}, {"etcd", etcdGet}}},
	{"Leader killed to next write: milliseconds, shorter is better", outage, []bar{{"dibs", dibsFailover}, {"etcd", etcdFailover}}},
}

// The chart's layout, in pixels.
const (
	chartMargin  = 20
	titleHeight  = 30
	barPitch     = 24
	panelGap     = 16
	longestBar   = 440
	footerHeight = 40
)

// The chart brings its own background: inside an img element it learns the
// system's colour scheme at best, which need not be the page's.
var chartTemplate = template.Must(template.New("chart").Parse(`<svg xmlns="http://www.w3.org/2000/svg" width="720" height="{{.Height}}" viewBox="0 0 720 {{.Height}}" role="img">
<title>dibs compared with etcd, NATS and Valkey</title>
<style>
text { font: 13px system-ui, "Segoe UI", Helvetica, Arial, sans-serif; fill: #1f2328 }
.title { font-size: 14px; font-weight: 600 }
.note { font-size: 12px; fill: #59636e }
.card { fill: #ffffff; stroke: #d1d9e0 }
.dibs { fill: #0969da }
.peer { fill: #818b98 }
.ceiling { fill: none; stroke: #818b98 }
@media (prefers-color-scheme: dark) {
  text { fill: #f0f6fc }
  .note { fill: #9198a1 }
  .card { fill: #0d1117; stroke: #3d444d }
  .dibs { fill: #4493f8 }
}
</style>
<rect class="card" x="0.5" y="0.5" width="719" height="{{.CardHeight}}" rx="8"/>
{{- range .Titles}}
<text class="title" x="20" y="{{.Y}}" dy="16">{{.Text}}</text>
{{- end}}
{{- range .Bars}}
<g transform="translate(200 {{.Y}})"><text x="-10" y="13" text-anchor="end">{{.Label}}</text><rect class="{{.Class}}" width="{{.Width}}" height="17" rx="2"/><text x="{{.Width}}" dx="8" y="13">{{.Value}}</text></g>
{{- end}}
{{- range .Notes}}
<text class="note" x="20" y="{{.Y}}" dy="12">{{.Text}}</text>
{{- end}}
</svg>
`))

type drawnText struct {
	Y    int
	Text string
}

type drawnBar struct {
	Y, Width            int
	Label, Value, Class string
}

func (f *figures) writeChart(w io.Writer) error {
	var chart struct {
		Height, CardHeight int
		Titles, Notes      []drawnText
		Bars               []drawnBar
	}
	y := chartMargin
	for _, p := range panels {
		chart.Titles = append(chart.Titles, drawnText{y, p.title})
		y += titleHeight
		var largest float64
		for _, b := range p.bars {
			largest = max(largest, p.metric.of(f, b.trial))
		}
		for _, b := range p.bars {
			if f.has(b.trial) {
				value := p.metric.of(f, b.trial)
				chart.Bars = append(chart.Bars, drawnBar{y, max(1, int(value/largest*longestBar)), b.label, p.metric.format(value), b.trial.system.class()})
				y += barPitch
			}
		}
		y += panelGap
	}
	chart.Notes = []drawnText{
		{y, "Filled bars: three nodes, every write fsynced. Hollow bars promise less."},
		{y + footerHeight/2, fmt.Sprintf("Medians of %d rounds. The servers and the clients share %d cores.", len(f.runs[dibsStream]), runtime.NumCPU())},
	}
	chart.Height = y + footerHeight + chartMargin/2
	chart.CardHeight = chart.Height - 1
	return chartTemplate.Execute(w, chart)
}

func (s system) class() string {
	switch s {
	case dibsSystem:
		return "dibs"
	case etcdSystem, natsSystem:
		return "peer"
	}
	return "ceiling"
}
