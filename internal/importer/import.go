package importer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/internal/direct"
)

// A request is one log entry, which holds up other writes while it is applied.
const (
	batchBytes   = 4 << 20
	batchRecords = 10_000
)

// Options are the settings of an import.
type Options struct {
	DryRun bool
	// Progress, if set, is told each time that more of the [Source.Records] are done.
	Progress func(records int)
}

// Import adds to the client's board what it lacks: tasks, then edges, then
// agents. A source that fits in one request goes in all at once or not at all.
// After an error the report counts what is known to have gone in.
func (s *Source) Import(ctx context.Context, client *dibs.Client, opts Options) (*Report, error) {
	report := &Report{Format: s.format, DryRun: opts.DryRun}
	ready, err := s.boundTo(ctx, client)
	if err != nil {
		return report, err
	}
	if opts.DryRun {
		scratch := dibs.NewClient(direct.New(time.Now))
		if err := copyGraph(ctx, client, scratch); err != nil {
			return report, err
		}
		client = scratch
	}
	return report, ready.send(ctx, client, report, opts.Progress)
}

// boundTo returns a copy in which a plan's references to the board are whole
// ids, and a plan without an agent is the client's.
func (s *Source) boundTo(ctx context.Context, client *dibs.Client) (*Source, error) {
	if s.format != FormatPlan {
		return s, nil
	}
	ids := map[string]string{}
	for _, o := range s.outside {
		if ids[o.name] != "" {
			continue
		}
		found, err := client.Get(ctx, dibs.GetRequest{TaskID: o.name})
		if errors.Is(err, dibs.ErrTaskNotFound) || errors.Is(err, dibs.ErrAmbiguousID) {
			return nil, faultAt(o.place, "%q is no ref of the plan, and %s", o.name, dibs.AsError(err).Message)
		} else if err != nil {
			return nil, err
		}
		ids[o.name] = found.Task.ID
	}
	bound, agent := *s, client.Scope().Agent
	bound.tasks, bound.edges = slices.Clone(s.tasks), slices.Clone(s.edges)
	for i := range bound.tasks {
		bound.tasks[i].CreatedBy = cmp.Or(bound.tasks[i].CreatedBy, agent)
	}
	for i := range bound.edges {
		e := &bound.edges[i]
		e.FromTaskID, e.CreatedBy = cmp.Or(ids[e.FromTaskID], e.FromTaskID), cmp.Or(e.CreatedBy, agent)
	}
	return &bound, nil
}

func (s *Source) send(ctx context.Context, client *dibs.Client, report *Report, progress func(int)) error {
	scope := client.Scope()
	scope.Rules = dibs.Verbatim
	client, lost := client.With(scope), s.lost.clone()
	report.Losses = lost.groups
	for req := range s.batches() {
		if err := ctx.Err(); err != nil {
			return err
		}
		reply, err := client.Import(ctx, req)
		if err != nil {
			return err
		}
		if report.count(reply, &lost); progress != nil {
			progress(len(req.Tasks) + len(req.Edges) + len(req.Agents))
		}
	}
	return nil
}

func (s *Source) batches() iter.Seq[dibs.ImportRequest] {
	return func(yield func(dibs.ImportRequest) bool) {
		tasks, edges, agents := s.tasks, s.edges, s.agents
		for len(tasks)+len(edges)+len(agents) > 0 {
			b := new(batch)
			if !yield(dibs.ImportRequest{Tasks: take(b, &tasks), Edges: take(b, &edges), Agents: take(b, &agents)}) {
				return
			}
		}
	}
}

// batch measures a request. Once one record did not fit, no later one goes in.
type batch struct {
	bytes, records int
}

func take[T any](b *batch, rest *[]T) (taken []T) {
	n := 0
	for ; n < len(*rest); n++ {
		b.bytes += wireSize(&(*rest)[n])
		if b.records++; b.records > 1 && (b.bytes > batchBytes || b.records > batchRecords) {
			break
		}
	}
	taken, *rest = (*rest)[:n], (*rest)[n:]
	return taken
}

// copyGraph copies as much of a board as decides what an import does to it.
func copyGraph(ctx context.Context, from, to *dibs.Client) error {
	graph := newSource(FormatExport)
	if err := eachTask(ctx, from, dibs.QueryRequest{WithEdges: true}, func(t *dibs.Detail) error {
		outline := dibs.Task{ID: t.ID, Key: t.Key, Title: t.Title, TaskType: t.TaskType}
		if t.TaskType == dibs.TypeGate {
			outline.Metadata = t.Metadata
		}
		graph.tasks, graph.edges = append(graph.tasks, dibs.Detail{Task: outline}), append(graph.edges, t.Edges...)
		return nil
	}); err != nil {
		return err
	}
	known, err := from.ListAgents(ctx, dibs.ListAgentsRequest{IncludeArchived: true})
	if err != nil {
		return err
	}
	graph.agents = known.Agents
	if err := graph.send(ctx, to, new(Report), nil); err != nil {
		return fmt.Errorf("copy the board for a dry run: %w", err)
	}
	return nil
}
