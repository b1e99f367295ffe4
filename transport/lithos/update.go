package lithos

import (
	"context"

	"github.com/dibs/dibs"
)

// caller begins the arguments of most writes to one task.
type caller struct {
	TaskID string `json:"task_id" required:"true"`
	Agent  string `json:"agent" required:"true" doc:"Your agent id"`
}

type updateArgs struct {
	caller
	Title             *string   `json:"title"`
	Description       *string   `json:"description"`
	Tags              []string  `json:"tags" doc:"Replaces the list"`
	Metadata          dibs.JSON `json:"metadata" doc:"Merged by key; null deletes a key"`
	AddTags           []string  `json:"add_tags"`
	RemoveTags        []string  `json:"remove_tags"`
	ExpectedUpdatedAt *string   `json:"expected_updated_at" doc:"Refuse unless updated_at is still exactly this"`
}

func (a *updateArgs) editsTags() bool { return a.AddTags != nil || a.RemoveTags != nil }

func (a *updateArgs) fault() *dibs.Error {
	if err := checkReserved(a.Metadata); err != nil {
		return err
	}
	if a.Tags != nil && a.editsTags() {
		return dibs.Invalid("tags", "replaces the list, so it cannot go with add_tags or remove_tags")
	}
	return nil
}

func updateTask(ctx context.Context, client *dibs.Client, a *updateArgs) (any, error) {
	if a.Title == nil && a.Description == nil && a.Tags == nil && a.Metadata == "" && !a.editsTags() {
		return nil, dibs.Errorf(dibs.ErrInvalidInput, "nothing to change: pass title, description, tags, metadata, add_tags or remove_tags")
	}
	if fault := a.fault(); fault != nil {
		return nil, afterResolving(ctx, client, fault, a.TaskID)
	}
	req := dibs.UpdateRequest{
		TaskID: a.TaskID, Title: orEmpty(a.Title), Description: orEmpty(a.Description),
		Blanks: blankIf(a.Title, dibs.BlankTitle) | blankIf(a.Description, dibs.BlankDescription),
		Tags:   a.Tags, AddTags: a.AddTags, RemoveTags: a.RemoveTags, Metadata: a.Metadata,
		ExpectedUpdatedAt: exactStamp(a.ExpectedUpdatedAt), HeedTokens: true,
	}
	if a.Tags != nil {
		req.Clear = []dibs.Field{dibs.FieldTags}
	}
	reply, err := client.As(a.Agent).Update(ctx, req)
	if err != nil {
		if fault := dibs.AsError(err); fault.Field == "add_tags" { // the core checks this before it resolves
			return nil, afterResolving(ctx, client, fault, a.TaskID)
		}
		return nil, err
	}
	return &struct {
		success
		Message string `json:"message"`
		stamped
	}{succeeded, "the task was updated", stampOf(&reply.Task)}, nil
}
