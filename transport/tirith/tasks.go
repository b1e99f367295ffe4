package tirith

import (
	"strings"

	"github.com/dibs/dibs"
)

var statusOfStage = map[dibs.Stage]string{
	dibs.StagePending: "todo", dibs.StageInProgress: "in_progress", dibs.StageParked: "blocked", dibs.StageCompleted: "done",
}

func parseStatus(text string) (dibs.Stage, *dibs.Error) {
	switch strings.ToLower(strings.TrimSpace(text)) {
	case "todo":
		return dibs.StagePending, nil
	case "in_progress", "in-progress", "inprogress":
		return dibs.StageInProgress, nil
	case "blocked":
		return dibs.StageParked, nil
	case "done":
		return dibs.StageCompleted, nil
	default:
		return "", dibs.Invalid("status", "is %.40q; it must be todo, in_progress, blocked or done", text)
	}
}

type state struct {
	Status string  `json:"status"`
	Owner  string  `json:"owner,omitzero"`
	Reason *string `json:"reason,omitzero"`
	By     *string `json:"by,omitzero"`
}

// task has its state twice: flat as Tirith sends it, and nested as its schema says.
type task struct {
	ID          string `json:"id"`
	Title       string `json:"title"`
	Description string `json:"description"`
	state
	State     state    `json:"state"`
	Priority  int      `json:"priority"`
	DependsOn []string `json:"depends_on,omitzero"`
	Paths     []string `json:"paths,omitzero"`
	CreatedBy string   `json:"created_by"`
	CreatedAt string   `json:"created_at"`
	UpdatedAt string   `json:"updated_at"`
	Notes     []note   `json:"notes,omitzero"`
}

type note struct {
	At   string `json:"at"`
	By   string `json:"by"`
	Text string `json:"text"`
}

func (f form) task(card *dibs.Card) task {
	now := state{Status: statusOfStage[card.Stage], Owner: card.Owner}
	switch card.Stage {
	case dibs.StageParked:
		now.Reason = &card.Reason
	case dibs.StageCompleted:
		now.Owner, now.By = "", &card.Owner
	}
	var dependsOn []string
	for _, id := range card.DependsOn {
		dependsOn = append(dependsOn, f.id(id))
	}
	var notes []note
	for _, finding := range card.Findings {
		notes = append(notes, note{f.time(finding.CreatedAt), finding.Agent, finding.Summary})
	}
	return task{
		ID: f.id(card.ID), Title: card.Title, Description: card.Description, state: now, State: now, Priority: card.Priority,
		DependsOn: listIn(f, dependsOn), Paths: listIn(f, card.Paths), Notes: listIn(f, notes),
		CreatedBy: card.CreatedBy, CreatedAt: f.time(card.CreatedAt), UpdatedAt: f.time(card.UpdatedAt),
	}
}

type taskResult struct {
	outcome
	Task      task       `json:"task"`
	WaitingOn []heldPath `json:"waiting_on,omitempty"`
}

type heldPath struct {
	Path  string `json:"path"`
	Owner string `json:"owner"`
}

func answerWithTask(reply *dibs.TurnReply) result {
	r := &taskResult{outcome: ok("task " + compact.id(reply.Card.ID) + " " + reply.Card.Title), Task: full.task(reply.Card)}
	for _, held := range reply.WaitingOn {
		r.WaitingOn = append(r.WaitingOn, heldPath{held.Path, held.Agent})
	}
	return r
}

type createCall struct {
	Title       string   `json:"title" required:"true" doc:"Short and imperative"`
	Description string   `json:"description" doc:"What whoever pulls it needs to know"`
	Priority    int32    `json:"priority" doc:"Higher is pulled first; default 0"`
	DependsOn   []string `json:"depends_on" doc:"Ids of tasks that must be done first"`
	Paths       []string `json:"paths" doc:"Files that it will likely touch. They steer pulls and lease nothing"`
}

// ask keeps Tirith's order of checks: dependencies, paths, the lead, the title.
func (in *createCall) ask(turn *dibs.TurnRequest) *dibs.Error {
	turn.Create, turn.Guard.DryRun = &dibs.CreateRequest{DependsOn: in.DependsOn}, true
	if _, fault := dibs.ParseRegions(in.Paths); fault != nil {
		turn.Guard.LeadPath = ""
		return fault
	}
	if dibs.IsBlank(in.Title) {
		return dibs.Invalid("title", "may not be blank")
	}
	turn.Create.Title, turn.Create.Description, turn.Create.Paths = strings.TrimSpace(in.Title), in.Description, in.Paths
	turn.Create.Priority, turn.Guard.DryRun = max(int(in.Priority), -dibs.MaxPriority), false
	return nil
}

func (*createCall) answer(_ string, reply *dibs.TurnReply) result { return answerWithTask(reply) }

type pullCall struct {
	WaitSecs uint64 `json:"wait_secs" doc:"Wait up to this long, at most 120, for a task whose paths are not leased"`
}

func (in *pullCall) ask(turn *dibs.TurnRequest) *dibs.Error {
	turn.Pull, turn.WaitSecs = true, int(min(in.WaitSecs, maxWaitSecs))
	return nil
}

func (*pullCall) answer(_ string, reply *dibs.TurnReply) result {
	if reply.Card == nil {
		return new(notOK(statusNone, "no unblocked todo tasks"))
	}
	return answerWithTask(reply)
}

type updateCall struct {
	TaskID string `json:"task_id" required:"true" doc:"The id, or a unique beginning of it"`
	Status string `json:"status" required:"true" doc:"todo, in_progress, blocked or done"`
	Note   string `json:"note" doc:"Added to its notes; with blocked, also the reason"`
	Force  bool   `json:"force" doc:"Override the agent that has it in progress"`
}

func (in *updateCall) ask(turn *dibs.TurnRequest) *dibs.Error {
	stage, fault := parseStatus(in.Status)
	if fault == nil {
		turn.Move = &dibs.Move{TaskID: in.TaskID, To: stage, Note: strings.TrimSpace(in.Note), Force: in.Force}
	}
	return fault
}

func (*updateCall) answer(_ string, reply *dibs.TurnReply) result { return answerWithTask(reply) }

type taskListCall struct {
	Status string `json:"status" doc:"Only todo, in_progress, blocked or done"`
	Owner  string `json:"owner" doc:"Only those that this agent owns or finished"`
	paging
}

func (in *taskListCall) ask(turn *dibs.TurnRequest) (fault *dibs.Error) {
	filter := &dibs.CardFilter{Owner: strings.TrimSpace(in.Owner)}
	if filter.Page, fault = in.page(); fault == nil && !dibs.IsBlank(in.Status) {
		filter.Stage, fault = parseStatus(in.Status)
	}
	if fault == nil {
		turn.Survey = &dibs.SurveyRequest{Cards: filter}
	}
	return fault
}

func (*taskListCall) answer(_ string, reply *dibs.TurnReply) result {
	cards := reply.Survey.Cards
	r := &struct {
		paged
		Tasks []task `json:"tasks"`
	}{paged: pageOf("tasks", cards, reply.Survey.TotalCards, func(c dibs.Card) (dibs.Time, string) { return c.UpdatedAt, c.ID })}
	for i := range cards {
		r.Tasks = append(r.Tasks, compact.task(&cards[i]))
	}
	return r
}
