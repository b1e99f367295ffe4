package cli

import (
	"fmt"
	"io"
	"slices"
	"strconv"

	"github.com/dibs/dibs/bench"
)

// figureTable is a table whose columns of figures are aligned to the right.
type figureTable struct {
	*table
	labels int // the leading columns, which hold text
}

func newFigureTable(labels int, header ...string) *figureTable {
	return &figureTable{newTable(header...), labels}
}

func (t *figureTable) print(w io.Writer) error {
	for column := t.labels; column < len(t.rows[0]); column++ {
		width := 0
		for _, row := range t.rows {
			width = max(width, len(row[column]))
		}
		for _, row := range t.rows {
			row[column] = fmt.Sprintf("%*s", width, row[column])
		}
	}
	return t.table.print(w)
}

// set fills the cell with these labels and this heading, and adds what is missing.
func (t *figureTable) set(figure, heading string, labels ...string) {
	if !slices.Contains(t.rows[0], heading) {
		for i := range t.rows {
			t.rows[i] = append(t.rows[i], emptyCellFiller)
		}
		t.rows[0][len(t.rows[0])-1] = heading
	}
	row := slices.IndexFunc(t.rows, func(row []string) bool { return slices.Equal(row[:t.labels], labels) })
	if row < 0 {
		row = len(t.rows)
		t.rows = append(t.rows, slices.Concat(labels, slices.Repeat([]string{emptyCellFiller}, len(t.rows[0])-t.labels)))
	}
	t.rows[row][slices.Index(t.rows[0], heading)] = figure
}

func (r benchReport) print(w io.Writer) error {
	var elections uint64
	t := newFigureTable(2, "WORKLOAD", "INTERFACE", "CLIENTS", "OPS/S", "GRANTS/S", "P50", "P99", "P99.9", "LONGEST", "GRANTS EACH")
	for _, run := range r.Runs {
		var grants, each string
		if run.Workload != bench.Get {
			grants, each = bench.FormatCount(run.GrantsPerSec), fmt.Sprint(run.FewestGrants, "-", run.MostGrants)
		}
		t.add(string(run.Workload), string(run.Interface), strconv.Itoa(run.Clients), bench.FormatCount(run.OpsPerSec), grants,
			run.P50.String(), run.P99.String(), run.P999.String(), run.Max.String(), each)
		elections += run.Elections
	}
	if len(r.Runs) > 0 {
		if err := t.print(w); err != nil {
			return err
		}
		fmt.Fprintf(w, "\nTimes are in milliseconds. No claim had two holders. Elections under load: %d.\n", elections)
	}
	if r.Failover != nil {
		fmt.Fprintf(w, "From SIGKILL of the leader to the next write: %v ms, the median of %v.\n", r.Failover.Median, r.Failover.Each)
	}
	return nil
}

func tasksHeading(tasks int) string { return bench.FormatCount(float64(tasks)) + " TASKS" }

func scaleTable(results []bench.ScaleResult) *figureTable {
	t := newFigureTable(2, "PHASE", "FIGURE")
	for _, r := range results {
		set := func(phase, name string, figure any) { t.set(fmt.Sprint(figure), tasksHeading(r.Tasks), phase, name) }
		setPhase := func(name string, phase bench.Phase) {
			for _, op := range bench.ScaleOperations {
				set(name, op+", p99 ms", phase.Operations[op].P99)
			}
			set(name, "snapshots written", phase.Written)
			set(name, "time spent on them", fmt.Sprintf("%.0f%%", 100*phase.WritingShare))
			set(name, "elections", phase.Elections)
		}
		set("filling", "seconds", fmt.Sprintf("%.1f", r.FillSeconds))
		set("filling", "heap bytes per task", bench.FormatCount(r.HeapBytesPerTask))
		setPhase("steady", r.Steady)
		setPhase("snapshots", r.Snapshotting)
		setPhase("new node", r.Joining)
		set("new node", "caught up, ms", r.CatchUp)
		set("restart", "one node, ms", r.NodeRestart)
		set("restart", "all three, ms", r.ClusterRestart)
	}
	return t
}

func pollsTable(polls []bench.Poll) *figureTable {
	t := newFigureTable(2, "READ", "ANSWER")
	for _, p := range polls {
		t.set(p.P50.String()+" ms", "P50, "+tasksHeading(p.Tasks), p.Read, plural(p.Answer, "task"))
		t.set(p.P99.String()+" ms", "P99, "+tasksHeading(p.Tasks), p.Read, plural(p.Answer, "task"))
	}
	return t
}

func surveyTable(timings []bench.Timing) *figureTable {
	t := newFigureTable(2, "MEDIAN MS", "INPUT")
	for _, timing := range timings {
		t.set(timing.P50.String(), string(timing.Interface), timing.Operation, timing.Input)
	}
	return t
}
