package bench

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"
)

// DefaultClients is the load at which dibs states its targets.
const DefaultClients = 256

// What a [Case] can be made of. Pull comes last because it leaves many tasks behind.
var (
	Workloads  = []Workload{Distinct, Hot, Handoff, Get, Pull}
	Interfaces = []Interface{Embedded, Stream, HTTP, MCP, Lithos}
)

// Case is one workload through one interface.
type Case struct {
	Workload  Workload
	Interface Interface
	Clients   int
}

// Cases returns every combination that can run: Lithos has no pull and no waiting.
func Cases(workloads []Workload, interfaces []Interface, clients ...int) []Case {
	var cases []Case
	for _, w := range workloads {
		for _, through := range interfaces {
			for _, n := range clients {
				if through != Lithos || w != Handoff && w != Pull {
					cases = append(cases, Case{w, through, n})
				}
			}
		}
	}
	return cases
}

// DefaultCases is a selection that says the most in a minute.
func DefaultCases() []Case {
	return slices.Concat(
		Cases([]Workload{Distinct}, []Interface{Embedded}, 1, DefaultClients),
		Cases([]Workload{Distinct}, []Interface{Stream}, 1, 16, DefaultClients, MaxClients),
		Cases([]Workload{Distinct}, []Interface{HTTP, MCP}, 1, DefaultClients),
		Cases([]Workload{Distinct}, []Interface{Lithos}, DefaultClients),
		Cases([]Workload{Hot}, []Interface{Embedded, Stream, HTTP, MCP}, DefaultClients),
		Cases([]Workload{Handoff, Get, Pull}, []Interface{Stream, HTTP}, DefaultClients),
	)
}

// Row is what a [Case] measured.
type Row struct {
	Workload  Workload  `json:"workload"`
	Interface Interface `json:"interface"`
	Result
	Elections uint64 `json:"elections"` // by how much the Raft term rose
}

// Run measures one case.
func (t Target) Run(ctx context.Context, c Case, warmup, duration time.Duration) (Row, error) {
	conn, err := t.Open(ctx, c.Interface)
	if err != nil {
		return Row{}, err
	}
	row := Row{Workload: c.Workload, Interface: c.Interface}
	row.Elections, err = countElections(ctx, conn.Setup, func() (err error) {
		row.Result, err = c.Workload.Run(ctx, conn.Board, Load{Clients: c.Clients, Warmup: warmup, Duration: duration})
		return err
	})
	if err = errors.Join(err, conn.Close()); err != nil {
		return Row{}, fmt.Errorf("%s through %s with %d clients: %w", c.Workload, c.Interface, c.Clients, err)
	}
	return row, nil
}
