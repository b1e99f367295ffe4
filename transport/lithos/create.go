package lithos

import (
	"context"
	"slices"

	"github.com/dibs/dibs"
)

var taskTypes = []dibs.TaskType{dibs.TypeTask, dibs.TypeEpic, dibs.TypeGate}

type createArgs struct {
	Title        string        `json:"title" required:"true"`
	Agent        string        `json:"agent" required:"true" doc:"Your agent id"`
	Description  *string       `json:"description"`
	Tags         []string      `json:"tags"`
	Metadata     dibs.JSON     `json:"metadata" doc:"A gate needs gate_type: human, timer (with ready_at), ci, pr or external_task"`
	TaskType     dibs.TaskType `json:"task_type" default:"task" doc:"task, epic or gate"`
	DependsOn    []string      `json:"depends_on" doc:"Ids of the tasks that must be completed first"`
	ParentTaskID *string       `json:"parent_task_id"`
}

func (a *createArgs) fault() *dibs.Error {
	if a.ParentTaskID != nil && *a.ParentTaskID == "" { // which the core would take for no parent
		return dibs.Invalid("parent_task_id", "is empty; leave it out for no parent")
	}
	if err := checkReserved(a.Metadata); err != nil {
		return err
	}
	if !slices.Contains(taskTypes, a.TaskType) {
		return dibs.Errorf(errTaskType, "task_type is %.40q; it must be one of %q", a.TaskType, taskTypes)
	}
	if a.TaskType == dibs.TypeGate {
		_, _, err := dibs.CheckGate(a.Metadata)
		return err
	}
	return nil
}

func createTask(ctx context.Context, client *dibs.Client, a *createArgs) (any, error) {
	if fault := a.fault(); fault != nil {
		ids := a.DependsOn
		if a.ParentTaskID != nil {
			ids = append([]string{*a.ParentTaskID}, ids...)
		}
		return nil, afterResolving(ctx, client, fault, ids...)
	}
	reply, err := client.As(a.Agent).Create(ctx, dibs.CreateRequest{
		Title: a.Title, Description: orEmpty(a.Description), Blanks: blankIf(a.Description, dibs.BlankDescription),
		Tags: a.Tags, Metadata: a.Metadata, TaskType: a.TaskType, DependsOn: a.DependsOn, ParentTaskID: orEmpty(a.ParentTaskID),
	})
	if err != nil {
		return nil, err
	}
	// Appending to the argument's own array keeps an empty list apart from none.
	dependsOn := append(a.DependsOn[:0], reply.DependsOn...)
	return &struct {
		stamped
		DependsOn    []string `json:"depends_on,omitzero"`
		ParentTaskID string   `json:"parent_task_id,omitzero"`
	}{stampOf(&reply.Task), dependsOn, reply.Task.ParentTaskID}, nil
}

type spawnArgs struct {
	SourceTaskID   string        `json:"source_task_id" required:"true"`
	Title          string        `json:"title" required:"true"`
	Agent          string        `json:"agent" required:"true" doc:"Your agent id"`
	Description    *string       `json:"description"`
	RelationType   dibs.EdgeType `json:"relation_type" default:"discovered_from" doc:"discovered_from, or blocks to make it wait for the source"`
	InheritProject bool          `json:"inherit_project" default:"true" doc:"Copy metadata project"`
	InheritTags    bool          `json:"inherit_tags" default:"true"`
	InheritContext bool          `json:"inherit_context" default:"true" doc:"Copy metadata priority, parallelizable and phase"`
	Metadata       dibs.JSON     `json:"metadata" doc:"Laid over the copied keys"`
}

func (a *spawnArgs) fault() *dibs.Error {
	if a.RelationType != dibs.EdgeDiscoveredFrom && a.RelationType != dibs.EdgeBlocks {
		return dibs.Errorf(errRelationType, "relation_type is %.40q; it must be discovered_from or blocks", a.RelationType)
	}
	return checkReserved(a.Metadata)
}

func spawnTask(ctx context.Context, client *dibs.Client, a *spawnArgs) (any, error) {
	if fault := a.fault(); fault != nil {
		return nil, afterResolving(ctx, client, fault, a.SourceTaskID)
	}
	req := dibs.SpawnRequest{
		SourceTaskID: a.SourceTaskID, Title: a.Title, RelationType: a.RelationType, InheritTags: a.InheritTags, Metadata: a.Metadata,
		Description: orEmpty(a.Description), Blanks: blankIf(a.Description, dibs.BlankDescription),
	}
	if a.InheritProject {
		req.InheritMetadata = append(req.InheritMetadata, "project")
	}
	if a.InheritContext {
		req.InheritMetadata = append(req.InheritMetadata, "priority", "parallelizable", "phase")
	}
	reply, err := client.As(a.Agent).Spawn(ctx, req)
	if err != nil {
		return nil, err
	}
	return &struct {
		stamped
		SourceTaskID string `json:"source_task_id"`
	}{stampOf(&reply.Task), reply.SourceTaskID}, nil
}
