package lithos

import (
	"context"
	"slices"

	"github.com/dibs/dibs"
)

var (
	edgeTypes  = []dibs.EdgeType{dibs.EdgeBlocks, dibs.EdgeWaitsOnGate, dibs.EdgeParentChild, dibs.EdgeDiscoveredFrom}
	directions = []string{"incoming", "outgoing", "both"}
)

type upsertArgs struct {
	FromTaskID string        `json:"from_task_id" required:"true" doc:"The predecessor, gate, parent or source"`
	ToTaskID   string        `json:"to_task_id" required:"true" doc:"The dependent, waiter, child or follow-up"`
	Type       dibs.EdgeType `json:"type" required:"true" doc:"blocks, waits_on_gate, parent_child or discovered_from"`
	Agent      string        `json:"agent" required:"true" doc:"Your agent id"`
	Metadata   dibs.JSON     `json:"metadata"`
}

func upsertEdge(ctx context.Context, client *dibs.Client, a *upsertArgs) (any, error) {
	if !slices.Contains(edgeTypes, a.Type) {
		fault := dibs.Errorf(errEdgeType, "type is %.40q; it must be one of %q", a.Type, edgeTypes)
		return nil, afterResolving(ctx, client, fault, a.FromTaskID, a.ToTaskID)
	}
	reply, err := client.As(a.Agent).Link(ctx, dibs.LinkRequest{FromTaskID: a.FromTaskID, ToTaskID: a.ToTaskID, Type: a.Type, Metadata: a.Metadata})
	if err != nil {
		return nil, err
	}
	return &struct {
		success
		FromTaskID string `json:"from_task_id"`
		FromTitle  string `json:"from_title"`
		ToTaskID   string `json:"to_task_id"`
		ToTitle    string `json:"to_title"`
	}{succeeded, reply.Edge.FromTaskID, reply.FromTitle, reply.Edge.ToTaskID, reply.ToTitle}, nil
}

type edgeListArgs struct {
	TaskID    string          `json:"task_id" required:"true"`
	Direction string          `json:"direction" default:"both" doc:"incoming, outgoing or both"`
	Types     []dibs.EdgeType `json:"types" doc:"Only edges of these types"`
}

type edge struct {
	FromTaskID string        `json:"from_task_id"`
	ToTaskID   string        `json:"to_task_id"`
	Type       dibs.EdgeType `json:"type"`
	Direction  string        `json:"direction"`
	Metadata   dibs.JSON     `json:"metadata"`
	CreatedBy  string        `json:"created_by"`
	CreatedAt  dibs.Time     `json:"created_at"`
}

func listEdges(ctx context.Context, client *dibs.Client, a *edgeListArgs) (any, error) {
	if !slices.Contains(directions, a.Direction) {
		return nil, dibs.Invalid("direction", "is %.40q; it must be one of %q", a.Direction, directions)
	}
	reply, err := client.ListEdges(ctx, dibs.ListEdgesRequest{TaskID: a.TaskID, Direction: a.Direction, Types: a.Types})
	if err != nil {
		return emptyIfUnknown("edges", err)
	}
	edges := make([]edge, len(reply.Edges))
	for i, e := range reply.Edges {
		direction := "incoming"
		if e.FromTaskID == reply.TaskID {
			direction = "outgoing"
		}
		edges[i] = edge{e.FromTaskID, e.ToTaskID, e.Type, direction, e.Metadata, e.CreatedBy, e.CreatedAt}
	}
	return &struct {
		Edges []edge `json:"edges"`
	}{edges}, nil
}
