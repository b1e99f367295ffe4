package lithos

import (
	"context"
	"errors"
	"fmt"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/transport/mcpkit"
)

type registerArgs struct {
	ID       string    `json:"id" required:"true"`
	Name     *string   `json:"name"`
	Type     *string   `json:"type"`
	Metadata dibs.JSON `json:"metadata" doc:"Replaces the stored object, unless empty"`
}

func registerAgent(ctx context.Context, client *dibs.Client, a *registerArgs) (any, error) {
	reply, err := client.RegisterAgent(ctx, dibs.RegisterAgentRequest{ID: a.ID, Name: a.Name, Type: a.Type, Metadata: a.Metadata})
	if err != nil {
		return nil, err
	}
	var warnings []string
	for _, other := range reply.Namesakes {
		warnings = append(warnings, fmt.Sprintf("the agent %q has the name %q too", other, orEmpty(a.Name)))
	}
	return &struct {
		success
		Created  bool     `json:"created"`
		Warnings []string `json:"warnings"`
	}{succeeded, reply.Created, warnings}, nil
}

type infoArgs struct {
	ID string `json:"id" required:"true"`
}

// agentInfo alone wraps its structured content, since its answer may be null.
func agentInfo(ctx context.Context, client *dibs.Client, a *infoArgs) (any, error) {
	reply, err := client.GetAgent(ctx, dibs.GetAgentRequest{ID: a.ID})
	if errors.Is(err, dibs.ErrNotFound) {
		return mcpkit.Result{Structured: jsontext.Value(`{"result":null}`)}, nil
	} else if err != nil {
		return nil, err
	}
	result := mcpkit.JSON(&reply.Agent)
	if !result.IsError {
		result.Structured = jsontext.Value(`{"result":` + result.Text + `}`)
	}
	return result, nil
}

type agentListArgs struct {
	Type            *string `json:"type"`
	ActiveSince     *string `json:"active_since" doc:"Last seen at or after this ISO 8601 time"`
	IncludeArchived bool    `json:"include_archived" default:"false"`
}

type listedAgent struct {
	ID         string    `json:"id"`
	Name       *string   `json:"name"`
	Type       *string   `json:"type"`
	LastSeenAt dibs.Time `json:"last_seen_at"`
	ArchivedAt dibs.Time `json:"archived_at"`
}

func listAgents(ctx context.Context, client *dibs.Client, a *agentListArgs) (any, error) {
	since, err := timeFilter("active_since", a.ActiveSince)
	if err != nil {
		return nil, err
	}
	reply, err := client.ListAgents(ctx, dibs.ListAgentsRequest{Type: orEmpty(a.Type), ActiveSince: since, IncludeArchived: a.IncludeArchived})
	if err != nil {
		return nil, err
	}
	agents := make([]listedAgent, len(reply.Agents))
	for i, agent := range reply.Agents {
		agents[i] = listedAgent{agent.ID, agent.Name, agent.Type, agent.LastSeenAt, agent.ArchivedAt}
	}
	return &struct {
		Agents []listedAgent `json:"agents"`
	}{agents}, nil
}

type archiveArgs struct {
	ID    string `json:"id" required:"true" doc:"The agent to archive"`
	Agent string `json:"agent" required:"true" doc:"Your agent id"`
}

func archiveAgent(ctx context.Context, client *dibs.Client, a *archiveArgs) (any, error) {
	reply, err := client.As(a.Agent).ArchiveAgent(ctx, dibs.ArchiveAgentRequest{ID: a.ID})
	if err != nil {
		return nil, err
	}
	return &struct {
		success
		ID              string    `json:"id"`
		ArchivedAt      dibs.Time `json:"archived_at"`
		AlreadyArchived bool      `json:"already_archived"`
	}{succeeded, reply.Agent.ID, reply.Agent.ArchivedAt, reply.AlreadyArchived}, nil
}
