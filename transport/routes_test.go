package transport_test

import (
	"errors"
	"net/http"
	"strings"
	"testing"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/internal/auth"
	"github.com/dibs/dibs/internal/server"
	"github.com/dibs/dibs/internal/testcluster"
)

const (
	reader = "reader-0123456789abcdef"
	writer = "writer-0123456789abcdef"
	admin  = "admin-0123456789abcdef"
	local  = "local-0123456789abcdef" // an admin of the board web only
)

func startGuarded(t *testing.T) *testcluster.Cluster {
	tokens, err := auth.Parse("r read " + reader + "; w write " + writer + "; a admin " + admin + "; l admin " + local + " web")
	if err != nil {
		t.Fatal(err)
	}
	return testcluster.Start(t, 1, func(c *server.Config) { c.Tokens, c.Pprof, c.AllowHosts = tokens, true, []string{"Dibs.Example"} })
}

var (
	guardedRoutes = []string{"/v1/task_list", "/v1/events", "/v1/status", "/v1/stream", "/v1/backup", "/v1/nothing", "/mcp", "/mcp/",
		"/openapi.json", "/metrics", "/debug/pprof/heap", "/tirith/mcp", "/loop/mcp",
		"/lithos/mcp", "/lithos/sse", "/lithos/messages/", "/lithos/events"}
	publicRoutes = []string{"/healthz", "/readyz", "/lithos/health", "/"}
)

func get(t *testing.T, url string, headers ...string) testcluster.Response {
	t.Helper()
	return testcluster.Do(t, http.MethodGet, url, "", headers...)
}

func post(t *testing.T, url, token, body string) testcluster.Response {
	t.Helper()
	return testcluster.Do(t, http.MethodPost, url, body, "Authorization", "Bearer "+token, "Content-Type", "application/json")
}

func TestEveryRouteNeedsAToken(t *testing.T) {
	url := startGuarded(t).URL()
	for _, prefix := range []string{"", "/b/web"} {
		for _, route := range guardedRoutes {
			for _, header := range []string{"", "Bearer wrong-0123456789abcdef"} {
				if got := get(t, url+prefix+route, "Authorization", header); got.Status != 401 || got.Header.Get("WWW-Authenticate") == "" {
					t.Errorf("%s%s with %q gave %+v", prefix, route, header, got)
				}
			}
		}
		for _, route := range publicRoutes {
			if got := get(t, url+prefix+route); got.Status != 200 {
				t.Errorf("%s%s gave %+v", prefix, route, got)
			}
		}
	}
}

func TestAccess(t *testing.T) {
	url := startGuarded(t).URL()
	for _, c := range []struct {
		token, method, path string
		status              int
	}{
		{reader, "POST", "/v1/task_list", 200},
		{reader, "POST", "/v1/board_delete", 403},
		{reader, "GET", "/metrics", 200},
		{writer, "GET", "/v1/backup", 403},
		{writer, "GET", "/debug/pprof/heap", 403},
		{local, "GET", "/b/web/v1/backup", 403},
		{local, "GET", "/metrics", 403},
		{local, "GET", "/v1/events", 403},
		{local, "GET", "/v1/status", 200},
		{local, "POST", "/b/web/v1/board_delete", 200},
		{local, "POST", "/b/web/../api/v1/task_list", 403},
		{local, "POST", "/b/web%2F..%2Fapi/v1/task_list", 400},
		{admin, "GET", "/v1/backup", 200},
		{admin, "GET", "/debug/pprof/heap", 200},
		{admin, "POST", "/peer/hello", 403},
	} {
		if got := testcluster.Do(t, c.method, url+c.path, "", "Authorization", "Bearer "+c.token); got.Status != c.status {
			t.Errorf("%+v gave %d: %.200q", c, got.Status, got.Body)
		}
	}
	const create = `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"task_create","arguments":{"title":"A"}}}`
	if got := post(t, url+"/mcp", reader, create); !strings.Contains(got.Body, `"code":"forbidden"`) {
		t.Errorf("a reader's write over MCP gave %+v", got)
	}
}

func TestTheStreamKeepsTheSameRules(t *testing.T) {
	cluster := startGuarded(t)
	cluster.Dial.Token = local
	client := cluster.Client()
	if _, err := client.Board("web").Create(t.Context(), dibs.CreateRequest{Title: "A"}); err != nil {
		t.Error(err)
	}
	if _, err := client.List(t.Context(), dibs.ListRequest{}); !errors.Is(err, dibs.ErrForbidden) {
		t.Errorf("another board gave %v", err)
	}
}

func TestRequestIDsAreScopedToTokenAndBoard(t *testing.T) {
	url, replies := startGuarded(t).URL(), map[string]bool{}
	for _, c := range [][2]string{{writer, ""}, {writer, "/b/default"}, {admin, ""}, {writer, "/b/web"}} {
		replies[post(t, url+c[1]+"/v1/task_create", c[0], `{"title":"A","request_id":"0123456789abcdef"}`).Body] = true
	}
	if len(replies) != 3 {
		t.Errorf("want the first two alike and the others apart, in %v", replies)
	}
}

func TestForeignOriginsAndHosts(t *testing.T) {
	cluster := startGuarded(t)
	url := cluster.URL()
	for _, headers := range [][]string{
		{"Origin", "http://evil.example"}, {"Origin", "null"}, {"Origin", "http://127.0.0.1:1"},
		{"Host", "evil.example"}, {"Host", "localhost.evil.example", "Origin", "http://localhost.evil.example"}, {"Host", "192.0.2.1"},
		{"Sec-Fetch-Site", "cross-site", "Sec-Fetch-Dest", "script"},
	} {
		for _, route := range append(append([]string{"/b/web/mcp", "/peer/hello"}, guardedRoutes...), publicRoutes...) {
			if got := get(t, url+route, append(headers, "Authorization", "Bearer "+admin)...); got.Status != 403 {
				t.Errorf("%s with %q gave %d", route, headers, got.Status)
			}
		}
	}
	for _, headers := range [][]string{
		{"Origin", url}, {"Host", "localhost:1"}, {"Host", "[::1]"}, {"Host", "dibs.example", "Origin", "https://dibs.example"},
		{"Sec-Fetch-Site", "cross-site", "Sec-Fetch-Dest", "document"},
	} {
		if got := get(t, url+"/", headers...); got.Status != 200 {
			t.Errorf("%q gave %+v", headers, got)
		}
	}
}

func TestMetricsAndProbes(t *testing.T) {
	cluster := testcluster.Start(t, 1)
	url := cluster.URL()
	post(t, url+"/v1/task_create", "", `{"title":"A"}`)
	post(t, url+"/v1/task_get", "", `{"task_id":"nothing"}`)
	if _, err := cluster.Client().List(t.Context(), dibs.ListRequest{}); err != nil {
		t.Fatal(err)
	}
	before := cluster.Nodes[0].Status().AppliedIndex
	get(t, url+"/readyz")
	get(t, url+"/healthz", "Host", "evil.example")
	metrics := get(t, url+"/metrics").Body
	for _, line := range []string{
		`dibs_calls_total{code="ok",op="task_create"} 1`, `dibs_calls_total{code="task_not_found",op="task_get"} 1`,
		`dibs_calls_total{code="ok",op="task_list"} 1`, `dibs_http_refused_total{code="forbidden"} 1`,
		"dibs_tasks 1", "dibs_raft_leader 1", "dibs_commit_seconds_count ", "go_gc_heap_live_bytes ",
	} {
		if !strings.Contains(metrics, "\n"+line) {
			t.Errorf("the metrics lack %s", line)
		}
	}
	if after := cluster.Nodes[0].Status().AppliedIndex; after != before {
		t.Errorf("probing moved the log from %d to %d", before, after)
	}
	if got := get(t, url+"/debug/pprof/heap"); got.Status != 404 {
		t.Errorf("profiles are served unasked: %d", got.Status)
	}
}
