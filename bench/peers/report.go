package main

import (
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
)

func formatRatio(ratio float64) string { return strconv.FormatFloat(ratio, 'f', 2, 64) }

// report prints the medians of each trial, then each row against its target.
func (c *comparison) report(w io.Writer) {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	defer table.Flush()
	line := func(cells ...string) { fmt.Fprintln(table, strings.Join(cells, "\t")) }

	line(fmt.Sprintf("Medians of %d rounds of %v", c.rounds, c.duration))
	line()
	columns := []metric{opsPerSec, p50, p99, p999, longest}
	header := []string{"trial"}
	for _, m := range columns {
		header = append(header, m.name)
	}
	line(append(header, "ops/s, worst to best", "client settings")...)
	for _, s := range allSystems {
		for _, t := range trialsOf(c.rows, s) {
			rates := c.figures.each(t, rate)
			if len(rates) == 0 {
				continue
			}
			cells := []string{t.String()}
			for _, m := range columns {
				cells = append(cells, m.format(m.of(c.figures, t)))
			}
			settings := "default"
			if tuned, ok := c.tuned[t]; ok {
				settings = tuned.String()
			}
			line(append(cells, opsPerSec.format(slices.Min(rates))+" to "+opsPerSec.format(slices.Max(rates)), settings)...)
		}
	}

	line()
	line("work", "figure", "dibs", "against", "", "ratio", "target", "verdict")
	for _, r := range c.rows {
		work := r.work
		for _, check := range r.checks {
			line(append([]string{work, check.metric.name}, check.cells(c.figures)...)...)
			work = ""
		}
	}
	line()
	line(fmt.Sprint("Elections in dibs while it was under load: ", c.figures.elections))
}

func (c check) cells(f *figures) []string {
	v, measured := c.judge(f)
	if !measured {
		return []string{"-", string(c.others[0].system), "-", "-", "-", "not run"}
	}
	cells := []string{c.metric.format(v.ours), "-", "-", formatRatio(v.ratio)}
	if len(c.others) > 0 {
		cells[1], cells[2] = strings.TrimSpace(string(v.other.system)+" "+string(v.other.Interface)), c.metric.format(v.theirs)
	}
	if c.factor == 0 {
		return append(cells, "-", "-")
	}
	target, outcome := "≥ ", "MISSED"
	if c.metric.lowerIsBetter {
		target = "≤ "
	}
	if v.met {
		outcome = "met"
	}
	return append(cells, fmt.Sprint(target, c.factor), outcome)
}
