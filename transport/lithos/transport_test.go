package lithos_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/internal/auth"
	"github.com/dibs/dibs/internal/server"
	"github.com/dibs/dibs/internal/testcluster"
	"github.com/dibs/dibs/transport/lithos"
)

func TestAnMCPClientOnBothTransports(t *testing.T) {
	t.Parallel()
	c := testcluster.Start(t, 1, inMemory)
	for board, transport := range map[string]sdk.Transport{
		"default": &sdk.SSEClientTransport{Endpoint: c.URL() + "/lithos/sse"},
		"old":     &sdk.SSEClientTransport{Endpoint: c.URL() + "/b/old/lithos/sse"},
		"new":     &sdk.StreamableClientTransport{Endpoint: c.URL() + "/b/new/lithos/mcp"},
	} {
		t.Run(board, func(t *testing.T) {
			session, err := sdk.NewClient(&sdk.Implementation{Name: "test"}, nil).Connect(t.Context(), transport, nil)
			if err != nil {
				t.Fatal(err)
			}
			defer session.Close()
			listed, err := session.ListTools(t.Context(), nil)
			if err != nil || len(listed.Tools) != 24 {
				t.Fatalf("tools: %v, %v", listed, err)
			}
			call := func(name string, arguments object) *sdk.CallToolResult {
				result, err := session.CallTool(t.Context(), &sdk.CallToolParams{Name: name, Arguments: arguments})
				if err != nil || result.IsError {
					t.Fatalf("%s: %v, %v", name, result, err)
				}
				return result
			}
			id := call("lithos_task_create", object{"title": board, "agent": "ana"}).StructuredContent.(object)["task_id"].(string)
			if got, err := c.Client().Board(board).Get(t.Context(), dibs.GetRequest{TaskID: id}); err != nil || got.Task.Title != board {
				t.Errorf("the native client sees %v, %v", got, err)
			}
			if got := call("lithos_agent_info", object{"id": "nobody"}); len(got.Content) != 0 || encode(got.StructuredContent) != `{"result":null}` {
				t.Errorf("an unknown agent: %+v", got)
			}
		})
	}
}

func TestSchemasTellTheDefaults(t *testing.T) {
	schemas := map[string]any{}
	for _, tool := range lithos.Tools().Tools {
		schemas[tool.Name] = decode[any](t, string(tool.InputSchema))
	}
	want := decode[any](t, `{
		"lithos_task_claim": {"required":["task_id","aspect","agent"],"properties":{"ttl_minutes":{"type":"integer","default":60}}},
		"lithos_task_ready": {"required":"$absent","properties":{"limit":{"default":50},"with_claims":{"default":true}}},
		"lithos_stats": {"type":"object","properties":{}}}`)
	if err := (bindings{}).match("schemas", want, schemas); err != nil {
		t.Error(err)
	}
}

func TestHealth(t *testing.T) {
	for ready, want := range map[bool]string{
		true:  `{"status":"ok","timestamp":"$now","components":{"coordination":{"status":"ok","error":"$absent"}}}`,
		false: `{"status":"degraded","components":{"coordination":{"status":"unavailable","error":"*"}}}`,
	} {
		w := httptest.NewRecorder()
		lithos.Health(func() bool { return ready }).ServeHTTP(w, httptest.NewRequest(http.MethodGet, "/", nil))
		err := bindings{}.match("health", decode[any](t, want), decode[any](t, w.Body.String()))
		if err != nil || w.Code != map[bool]int{true: http.StatusOK, false: http.StatusServiceUnavailable}[ready] {
			t.Errorf("ready=%v: HTTP %d, %v", ready, w.Code, err)
		}
	}
}

func TestWithBearerTokens(t *testing.T) {
	t.Parallel()
	token := strings.Repeat("r", 32)
	tokens, err := auth.Parse("viewer read " + token)
	if err != nil {
		t.Fatal(err)
	}
	c := testcluster.Start(t, 1, inMemory, func(c *server.Config) { c.Tokens = tokens })
	p := &peer{t: t, url: c.URL() + "/lithos", token: token}
	p.expect(`
		task_create {"title":"x","agent":"a"} -> tool_error
		task_list {} -> {"tasks":[]}`)
	for route, want := range map[string]int{"/health": 200, "/mcp": 401, "/sse": 401, "/messages/": 401, "/events": 401} {
		if got := testcluster.Do(t, http.MethodGet, p.url+route, ""); got.Status != want {
			t.Errorf("%s without a token: HTTP %d, want %d", route, got.Status, want)
		}
	}
}
