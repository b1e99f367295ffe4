package mcp_test

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/go-cmp/cmp"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"go.uber.org/goleak"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/internal/args"
	"github.com/dibs/dibs/internal/testcluster"
	"github.com/dibs/dibs/transport/mcp"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func connect(t *testing.T, url, version string) *sdk.ClientSession {
	t.Helper()
	transport := &sdk.StreamableClientTransport{Endpoint: url, HTTPClient: &http.Client{Transport: &http.Transport{DisableKeepAlives: true}}}
	session, err := sdk.NewClient(&sdk.Implementation{Name: "test"}, nil).Connect(t.Context(), transport, &sdk.ClientSessionOptions{ProtocolVersion: version})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { session.Close() })
	return session
}

// answer has the fields of every reply that these tests read.
type answer struct {
	Task       dibs.Task      `json:"task"`
	Claim      dibs.Claim     `json:"claim"`
	Lock       dibs.Lock      `json:"lock"`
	Tasks      []dibs.Brief   `json:"tasks"`
	Total      int            `json:"total"`
	NextCursor string         `json:"next_cursor"`
	Unblocked  []string       `json:"unblocked"`
	Findings   []dibs.Finding `json:"findings"`
	More       int            `json:"more_findings"`
	Cut        struct {
		Fields []string `json:"fields"`
	} `json:"cut"`

	Code   dibs.Code    `json:"code"`
	Field  string       `json:"field"`
	Hint   string       `json:"hint"`
	Holder *dibs.Holder `json:"holder"`
}

// call checks that text and structure agree, and that a refusal is marked as one.
func call(t *testing.T, session *sdk.ClientSession, tool, format string, values ...any) (a answer) {
	t.Helper()
	result, err := session.CallTool(t.Context(), &sdk.CallToolParams{Name: tool, Arguments: raw(fmt.Sprintf(format, values...))})
	if err != nil {
		t.Fatal(err)
	}
	text := []byte(result.Content[0].(*sdk.TextContent).Text)
	var fromText any
	if json.Unmarshal(text, &fromText) != nil || json.Unmarshal(text, &a) != nil || !cmp.Equal(fromText, result.StructuredContent) {
		t.Fatalf("%s: the text is %s, but the structure %v", tool, text, result.StructuredContent)
	}
	if result.IsError != (a.Code != "") || result.IsError && a.Hint == "" {
		t.Fatalf("%s: isError is %v for %s", tool, result.IsError, text)
	}
	return a
}

type raw string

func (r raw) MarshalJSON() ([]byte, error) { return []byte(r), nil }

func rpc(t *testing.T, url, method, params string) testcluster.Response {
	return testcluster.Do(t, http.MethodPost, url+"/mcp",
		`{"jsonrpc":"2.0","id":1,"method":"`+method+`","params":`+params+`}`, "Content-Type", "application/json")
}

func TestEveryToolOnEveryProtocolVersion(t *testing.T) {
	url := testcluster.Start(t, 3).Follower().URL
	for _, version := range []string{"2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25", "2026-07-28"} {
		session, used := connect(t, url+"/b/v"+version+"/mcp", version), map[string]bool{}
		ok := func(tool, format string, values ...any) answer {
			t.Helper()
			used[tool] = true
			a := call(t, session, tool, format, values...)
			if a.Code != "" {
				t.Fatalf("%s on %s: %+v", tool, version, a)
			}
			return a
		}
		ok("task_create", `{"title":"42","key":"a","tags":"[\"x\"]","metadata":"{\"n\":12345678901234567890}"}`)
		ok("task_plan", `{"tasks":[{"ref":"b","key":"b","title":"B","depends_on":["a"]}]}`)
		edited := ok("task_update", `{"task_id":"a","priority":"3","title":"","tags":[],"metadata":null,"description":""}`).Task
		if edited.Title != "42" || edited.Priority != 3 || len(edited.Tags) != 1 || edited.Metadata != `{"n":12345678901234567890}` {
			t.Errorf("blanks left %+v", edited)
		}
		token := ok("task_pull", `{"agent":"ana","ttl_secs":"600"}`).Claim.Token
		if held := call(t, session, "task_claim", `{"task_id":"a","agent":"bo"}`); held.Code != dibs.ErrClaimHeld || held.Holder.Agent != "ana" {
			t.Errorf("a second claim gave %+v", held)
		}
		ok("task_renew", `{"task_id":"a","token":%q}`, token)
		ok("finding_post", `{"task_id":"a","summary":"seen"}`)
		if done := ok("task_complete", `{"task_id":"a","token":%q,"force":"false"}`, token); len(done.Unblocked) != 1 {
			t.Errorf("completing gave %+v", done)
		}
		ok("task_release", `{"task_id":"b","token":%q}`, ok("task_claim", `{"task_id":"b","agent":"bo"}`).Claim.Token)
		ok("task_cancel", `{"task_id":"b"}`)
		ok("task_reopen", `{"task_id":"b"}`)
		ok("path_unlock", `{"token":%q}`, ok("path_lock", `{"paths":["src"],"agent":"bo"}`).Lock.Token)
		if ok("task_list", `{}`).Total != 2 || len(ok("task_get", `{"task_id":"a"}`).Findings) != 1 {
			t.Error("the board is not as the calls left it")
		}
		listed, err := session.ListTools(t.Context(), nil)
		if err != nil || len(listed.Tools) != 15 {
			t.Fatalf("listed %v, %v", listed, err)
		}
		for _, tool := range listed.Tools {
			if bad := call(t, session, tool.Name, `{"nonsense":1}`); !used[tool.Name] || bad.Field != "nonsense" {
				t.Errorf("%s: used is %v, and an unknown argument gave %+v", tool.Name, used[tool.Name], bad)
			}
		}
	}
}

func TestToolListIsSmallAndFlat(t *testing.T) {
	list := rpc(t, testcluster.Start(t, 1).URL(), "tools/list", "{}").Body
	if len(list) > 14_000 {
		t.Errorf("the list has %d bytes", len(list))
	}
	for _, banned := range []string{"$ref", "anyOf", "oneOf", "allOf", `"type":[`, "request_id"} {
		if strings.Contains(list, banned) {
			t.Errorf("the list has %s", banned)
		}
	}
	for _, op := range dibs.Ops {
		var walk func(s *args.Schema)
		walk = func(s *args.Schema) {
			if s == nil || s.Type == "" {
				t.Fatalf("%s has a field or item without a type", op.Name)
			}
			if s.Type == "array" {
				walk(s.Items)
			}
			for _, p := range s.Properties {
				walk(p.Schema)
			}
		}
		walk(args.ToolSchema(op.NewRequest()))
	}
}

func TestLongRepliesFitAndKeepTheirTokens(t *testing.T) {
	cluster := testcluster.Start(t, 1)
	client := cluster.Client().As("ana")
	small := func(tool, format string, values ...any) answer {
		t.Helper()
		got := rpc(t, cluster.URL(), "tools/call", fmt.Sprintf(`{"name":%q,"arguments":%s}`, tool, fmt.Sprintf(format, values...)))
		if len(got.Body) >= 8000 {
			t.Errorf("%s gave %d bytes", tool, len(got.Body))
		}
		var response struct {
			Result struct {
				Structured answer `json:"structuredContent"`
			} `json:"result"`
		}
		got.Decode(t, &response)
		return response.Result.Structured
	}
	long := strings.Repeat("é \"quoted\" \\ \x01\n", 10_000)
	root := dibs.CreateRequest{Key: "root", Title: long[:3996+4], Description: long, Priority: 1, Metadata: dibs.JSON(`{"big":"` + strings.Repeat("x", 9000) + `","small":1}`)}
	for i := range 200 {
		root.Tags, root.Paths = append(root.Tags, fmt.Sprint(strings.Repeat("t", 200), i)), append(root.Paths, fmt.Sprint(strings.Repeat("p", 900), i))
	}
	plan := dibs.PlanRequest{Tasks: []dibs.PlanTask{{Ref: "root", CreateRequest: root}}}
	for i := range 600 {
		plan.Tasks = append(plan.Tasks, dibs.PlanTask{Ref: fmt.Sprint(i),
			CreateRequest: dibs.CreateRequest{Title: strings.Repeat([]string{"a", `"`}[i/300], 300), DependsOn: []string{"root"}}})
	}
	if _, err := client.Plan(t.Context(), plan); err != nil {
		t.Fatal(err)
	}

	seen := map[string]bool{}
	for page := small("task_list", `{}`); ; page = small("task_list", `{"cursor":%q}`, page.NextCursor) {
		for _, task := range page.Tasks {
			seen[task.ID] = true
		}
		if page.NextCursor == "" {
			break
		}
	}
	if len(seen) != len(plan.Tasks) {
		t.Errorf("paging showed %d tasks", len(seen))
	}

	pulled := small("task_pull", `{"agent":"ana"}`)
	if !strings.Contains(fmt.Sprint(pulled.Cut.Fields), fmt.Sprintf("of %d bytes", len(long))) || pulled.Task.Metadata != `{"small":1}` ||
		!strings.HasPrefix(long, strings.TrimSuffix(pulled.Task.Description, "…")) {
		t.Errorf("the pull gave %+v", pulled)
	}
	for i := range 25 {
		small("finding_post", `{"task_id":"root","summary":"%d %s"}`, i, strings.Repeat("s", 9000))
	}
	if got := small("task_get", `{"task_id":"root"}`); len(got.Findings)+got.More != 25 || !strings.HasPrefix(got.Findings[len(got.Findings)-1].Summary, "24 ") {
		t.Errorf("the latest finding is not among %+v", got)
	}
	done := small("task_complete", `{"task_id":"root","token":%q}`, pulled.Claim.Token)
	if len(done.Unblocked) == 0 || !strings.Contains(fmt.Sprint(done.Cut.Fields), "of 600 items") {
		t.Errorf("completing gave %+v", done)
	}
	small("task_reopen", `{"task_id":"root"}`)

	session := connect(t, cluster.URL()+"/mcp", "")
	if whole := call(t, session, "task_get", `{"task_id":"root","full":true}`); whole.Task.Description != long || len(whole.Task.Tags) != 200 {
		t.Error("full did not give the whole task")
	}
	paths, _ := json.Marshal(root.Paths)
	if token := small("path_lock", `{"agent":"ana","paths":%s}`, paths).Lock.Token; small("path_unlock", `{"token":%q}`, token).Code != "" {
		t.Error("a cut lock lost its token")
	}
}

// waitRecorder notes how long a call may wait.
type waitRecorder struct{ call *dibs.Call }

func (*waitRecorder) Close() error { return nil }

func (r *waitRecorder) Call(_ context.Context, call *dibs.Call) (any, error) {
	r.call = call
	return call.Op.NewReply(), nil
}

func TestWaitsAreCapped(t *testing.T) {
	others := map[string]string{"task_claim": `,"task_id":"a"`, "path_lock": `,"paths":["a"]`}
	for _, tool := range mcp.Tools().Tools {
		if strings.Contains(string(tool.InputSchema), `"wait_secs"`) {
			var backend waitRecorder
			result := tool.Handler(t.Context(), dibs.NewClient(&backend).As("ana"), jsontext.Value(`{"wait_secs":99999`+others[tool.Name]+`}`))
			if result.IsError || backend.call.Wait != dibs.MaxMCPWait {
				t.Errorf("%s gave %s", tool.Name, result.Text)
			}
		}
	}
}

func TestAbandonedWaitAndRestart(t *testing.T) {
	cluster := testcluster.Start(t, 1)
	client, session := cluster.Client(), connect(t, cluster.URL()+"/mcp", "2025-11-25")
	waiters := func(n int) {
		testcluster.Eventually(t, fmt.Sprint(n, " wait"), func() bool {
			stats, err := client.Stats(t.Context())
			return err == nil && stats.Waiters == n
		})
	}
	ctx, giveUp := context.WithCancel(t.Context())
	var waiter sync.WaitGroup
	waiter.Go(func() {
		_, _ = session.CallTool(ctx, &sdk.CallToolParams{Name: "task_pull", Arguments: raw(`{"agent":"gone","wait_secs":50}`)})
	})
	waiters(1)
	giveUp()
	waiter.Wait()
	waiters(0)

	call(t, session, "task_create", `{"title":"A"}`)
	pulled := call(t, session, "task_pull", `{"agent":"ana"}`)
	cluster.Nodes[0].Restart()
	if done := call(t, session, "task_complete", `{"task_id":%q,"token":%q}`, pulled.Task.ID, pulled.Claim.Token); done.Code != "" || done.Task.Attempts != 0 {
		t.Errorf("after a restart: %+v", done)
	}
}
