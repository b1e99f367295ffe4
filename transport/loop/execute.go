package loop

import (
	"context"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/dibs/dibs"
)

var guard = dibs.Guard{
	InOrder: true,
	Quota:   dibs.Quota{Cards: maxTasks, Dependencies: maxBlockers, MetadataBytes: maxMetadataBytes, Bytes: maxGraphBytes},
}

const emptyObject = "{}"

func (in *createInput) execute(ctx context.Context, client *dibs.Client) (any, error) {
	create := &dibs.CreateRequest{
		Title: in.Subject, Description: in.Description, ActiveForm: in.ActiveForm, DependsOn: in.BlockedBy, Metadata: dibs.JSON(in.Metadata),
	}
	if create.Metadata == emptyObject {
		create.Blanks = dibs.BlankMetadata
	}
	reply, err := client.Turn(ctx, dibs.TurnRequest{Create: create, Guard: guard})
	if err != nil {
		return nil, err
	}
	return taskResult{taskOf(reply.Card)}, nil
}

func (in *updateInput) execute(ctx context.Context, client *dibs.Client) (any, error) {
	move := &dibs.Move{
		TaskID: in.TaskID, Force: true, Title: in.Subject, Description: in.Description, ActiveForm: in.ActiveForm,
		AddDependsOn: in.AddBlockedBy, RemoveDependsOn: in.RemoveBlockedBy,
	}
	if in.Status != nil {
		move.To = dibs.Stage(*in.Status)
	}
	if in.Metadata != nil {
		if move.Metadata = new(dibs.JSON(in.Metadata)); *move.Metadata == emptyObject {
			*move.Metadata = ""
		}
	}
	reply, err := client.Turn(ctx, dibs.TurnRequest{Move: move, Guard: guard})
	switch {
	case err != nil:
		return nil, err
	case move.To == dibs.StageDeleted:
		return deleteResult{in.TaskID}, nil
	default:
		return taskResult{taskOf(reply.Card)}, nil
	}
}

func (in *getInput) execute(ctx context.Context, client *dibs.Client) (any, error) {
	reply, err := client.Survey(ctx, dibs.SurveyRequest{Card: in.TaskID})
	if err != nil {
		return nil, err
	}
	return taskResult{taskOf(reply.Card)}, nil
}

func (*listInput) execute(ctx context.Context, client *dibs.Client) (any, error) {
	reply, err := client.Survey(ctx, dibs.SurveyRequest{Cards: &dibs.CardFilter{Page: dibs.Page{Limit: dibs.MaxPageRows}}})
	if err != nil {
		return nil, err
	}
	// Only other front ends can fill a board so. A part would pass for the whole.
	if reply.TotalCards > len(reply.Cards) {
		return nil, &dibs.Error{Code: dibs.ErrTooLarge, Field: dibs.QuotaCards}
	}
	var result listResult
	for i := range reply.Cards {
		result.Tasks = append(result.Tasks, taskOf(&reply.Cards[i]))
	}
	slices.SortFunc(result.Tasks, func(a, b task) int { return strings.Compare(a.ID, b.ID) })
	return result, nil
}

type task struct {
	ID          string     `json:"id"`
	Subject     string     `json:"subject"`
	Description string     `json:"description"`
	ActiveForm  string     `json:"activeForm,omitzero"`
	Status      dibs.Stage `json:"status"`
	BlockedBy   []string   `json:"blockedBy,omitempty"`
	Blocks      []string   `json:"blocks,omitempty"`
	Metadata    dibs.JSON  `json:"metadata,omitzero"`
}

type taskResult struct {
	Task task `json:"task"`
}

type listResult struct {
	Tasks []task `json:"tasks"`
}

type deleteResult struct {
	DeletedTaskID string `json:"deletedTaskId"`
}

func taskOf(card *dibs.Card) task {
	status := card.Stage
	if status == dibs.StageParked {
		status = dibs.StagePending
	}
	slices.Sort(card.DependsOn)
	slices.Sort(card.Dependents)
	return task{
		ID: card.ID, Subject: card.Title, Description: card.Description, ActiveForm: card.ActiveForm,
		Status: status, BlockedBy: card.DependsOn, Blocks: card.Dependents, Metadata: card.Metadata,
	}
}

// encode escapes as encoding/json does.
func encode(result any) ([]byte, error) {
	return json.Marshal(result, jsontext.EscapeForHTML(true), jsontext.EscapeForJS(true))
}

// detail words a refusal as looprig does, with ids and never with task text.
func detail(err *dibs.Error) string {
	switch {
	case err.Code == dibs.ErrTaskNotFound && err.Field == "depends_on":
		return "unknown task dependency: " + err.TaskID
	case err.Code == dibs.ErrTaskNotFound:
		return "unknown task ID: " + err.TaskID
	case err.Code == dibs.ErrCycle && len(err.Cycle) == 2:
		return "task cannot depend on itself: " + err.Cycle[0]
	case err.Code == dibs.ErrCycle:
		return "task dependency cycle detected at " + err.Cycle[0]
	case err.Code == dibs.ErrTaskBlocked:
		return "in_progress task " + err.TaskID + " has incomplete blocker: " + err.Blockers[0].TaskID
	case err.Code == dibs.ErrClaimHeld:
		return "task is claimed outside this loop: " + err.TaskID
	case err.Field == dibs.QuotaDependencies:
		return "task has too many dependencies: " + err.TaskID
	case err.Field == dibs.QuotaMetadataBytes:
		return "task metadata exceeds the byte limit"
	case err.Field == dibs.QuotaCards:
		return "task store limit exceeded: too many tasks"
	case err.Field == dibs.QuotaBytes:
		return "task store limit exceeded: aggregate size"
	default:
		return err.Error()
	}
}
