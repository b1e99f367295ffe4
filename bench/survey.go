package bench

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dibs/dibs"
)

// SurveyInterfaces are the interfaces that [Target.Survey] takes.
var SurveyInterfaces = append(slices.Clone(Interfaces), Tirith, Loop, CLI)

// inputSize is how much each call of a survey carries.
type inputSize struct {
	name                   string
	textBytes, tags, paths int // the metadata is a quarter of the text
	plan, page             int // tasks
}

var inputSizes = []inputSize{
	{name: "small", textBytes: 64, tags: 2, paths: 1, plan: 10, page: 10},
	{name: "large", textBytes: 64 << 10, tags: 64, paths: 64, plan: 1000, page: 1000},
}

// Timing is how long one operation takes a lone client.
type Timing struct {
	Operation string    `json:"operation"`
	Input     string    `json:"input"` // small or large
	Interface Interface `json:"interface"`
	Calls     int64     `json:"calls"`
	Latency
}

// Survey times each common operation that the interface has, so many times with
// small input and with large, after one round that is not timed.
func (t Target) Survey(ctx context.Context, through Interface, rounds int) ([]Timing, error) {
	var all []Timing
	for _, size := range inputSizes {
		if through == Loop { // its limits
			size.textBytes, size.page = min(size.textBytes, 16<<10), min(size.page, 250)
		}
		t.Board = FreshBoard()
		timed, err := t.surveySize(ctx, through, size, rounds)
		if err == nil && through != Embedded {
			err = t.DeleteBoard(ctx) // or the last interface would meet the fullest heap
		}
		if err != nil {
			return nil, fmt.Errorf("survey of %s with %s input: %w", through, size.name, err)
		}
		all = append(all, timed...)
	}
	return all, nil
}

func (t Target) surveySize(ctx context.Context, through Interface, size inputSize, rounds int) ([]Timing, error) {
	conn, err := t.Open(ctx, through)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	s := newSurvey(size)
	if _, err := plan(ctx, conn.Setup, size.page, func(int) dibs.CreateRequest {
		return dibs.CreateRequest{Title: "To be listed", Tags: s.listed}
	}); err != nil {
		return nil, err
	}
	client, steps := conn.Client.As(benchAgent), s.steps()
	series, names := make([]*timings, len(steps)), make([]string, len(steps))
	for round := range 1 + rounds {
		for i, step := range steps {
			req := step()
			names[i] = dibs.OpOf(req).Name
			sent := time.Now()
			reply, err := client.Do(ctx, req)
			took := time.Since(sent)
			if errors.Is(err, errors.ErrUnsupported) {
				continue
			}
			if err == nil {
				err = s.learn(reply)
			}
			if err != nil {
				return nil, fmt.Errorf("%s: %w", names[i], err)
			}
			if round == 0 {
				series[i] = newTimings()
			} else {
				series[i].add(took)
			}
		}
	}
	var timed []Timing
	for i, t := range series {
		if t != nil {
			timed = append(timed, Timing{names[i], size.name, through, t.settle().TotalCount(), t.latency()})
		}
	}
	return timed, nil
}

// survey takes one task after another through its whole life.
type survey struct {
	task          dibs.CreateRequest
	planned       []dibs.PlanTask
	paths, listed []string
	page          int

	id, token string // from the latest replies
}

func newSurvey(size inputSize) *survey {
	numbered := func(prefix string, n int) (names []string) {
		for i := range n {
			names = append(names, fmt.Sprint(prefix, i))
		}
		return names
	}
	const words = "some plain text "
	text := strings.Repeat(words, size.textBytes/len(words))
	s := &survey{
		task: dibs.CreateRequest{
			Title: "Surveyed", Description: text, Tags: numbered("tag-", size.tags),
			Metadata: dibs.JSON(`{"notes":"` + text[:len(text)/4] + `"}`),
		},
		paths: numbered("src/module/file-", size.paths), listed: []string{"listed"}, page: size.page,
		token: "none", // keeps requests valid where an interface gives no tokens
	}
	for i := range size.plan {
		task := dibs.PlanTask{Ref: ref(i), CreateRequest: dibs.CreateRequest{Title: "Planned"}}
		if i > 0 {
			task.DependsOn = []string{ref(i / 2)}
		}
		s.planned = append(s.planned, task)
	}
	return s
}

// steps returns one round. Each request is made once the one before is answered.
func (s *survey) steps() []func() dibs.Request {
	text := s.task.Description
	return []func() dibs.Request{
		func() dibs.Request { return &s.task },
		func() dibs.Request {
			return &dibs.UpdateRequest{TaskID: s.id, Title: "Edited", Description: text[1:], Metadata: s.task.Metadata}
		},
		func() dibs.Request { return &dibs.GetRequest{TaskID: s.id} },
		func() dibs.Request { return &dibs.ClaimRequest{TaskID: s.id} },
		func() dibs.Request { return &dibs.RenewRequest{TaskID: s.id, Token: s.token} },
		func() dibs.Request { return &dibs.ReleaseRequest{TaskID: s.id, Token: s.token} },
		func() dibs.Request { return &dibs.PullRequest{Tags: s.task.Tags} },
		func() dibs.Request { return &dibs.PostFindingRequest{TaskID: s.id, Summary: text} },
		func() dibs.Request { return &dibs.CompleteRequest{TaskID: s.id, Token: s.token, Outcome: text} },
		func() dibs.Request { return &dibs.ReopenRequest{TaskID: s.id} },
		func() dibs.Request { return &dibs.CancelRequest{TaskID: s.id, Reason: text} },
		func() dibs.Request { return &dibs.ListRequest{Tags: s.listed, Limit: s.page} },
		func() dibs.Request { return &dibs.PlanRequest{Tasks: s.planned} },
		func() dibs.Request { return &dibs.LockRequest{Paths: s.paths} },
		func() dibs.Request { return &dibs.UnlockRequest{Token: s.token} },
	}
}

// learn keeps what later steps need, and checks that reads found their tasks.
func (s *survey) learn(reply any) error {
	switch r := reply.(type) {
	case *dibs.CreateReply:
		s.id = r.Task.ID
	case *dibs.ClaimReply:
		s.token = cmp.Or(r.Claim.Token, s.token) // a renewal need not repeat it
	case *dibs.LockReply:
		s.token = cmp.Or(r.Lock.Token, s.token)
	case *dibs.PullReply:
		if r.Task == nil || r.Claim == nil {
			return ErrEmpty
		}
		s.token = cmp.Or(r.Claim.Token, s.token)
	case *dibs.GetReply:
		if r.Task.ID != s.id {
			return wrongTask(s.id, r.Task.ID)
		}
	case *dibs.ListReply:
		// MCP may end a page early, to keep its replies short.
		if len(r.Tasks) != s.page && (len(r.Tasks) == 0 || r.NextCursor == "") {
			return fmt.Errorf("the page has %d tasks, not %d", len(r.Tasks), s.page)
		}
	}
	return nil
}
