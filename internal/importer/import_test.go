package importer

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/internal/codec"
	"github.com/dibs/dibs/internal/direct"
)

func TestPlan(t *testing.T) {
	b := newBoard(t)
	b.load("testdata/plan.json").expectLost(t, nil)
	same(t, "states", b.states(), map[string]dibs.State{"test": "blocked", "build-v1": "ready", "v1": "waiting"})
	test, build := b.get("test").Task, b.get("build-v1").Task
	same(t, "fields", []any{test.ParentTaskID, test.Priority, test.CreatedBy, build.Paths}, []any{b.get("v1").Task.ID, 2, "planner", []string{"src"}})

	// A later plan may name tasks on the board, and what it drops depends on the board.
	later := `{"tasks":[{"ref":"ship","title":"Ship","depends_on":["test","` + build.ID[:8] + `"]},
		{"ref":"build-v1","title":"Another","depends_on":["ship"]}]}`
	report := b.load(saved(t, later))
	report.expectLost(t, map[string]int{"cycle": 1, "differ": 1})
	same(t, "tasks", report.Tasks, dibs.Tally{Added: 1, Present: 1})
	same(t, "blockers and creator", []any{len(b.get("ship").Blockers), b.get("ship").Task.CreatedBy}, []any{2, "admin"})

	typo := ok(readText([]byte("{\"tasks\":[\n{\"ref\":\"x\",\"title\":\"X\",\"depends_on\":[\"tset\"]}]}"), ""))(t)
	if _, err := typo.Import(t.Context(), b.Client, Options{}); err == nil || !strings.Contains(err.Error(), `line 2: "tset"`) || b.stats().Tasks != 4 {
		t.Errorf("a mistyped blocker: %v, with %d tasks", err, b.stats().Tasks)
	}
}

func TestARealPlan(t *testing.T) {
	b := newBoard(t)
	b.load(realFile(t, "backlog.plan.json")).expectLost(t, nil)
	s := b.stats()
	same(t, "tasks, edges, ready", []int{s.Tasks, s.Edges, s.Counts.Ready}, []int{2122, 352, 1863})
}

func TestExportThenImportGivesTheSameBoard(t *testing.T) {
	ctx, now := t.Context(), time.Now().Add(-time.Minute)
	b := board{dibs.NewClient(direct.New(func() time.Time { return now })).As("ana"), t}
	ok(b.Plan(ctx, dibs.PlanRequest{Tasks: []dibs.PlanTask{
		{Ref: "gate", CreateRequest: dibs.CreateRequest{Title: "g", TaskType: "gate", Metadata: `{"gate_type":"timer","ready_at":"2001-01-01"}`}},
		{Ref: "lapsed", CreateRequest: dibs.CreateRequest{Title: "l", Key: "lapsed", MaxAttempts: 1, Paths: []string{"a"}}},
		{Ref: "held", CreateRequest: dibs.CreateRequest{Title: "h", Key: "held", Priority: -3, Metadata: `{"n":123456789012345678901234567890}`}},
		{Ref: "parked", CreateRequest: dibs.CreateRequest{Title: "\x1b[2J", Key: "parked", DependsOn: []string{"gate", "done"}, ParentTaskID: "held"}},
		{Ref: "done", CreateRequest: dibs.CreateRequest{Title: "d", Key: "done", Tags: []string{"x", "x"}}},
	}}))(t)
	ok(b.Claim(ctx, dibs.ClaimRequest{TaskID: "lapsed", TTLSecs: 1}))(t)
	token := ok(b.Claim(ctx, dibs.ClaimRequest{TaskID: "held"}))(t).Claim.Token
	ok(b.Update(ctx, dibs.UpdateRequest{TaskID: "parked", Parked: new(true), Reason: "later"}))(t)
	ok(b.Link(ctx, dibs.LinkRequest{FromTaskID: "done", ToTaskID: "held", Type: "discovered_from", Metadata: `{"w":1}`}))(t)
	ok(b.PostFinding(ctx, dibs.PostFindingRequest{TaskID: "done", Summary: "s", KnowledgeID: new("")}))(t)
	ok(b.Cancel(ctx, dibs.CancelRequest{TaskID: "done", Reason: "no"}))(t)
	verbatim := b.With(dibs.Scope{Rules: dibs.Verbatim | dibs.ByName})
	blank := ok(verbatim.Create(ctx, dibs.CreateRequest{Blanks: dibs.BlankDescription}))(t).Task.ID
	ok(verbatim.Complete(ctx, dibs.CompleteRequest{TaskID: blank, Blanks: dibs.BlankOutcome}))(t)
	ok(b.RegisterAgent(ctx, dibs.RegisterAgentRequest{ID: "bo", Name: new("Bo"), Metadata: `{"m":1}`}))(t)
	ok(b.ArchiveAgent(ctx, dibs.ArchiveAgentRequest{ID: "bo"}))(t)
	now = now.Add(time.Minute)
	b.load("testdata/beads.jsonl") // older tasks after newer ones

	text, again := b.export(), newBoard(t)
	if strings.Contains(text, token) || strings.Contains(text, `"token"`) {
		t.Error("the export holds a token")
	}
	again.load(saved(t, text)).expectLost(t, nil)
	same(t, "the export", again.export(), text)
	want, got := b.stats(), again.stats()
	got.Now, got.LastEvent = want.Now, want.LastEvent
	same(t, "the counts", got, want)
	same(t, "lapsed, live and parked", []int{got.LapsedClaims, got.LiveClaims, got.Counts.Parked}, []int{1, 1, 2})
}

func TestAnExportOfTheFirstFormat(t *testing.T) {
	b := newBoard(t)
	b.load("testdata/export-1.jsonl").expectLost(t, nil)
	_, got, _ := strings.Cut(b.export(), "\n")
	_, want, _ := strings.Cut(string(ok(os.ReadFile("testdata/export-1.jsonl"))(t)), "\n")
	same(t, "all but the header", got, want)
}

// wire refuses what the stream would, and fails after some calls.
type wire struct {
	dibs.Backend
	callsLeft int
}

func (w *wire) Call(ctx context.Context, call *dibs.Call) (any, error) {
	if w.callsLeft--; w.callsLeft < 0 {
		return nil, dibs.Errorf(dibs.ErrUnavailable, "the cluster is down")
	}
	encoded := codec.Append(nil, call.Request)
	if err := codec.UnmarshalRequest(encoded, call.Op.NewRequest()); err != nil || len(encoded) > dibs.MaxRequestBytes {
		return nil, dibs.Errorf(dibs.ErrTooLarge, "%d bytes: %v", len(encoded), err)
	}
	return w.Backend.Call(ctx, call)
}

func TestALargeImportIsInterruptedAndFinished(t *testing.T) {
	t.Parallel()
	const tasks = 2500
	var rows []string
	for i := range tasks { // more list items than one request may have
		rows = append(rows, fmt.Sprintf(`r%d open blocks:r%d "labels":[%s"y"]`, i, i+1, strings.Repeat(`"x",`, 250)))
	}
	comment := `{"text":"` + strings.Repeat("x", dibs.MaxTextBytes) + `"}`
	rows = append(rows, fmt.Sprintf(`r%d open "comments":[%s%s]`, tasks, strings.Repeat(comment+",", 69), comment))
	source := ok(readText([]byte(beadsOf(rows...)), ""))(t)

	link := &wire{direct.New(time.Now), 2}
	b := board{dibs.NewClient(link), t}
	first, err := source.Import(t.Context(), b.Client, Options{})
	if !errors.Is(err, dibs.ErrUnavailable) || first.Tasks.Added == 0 || first.Edges.Added != 0 {
		t.Fatalf("the first run: %+v, %v", first.Tasks, err)
	}
	done := 0
	link.callsLeft = 100
	second := ok(source.Import(t.Context(), b.Client, Options{Progress: func(n int) { done += n }}))(t)
	second.expectLost(t, map[string]int{pastLimit: 1})
	same(t, "tasks", second.Tasks, dibs.Tally{Added: tasks + 1 - first.Tasks.Added, Present: first.Tasks.Added})
	same(t, "counts", b.stats().Counts, dibs.Counts{Ready: 1, Blocked: tasks})
	same(t, "progress", done, source.Records())
}
