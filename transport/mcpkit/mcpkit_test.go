package mcpkit_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"sync"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"go.uber.org/goleak"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/internal/testcluster"
	"github.com/dibs/dibs/transport/httpkit"
	"github.com/dibs/dibs/transport/mcpkit"
)

func TestMain(m *testing.M) {
	slog.SetDefault(slog.New(slog.DiscardHandler))
	goleak.VerifyTestMain(m)
}

// fixture has tools that show what reached them. Each call of wait hands its
// context to the test.
type fixture struct {
	set   mcpkit.Toolset
	waits chan context.Context
	url   string
}

var client = dibs.NewClient(nil).Board("b1")

func newFixture(t *testing.T) *fixture {
	f := &fixture{waits: make(chan context.Context, 300)}
	add := func(name string, handler mcpkit.Handler) {
		f.set.Tools = append(f.set.Tools, mcpkit.Tool{Name: name, InputSchema: []byte(`{"type":"object"}`), Handler: handler})
	}
	f.set.Name = "fixture"
	add("echo", func(_ context.Context, c *dibs.Client, arguments []byte) mcpkit.Result {
		return mcpkit.Result{Text: c.Scope().Board + " " + string(arguments), Structured: []byte(`{"ok":true}`)}
	})
	add("empty", func(context.Context, *dibs.Client, []byte) mcpkit.Result { return mcpkit.Result{} })
	add("panic", func(context.Context, *dibs.Client, []byte) mcpkit.Result { panic("planted") })
	add("wait", func(ctx context.Context, _ *dibs.Client, _ []byte) mcpkit.Result {
		f.waits <- ctx
		<-ctx.Done()
		return mcpkit.Result{Text: "ended"}
	})
	stream, messages := mcpkit.SSE(f.set)
	mux := http.NewServeMux()
	mux.Handle("/mcp", httpkit.Bind(client, mcpkit.HTTP(f.set)))
	mux.Handle("/b/b1/x/sse", http.StripPrefix("/b/b1", httpkit.Bind(client, stream)))
	mux.Handle("/b/b1/x/messages/", httpkit.Bind(client, messages))
	mux.Handle("/b/b2/x/messages/", httpkit.Bind(client.Board("b2"), messages))
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	f.url = server.URL
	return f
}

func (f *fixture) transports(t *testing.T) map[string]func() sdk.Transport {
	return map[string]func() sdk.Transport{
		"http": func() sdk.Transport { return &sdk.StreamableClientTransport{Endpoint: f.url + "/mcp"} },
		"sse":  func() sdk.Transport { return &sdk.SSEClientTransport{Endpoint: f.url + "/b/b1/x/sse"} },
		"stdio": func() sdk.Transport {
			in, toServer := io.Pipe()
			fromServer, out := io.Pipe()
			var serving sync.WaitGroup
			serving.Go(func() { _ = mcpkit.Stdio(t.Context(), f.set, client, in, out); in.Close() })
			t.Cleanup(serving.Wait)
			return &sdk.IOTransport{Reader: fromServer, Writer: toServer}
		},
	}
}

func TestEveryTransportAndVersion(t *testing.T) {
	f := newFixture(t)
	for name, transport := range f.transports(t) {
		for _, version := range []string{"2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25", "2026-07-28"} {
			if name == "sse" && version == "2026-07-28" {
				continue // that protocol has no such transport
			}
			t.Run(name+"/"+version, func(t *testing.T) {
				session, err := sdk.NewClient(&sdk.Implementation{Name: "test"}, nil).
					Connect(t.Context(), transport(), &sdk.ClientSessionOptions{ProtocolVersion: version})
				if err != nil {
					t.Fatal(err)
				}
				defer session.Close()
				if got := session.InitializeResult().ProtocolVersion; got != version {
					t.Errorf("agreed on %s", got)
				}
				if list, err := session.ListTools(t.Context(), nil); err != nil || len(list.Tools) != len(f.set.Tools) {
					t.Fatalf("listed %v, %v", list, err)
				}

				waiting, cancel := context.WithCancel(t.Context())
				var waiter sync.WaitGroup
				waiter.Go(func() { _, _ = session.CallTool(waiting, &sdk.CallToolParams{Name: "wait"}) })
				served := <-f.waits
				for tool, want := range map[string]struct {
					text    string
					isError bool
				}{"echo": {`b1 {"n":9007199254740993}`, false}, "empty": {"", false}, "panic": {"bug", true}, "nope": {"echo, empty", true}} {
					result, err := session.CallTool(t.Context(), &sdk.CallToolParams{Name: tool, Arguments: map[string]int64{"n": 1<<53 + 1}})
					if err != nil || result.IsError != want.isError || (len(result.Content) == 0) != (want.text == "") ||
						want.text != "" && !strings.Contains(result.Content[0].(*sdk.TextContent).Text, want.text) {
						t.Errorf("%s gave %+v, %v", tool, result, err)
					}
				}
				if served.Err() != nil {
					t.Error("the wait ended by itself")
				}
				cancel()
				<-served.Done()
				waiter.Wait()
			})
		}
	}
}

func call(tool, rest string) string {
	return `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"` + tool + `"` + rest + `}}`
}

func post(t *testing.T, url, body string, headers ...string) testcluster.Response {
	return testcluster.Do(t, http.MethodPost, url, body, append([]string{"Content-Type", "application/json"}, headers...)...)
}

func TestOneClientCannotCancelAnother(t *testing.T) {
	f := newFixture(t)
	for _, rest := range []string{"", `,"_meta":{"io.modelcontextprotocol/protocolVersion":"2025-11-25"}`} { // direct, and by the library
		ctx, hangUp := context.WithCancel(t.Context())
		var caller sync.WaitGroup
		caller.Go(func() {
			req, _ := http.NewRequestWithContext(ctx, http.MethodPost, f.url+"/mcp", strings.NewReader(call("wait", rest)))
			req.Header.Set("Content-Type", "application/json")
			if resp, err := http.DefaultClient.Do(req); err == nil {
				resp.Body.Close()
			}
		})
		served := <-f.waits
		notice := post(t, f.url+"/mcp", `{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":1}}`)
		if notice.Status != http.StatusAccepted || served.Err() != nil {
			t.Errorf("a stranger's notice got %d, and the call's context says %v", notice.Status, served.Err())
		}
		hangUp()
		<-served.Done()
		caller.Wait()
	}
}

func TestHTTPOnTheWire(t *testing.T) {
	url := newFixture(t).url + "/mcp"
	const modern = `,"_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{}}`
	modernHeaders := func(name string) []string {
		return []string{"Mcp-Protocol-Version", "2026-07-28", "Mcp-Method", "tools/call", "Mcp-Name", name}
	}
	for _, c := range []struct {
		body    string
		headers []string
		status  int
		has     string
	}{
		{"\uFEFF" + call("empty", ""), []string{"Mcp-Session-Id", "from-another-node"}, 200, `{"jsonrpc":"2.0","id":1,"result":{"content":[],"isError":false}}`},
		{call("echo", `,"arguments":null`), nil, 200, `"b1 {}"`},
		{call("echo", `,"arguments":{"a":1,"a":2}`), nil, 200, `{\"a\":1,\"a\":2}`},
		{call("echo", modern), modernHeaders("echo"), 200, `"resultType":"complete"`},
		{call("echo", modern), modernHeaders("other"), 400, `"error"`},
		{call("echo", ""), []string{"Mcp-Protocol-Version", "1999-01-01"}, 400, "1999-01-01"},
		{call("echo", ""), []string{"Content-Type", "text/plain"}, 400, "application/json"},
		{`{"jsonrpc":"2.0","id":"x","method":"initialize","params":{"protocolVersion":"1999-01-01"}}`, nil, 200, `"protocolVersion":"2025-11-25"`},
		{`{"jsonrpc":"2.0","id":1,"method":"ping"}`, nil, 200, `"result":{}`},
		{`{"jsonrpc":"2.0","id":1,"method":"subscriptions/listen"}`, nil, 404, "-32601"},
		{`{"jsonrpc":`, nil, 400, "-32700"},
		{"[" + call("echo", "") + "]", nil, 400, `"error"`},
	} {
		got := post(t, url, c.body, c.headers...)
		if got.Status != c.status || !strings.Contains(got.Body, c.has) || got.Header.Get("Mcp-Session-Id") != "" {
			t.Errorf("%s with %q gave %+v", c.body, c.headers, got)
		}
	}
	for _, method := range []string{http.MethodGet, http.MethodDelete} {
		if got := testcluster.Do(t, method, url, ""); got.Status != http.StatusMethodNotAllowed {
			t.Errorf("%s gave %d", method, got.Status)
		}
	}
}

func TestSSEEndpoint(t *testing.T) {
	f := newFixture(t)
	next := testcluster.Events(t, f.url+"/b/b1/x/sse")
	endpoint, _ := next()
	if endpoint.Name != "endpoint" || !regexp.MustCompile(`^/b/b1/x/messages/\?session_id=[0-9a-f]{32}$`).MatchString(endpoint.Data) {
		t.Fatalf("the first event is %+v", endpoint)
	}
	for path, status := range map[string]int{
		endpoint.Data + "0": 404, strings.Replace(endpoint.Data, "/b1/", "/b2/", 1): 404, endpoint.Data: 202,
	} {
		if got := post(t, f.url+path, call("empty", "")); got.Status != status {
			t.Errorf("%s gave %+v", path, got)
		}
	}
	if reply, _ := next(); reply.Name != "message" || !strings.Contains(reply.Data, `"content":[]`) {
		t.Errorf("the reply is %+v", reply)
	}
	post(t, f.url+endpoint.Data, call("wait", ""))
	post(t, f.url+endpoint.Data, call("wait", ""))
	if reply, _ := next(); !strings.Contains(reply.Data, "still in flight") {
		t.Errorf("a repeated id gave %+v", reply)
	}
}

func TestStdioSurvivesBadLinesAndAnswersAScript(t *testing.T) {
	f := newFixture(t)
	script := "\uFEFF\r\nnonsense\r\n" + strings.Repeat("x", dibs.MaxRequestBytes+1) + "\n" +
		strings.Replace(call("wait", ""), `"id":1`, `"id":2`, 1) + "\n" + call("echo", "")
	var out bytes.Buffer
	if err := mcpkit.Stdio(t.Context(), f.set, client, strings.NewReader(script), &out); err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{"-32700", "too_large", "b1 {}", "ended"} {
		if !strings.Contains(out.String(), want) || strings.Count(out.String(), "\n") != 4 {
			t.Errorf("want four lines, one with %q, in %s", want, &out)
		}
	}
}

func TestASessionsCallsAreBounded(t *testing.T) {
	f := newFixture(t)
	var script, out bytes.Buffer
	for id := range 260 {
		script.WriteString(strings.Replace(call("wait", ""), `"id":1`, fmt.Sprint(`"id":`, id), 1) + "\n")
	}
	if err := mcpkit.Stdio(t.Context(), f.set, client, &script, &out); err != nil {
		t.Fatal(err)
	}
	if refused := strings.Count(out.String(), "overloaded"); len(f.waits) != 256 || refused != 4 {
		t.Errorf("%d calls ran and %d were refused", len(f.waits), refused)
	}
}
