package lithos

import (
	"context"

	"github.com/dibs/dibs"
)

type postArgs struct {
	caller
	Summary     string  `json:"summary" required:"true"`
	KnowledgeID *string `json:"knowledge_id" doc:"A reference to a note, kept as it is"`
}

func postFinding(ctx context.Context, client *dibs.Client, a *postArgs) (any, error) {
	reply, err := client.As(a.Agent).PostFinding(ctx, dibs.PostFindingRequest{TaskID: a.TaskID, Summary: a.Summary, KnowledgeID: a.KnowledgeID})
	if err != nil {
		return nil, err
	}
	return &struct {
		FindingID string `json:"finding_id"`
		named
	}{reply.Finding.ID, named{reply.TaskID, reply.Title}}, nil
}

type findingListArgs struct {
	TaskID string  `json:"task_id" required:"true"`
	Since  *string `json:"since" doc:"Only those posted after this ISO 8601 time"`
}

// finding is a dibs.Finding whose knowledge_id is null rather than absent.
type finding struct {
	ID          string    `json:"id"`
	Agent       string    `json:"agent"`
	Summary     string    `json:"summary"`
	KnowledgeID *string   `json:"knowledge_id"`
	CreatedAt   dibs.Time `json:"created_at"`
}

func listFindings(ctx context.Context, client *dibs.Client, a *findingListArgs) (any, error) {
	after, err := timeFilter("since", a.Since)
	if err != nil {
		return nil, err
	}
	reply, err := client.ListFindings(ctx, dibs.ListFindingsRequest{TaskID: a.TaskID, After: after})
	if err != nil {
		return emptyIfUnknown("findings", err)
	}
	findings := make([]finding, len(reply.Findings))
	for i, f := range reply.Findings {
		findings[i] = finding(f)
	}
	return &struct {
		Findings []finding `json:"findings"`
	}{findings}, nil
}
