package tirith

import (
	"time"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/internal/version"
)

const maxAgentRows = 50

type statusCall struct {
	Verbose bool `json:"verbose" doc:"Also what each active agent holds"`
}

func (in *statusCall) ask(turn *dibs.TurnRequest) *dibs.Error {
	filter := &dibs.OverviewFilter{LeadPath: leadPath}
	if in.Verbose {
		filter.Agents = maxAgentRows
	}
	turn.Survey = &dibs.SurveyRequest{Overview: filter}
	return nil
}

type statusResult struct {
	outcome
	Version       string   `json:"version"`
	StartedAt     string   `json:"started_at"`
	Now           string   `json:"now"`
	UptimeSecs    int64    `json:"uptime_secs"`
	Seq           uint64   `json:"seq"`
	Claims        int      `json:"claims"`
	TasksOpen     int      `json:"tasks_open"`
	TasksDone     int      `json:"tasks_done"`
	TasksOrphaned int      `json:"tasks_orphaned"`
	AgentsActive  int      `json:"agents_active"`
	Lead          *string  `json:"lead"`
	PersistError  *string  `json:"persist_error"` // always null: only committed writes are acknowledged
	LoadErrors    []string `json:"load_errors"`   // always empty: a node with damaged data does not start
	unserved

	Agents          []workload `json:"agents,omitzero"`
	AgentsTruncated *bool      `json:"agents_truncated,omitzero"`
	LeadExpiresAt   string     `json:"lead_expires_at,omitzero"`
}

type workload struct {
	Agent           string  `json:"agent"`
	PathsCount      int     `json:"paths_count"`
	ExpiresAt       *string `json:"expires_at"`
	TasksInProgress int     `json:"tasks_in_progress"`
}

func (in *statusCall) answer(_ string, reply *dibs.TurnReply) result {
	view := reply.Survey.Overview
	view.Now = max(view.Now, dibs.TimeOf(time.Now())) // board time stands still between writes
	r := &statusResult{
		outcome: ok(""), Version: version.String(), StartedAt: full.time(view.BornAt), Now: full.time(view.Now),
		UptimeSecs: int64(view.Now.Std().Sub(view.BornAt.Std()) / time.Second), Seq: view.LastEvent,
		Claims: view.Locks, TasksOpen: view.Open, TasksDone: view.Completed, TasksOrphaned: view.Orphaned, AgentsActive: view.Busy,
	}
	if view.Lead != nil {
		r.Lead = &view.Lead.Agent
	}
	if !in.Verbose {
		return r
	}
	if r.Agents, r.AgentsTruncated = []workload{}, new(view.Busy > len(view.Agents)); view.Lead != nil {
		r.LeadExpiresAt = full.time(view.Lead.ExpiresAt)
	}
	for _, load := range view.Agents {
		row := workload{Agent: load.Agent, PathsCount: load.Paths, TasksInProgress: load.InProgress}
		if load.ExpiresAt != 0 {
			row.ExpiresAt = new(full.time(load.ExpiresAt))
		}
		r.Agents = append(r.Agents, row)
	}
	return r
}
