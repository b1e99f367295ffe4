package tirith_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/internal/auth"
	"github.com/dibs/dibs/internal/direct"
	"github.com/dibs/dibs/internal/testcluster"
	"github.com/dibs/dibs/transport/tirith"
)

func steps(text string) scriptCase { return scriptCase{steps: strings.Split(text, "\n")} }

func connect(t *testing.T, url string) (*sdk.ClientSession, toolCaller) {
	session, err := sdk.NewClient(&sdk.Implementation{Name: "test"}, nil).Connect(t.Context(), &sdk.StreamableClientTransport{Endpoint: url}, nil)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { session.Close() })
	return session, func(ctx context.Context, tool string, arguments object) object {
		result, err := session.CallTool(ctx, &sdk.CallToolParams{Name: tool, Arguments: arguments})
		if ctx.Err() != nil {
			return object{"status": "cancelled"} // the client has hung up, so no result can reach it
		}
		if err != nil || len(result.Content) != 1 {
			return object{"status": fmt.Sprint(result, err)}
		}
		return withLine(t, []byte(encode(result.StructuredContent)), result.Content[0].(*sdk.TextContent).Text, result.IsError)
	}
}

// TestThroughAFollower runs each case that needs no fake clock over real MCP.
func TestThroughAFollower(t *testing.T) {
	cluster := testcluster.Start(t, 3)
	url, client := cluster.Follower().URL, cluster.Client()
	for i, c := range readCases(t) {
		if slices.ContainsFunc(c.steps, func(step string) bool { return strings.HasPrefix(step, "advance") }) {
			continue
		}
		t.Run(c.name, func(t *testing.T) {
			board := fmt.Sprint("case", i)
			_, call := connect(t, url+"/b/"+board+"/tirith/mcp")
			c.run(t, client.Board(board), call)
		})
	}

	t.Run("the list of tools", func(t *testing.T) {
		session, _ := connect(t, url+"/tirith/mcp")
		listed, err := session.ListTools(t.Context(), nil)
		if err != nil {
			t.Fatal(err)
		}
		byName := object{}
		for _, tool := range listed.Tools {
			byName[tool.Name] = tool
		}
		s := &script{T: t}
		want := s.decode(`{
			"claim": {"inputSchema":{"required":["agent","paths","reason"]},"outputSchema":{"required":["status"]},"annotations":{"destructiveHint":false}},
			"release": {"annotations":{"destructiveHint":false,"idempotentHint":true}},
			"task_list": {"inputSchema":{"required":["agent"],"properties":{"limit":{"default":20}}},"annotations":{"readOnlyHint":true}},
			"status": {"inputSchema":{"required":"$"}}}`)
		if len(byName) != 12 || !s.matches(want, s.decode(encode(byName))) {
			t.Errorf("the tools are %s", encode(byName))
		}
	})

	t.Run("news outlives the leader and is told once", func(t *testing.T) {
		_, call := connect(t, url+"/tirith/mcp")
		steps(`a claim {"paths":["f"],"reason":"","ttl_secs":1}
b claim {"paths":["f"],"reason":"","wait_secs":60}
b message_send {"to":"a","text":"mine now"}`).run(t, client, call)
		cluster.Leader().Restart()
		cluster.WaitReady()
		steps(`a status {} -> {"claims":1,"lost":[{"path":"f"}],"inbox":[{"text":"mine now"}]}
a status {} -> {"lost":"$","inbox":"$"}`).run(t, client, call)
	})
}

func TestMessageLength(t *testing.T) {
	client := dibs.NewClient(direct.New(time.Now))
	steps(fmt.Sprintf(`a message_send {"to":"b","text":"%sé"} -> invalid
a message_send {"to":"b","text":"%[1]s"}
b message_list {} -> {"inbox":[{"text":"~^é{200}$"}],"messages":[{"text":"%[1]s"}]}`, strings.Repeat("é", 1000)),
	).run(t, client, callerOf(t, tirith.Tools(), client))
}

func TestOwnerTimeoutIsASetting(t *testing.T) {
	for timeout, status := range map[time.Duration]string{time.Minute: "todo", 0: "in_progress"} {
		synctest.Test(t, func(t *testing.T) {
			client := dibs.NewClient(direct.New(time.Now))
			steps(`a task_create {"title":"T"}
a task_pull {}
advance 61s
b task_list {} -> {"tasks":[{"status":"`+status+`"}]}
advance 9000h
b task_list {} -> {"tasks":[{"status":"`+status+`"}]}`).run(t, client, callerOf(t, tirith.ToolsWithOwnerTimeout(timeout), client))
		})
	}
}

func TestAReadOnlyTokenReadsAndTakesNoNews(t *testing.T) {
	backend := direct.New(time.Now)
	writer, reader := dibs.NewClient(backend), dibs.NewClient((&auth.Grant{Name: "viewer", Access: dibs.AccessRead}).Guard(backend))
	steps(`a task_create {"title":"T"}
a claim {"paths":["f"],"reason":""}
b message_send {"to":"a","text":"hello"}`).run(t, writer, callerOf(t, tirith.Tools(), writer))
	steps(`a task_list {} -> {"count":1,"inbox":"$"}
a claims_list {} -> {"count":1}
a message_list {"unread":true} -> {"count":1}
a status {} -> {"claims":1}
a guide {}
a task_list {"status":"x"} -> {"status":"invalid","message":"~^status"}
a task_pull {} -> {"status":"invalid","message":"~needs a token with write access"}`).run(t, reader, callerOf(t, tirith.Tools(), reader))
	steps(`a status {} -> {"inbox":[{"text":"hello"}]}`).run(t, writer, callerOf(t, tirith.Tools(), writer))
}

type noQuorum struct{ dibs.Backend }

func (noQuorum) Call(context.Context, *dibs.Call) (any, error) {
	return nil, dibs.Errorf(dibs.ErrOutcomeUnknown, "the leader went away")
}

func TestAnOutageIsAnErrorAndNoRefusal(t *testing.T) {
	client := dibs.NewClient(noQuorum{})
	steps(`a task_pull {} -> {"status":"error","code":"outcome_unknown"}`).run(t, client, callerOf(t, tirith.Tools(), client))
}
