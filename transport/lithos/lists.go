package lithos

import (
	"context"
	"slices"

	"github.com/dibs/dibs"
)

const everyTask = dibs.MaxTasksEver

func query(ctx context.Context, client *dibs.Client, filter dibs.ListRequest, limit int, more extra) (any, error) {
	reply, err := client.Query(ctx, dibs.QueryRequest{ListRequest: filter, Unpaged: limit, WithBlockers: more == withBlockers})
	if err != nil {
		return nil, err
	}
	return encodeTasks(reply.Tasks, more), nil
}

type getArgs struct {
	TaskID string `json:"task_id" required:"true"`
}

func getTask(ctx context.Context, client *dibs.Client, a *getArgs) (any, error) {
	reply, err := client.Get(ctx, dibs.GetRequest{TaskID: a.TaskID})
	if err != nil {
		return nil, err
	}
	return encodeTask(reply.Task), nil
}

type statusArgs struct {
	TaskID *string `json:"task_id"`
}

func taskStatus(ctx context.Context, client *dibs.Client, a *statusArgs) (any, error) {
	if a.TaskID == nil {
		return query(ctx, client, dibs.ListRequest{Status: dibs.StatusOpen}, everyTask, withClaims)
	}
	reply, err := client.Get(ctx, dibs.GetRequest{TaskID: *a.TaskID})
	if err != nil {
		return emptyIfUnknown("tasks", err)
	}
	return encodeTasks([]dibs.Detail{{Task: reply.Task}}, withClaims), nil
}

// filters are those that every list has.
type filters struct {
	Tags          []string  `json:"tags" doc:"Has all of these"`
	MetadataMatch dibs.JSON `json:"metadata_match" doc:"Each key has this value, or a list with it"`
}

// request checks the filters as they were passed, for the calls in which the
// core would not see them so.
func (f *filters) request(client *dibs.Client) (dibs.ListRequest, error) {
	req := dibs.ListRequest{Tags: f.Tags, MetadataMatch: f.MetadataMatch, Order: dibs.NewestFirst}
	if _, err := dibs.NewCall(client.Scope(), &req); err != nil {
		return req, err
	}
	return req, nil
}

type listArgs struct {
	Agent  *string `json:"agent" doc:"Who created it"`
	Status *string `json:"status" doc:"open, completed or cancelled"`
	filters
	Since         *string `json:"since" doc:"Created at or after this ISO 8601 time"`
	ResolvedSince *string `json:"resolved_since" doc:"Completed or cancelled at or after this ISO 8601 time"`
	WithClaims    bool    `json:"with_claims" default:"false"`
	TaskType      *string `json:"task_type" doc:"task, epic or gate"`
}

var statuses = []dibs.Status{dibs.StatusOpen, dibs.StatusCompleted, dibs.StatusCancelled}

func listTasks(ctx context.Context, client *dibs.Client, a *listArgs) (any, error) {
	req, err := a.request(client)
	if err != nil {
		return nil, err
	}
	if req.Since, err = timeFilter("since", a.Since); err != nil {
		return nil, err
	}
	if req.ResolvedSince, err = timeFilter("resolved_since", a.ResolvedSince); err != nil {
		return nil, err
	}
	req.CreatedBy, req.Status, req.TaskType = orEmpty(a.Agent), dibs.Status(orEmpty(a.Status)), dibs.TaskType(orEmpty(a.TaskType))
	if unrecognised(req.Status, statuses) || unrecognised(req.TaskType, taskTypes) {
		return encodeTasks(nil, bare), nil
	}
	return query(ctx, client, req, everyTask, claimsIf(a.WithClaims))
}

func unrecognised[T ~string](filter T, known []T) bool {
	return filter != "" && !slices.Contains(known, filter)
}

type frontierArgs struct {
	Project *string `json:"project" doc:"Short for metadata_match on the key project"`
	filters
	Limit int `json:"limit" default:"50"`
}

func (a *frontierArgs) list(ctx context.Context, client *dibs.Client, blocked bool, more extra) (any, error) {
	if a.Limit < 1 {
		return nil, dibs.Invalid("limit", "is %d; it must be 1 or more", a.Limit)
	}
	req, err := a.request(client)
	if err != nil {
		return nil, err
	}
	if req.Blocked = &blocked; a.Project != nil {
		req.MetadataMatch = req.MetadataMatch.Overlay(dibs.JSON(append(text{}.quoted(`{"project":`, *a.Project), '}')))
	}
	return query(ctx, client, req, a.Limit, more)
}

type readyArgs struct {
	frontierArgs
	WithClaims bool `json:"with_claims" default:"true"`
}

func readyTasks(ctx context.Context, client *dibs.Client, a *readyArgs) (any, error) {
	return a.list(ctx, client, false, claimsIf(a.WithClaims))
}

func blockedTasks(ctx context.Context, client *dibs.Client, a *frontierArgs) (any, error) {
	return a.list(ctx, client, true, withBlockers)
}

type childrenArgs struct {
	TaskID        string `json:"task_id" required:"true"`
	Recursive     bool   `json:"recursive" default:"false" doc:"All descendants, breadth first"`
	IncludeClosed bool   `json:"include_closed" default:"false"`
}

func listChildren(ctx context.Context, client *dibs.Client, a *childrenArgs) (any, error) {
	reply, err := client.Children(ctx, dibs.ChildrenRequest(*a))
	if err != nil {
		return emptyIfUnknown("tasks", err)
	}
	return encodeTasks(reply.Tasks, bare), nil
}
