package loop_test

import (
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/internal/auth"
	"github.com/dibs/dibs/internal/direct"
	"github.com/dibs/dibs/internal/testcluster"
	"github.com/dibs/dibs/transport/loop"
)

func overMCP(t *testing.T, url string) graph {
	session, err := sdk.NewClient(&sdk.Implementation{Name: "test"}, nil).Connect(t.Context(), &sdk.StreamableClientTransport{Endpoint: url}, nil)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { session.Close() })
	return graph{t, func(tool int, arguments string) string {
		result, err := session.CallTool(t.Context(), &sdk.CallToolParams{Name: loop.Tools().Tools[tool].Name, Arguments: jsontext.Value(arguments)})
		if err != nil || len(result.Content) != 1 {
			return fmt.Sprint(result, err)
		}
		text := result.Content[0].(*sdk.TextContent).Text
		if result.IsError != strings.HasPrefix(text, "error: ") {
			t.Errorf("%.100s has isError %v", text, result.IsError)
		}
		return text
	}}
}

func TestThroughAFollower(t *testing.T) {
	cluster := testcluster.Start(t, 3)
	board := func(t *testing.T, name string) graph {
		return overMCP(t, cluster.Follower().URL+"/b/"+name+"/loop/mcp")
	}
	for i, name := range []string{"create and list", "strict arguments", "a running task has only completed blockers", "cycles", "text", "delete"} {
		t.Run(name, func(t *testing.T) { cases[name](board(t, fmt.Sprint("case", i))) })
	}

	t.Run("racing creations stop at the limit", func(t *testing.T) {
		g := overMCP(t, cluster.Follower().URL+"/loop/mcp")
		var callers sync.WaitGroup
		for range 30 {
			callers.Go(func() {
				for range 10 {
					g.do(create, `{"subject":"S","description":"D"}`)
				}
			})
		}
		callers.Wait()
		g.is(fmt.Sprint(g.count()), "256")
	})
}

func TestSharingABoardWithNativeCallers(t *testing.T) {
	backend, ctx := direct.New(time.Now), t.Context()
	native := dibs.NewClient(backend).As("loop")
	g := graphOf(t, loop.ToolsOn(dibs.NewClient(backend)))
	check := func(_ any, err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}

	// A claim with a token is not ended, even under the loop's own name.
	id := g.add(`,"activeForm":"Doing","metadata":{}`)
	claim, err := native.Claim(ctx, dibs.ClaimRequest{TaskID: id})
	check(claim, err)
	for _, status := range []string{"pending", "in_progress", "completed", "deleted"} {
		g.is(g.update(id, `,"subject":"new","status":%q`, status), "error: could not update task: task is claimed outside this loop: %s", id)
	}
	g.shows(g.update(id, `,"activeForm":""`), id, "in_progress", `,"metadata":{}`)
	check(native.Release(ctx, dibs.ReleaseRequest{TaskID: id, Token: claim.Claim.Token}))

	// A task in progress is claimed for good, and nothing of the loop's shows in its metadata.
	g.update(id, `,"status":"in_progress","activeForm":"Doing"`)
	got, err := native.Get(ctx, dibs.GetRequest{TaskID: id})
	check(got, err)
	if task := got.Task; task.Claims[0].ExpiresAt != dibs.Never || task.ActiveForm != "Doing" || task.Metadata != "{}" {
		t.Errorf("native callers see %+v", task)
	}

	// Epics and cancelled tasks are hidden, and a parked task is pending.
	epic, err := native.Create(ctx, dibs.CreateRequest{Title: "epic", TaskType: dibs.TypeEpic})
	check(epic, err)
	g.is(g.get(epic.Task.ID), "error: could not get task: unknown task ID: %s", epic.Task.ID)
	blocked := g.add(`,"blockedBy":[%q]`, id)
	check(native.Cancel(ctx, dibs.CancelRequest{TaskID: id, Force: true}))
	check(native.Update(ctx, dibs.UpdateRequest{TaskID: blocked, Parked: new(true)}))
	g.shows(g.get(blocked), blocked, "pending", "")
	g.is(fmt.Sprint(g.count()), "1")
	g.is(g.set(blocked, "in_progress"), "error: could not update task: in_progress task %s has incomplete blocker: %s", blocked, id)

	reader := graphOf(t, loop.ToolsOn(dibs.NewClient((&auth.Grant{Name: "viewer", Access: dibs.AccessRead}).Guard(backend))))
	reader.shows(reader.get(blocked), blocked, "pending", "")
	if refusal := reader.set(blocked, "completed"); !strings.Contains(refusal, "needs a token with write access") {
		t.Errorf("a reader's update gives %s", refusal)
	}

	// A list is whole or refused.
	for range dibs.MaxPageRows {
		check(native.Create(ctx, dibs.CreateRequest{Title: "more"}))
	}
	g.is(g.do(list, `{}`), "error: could not list task: task store limit exceeded: too many tasks")
}
