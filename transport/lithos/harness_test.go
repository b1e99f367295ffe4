package lithos_test

import (
	"fmt"
	"io"
	"net/http"
	"reflect"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"go.uber.org/goleak"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/internal/server"
	"github.com/dibs/dibs/internal/testcluster"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const unknownID = "00000000-0000-4000-8000-000000000000"

// object is JSON as a client that knows no Go types sees it.
type object = map[string]any

// peer is a Lithos client of one board, with a native client of the same.
type peer struct {
	t      *testing.T
	url    string // ends in /lithos
	token  string
	native *dibs.Client
}

func inMemory(config *server.Config) { config.Dir = "" }

func newPeer(t *testing.T, configure ...func(*server.Config)) *peer {
	t.Parallel()
	c := testcluster.Start(t, 1, append(configure, inMemory)...)
	return &peer{t: t, url: c.URL() + "/lithos", native: c.Client()}
}

// onOneNodeAndAFollower runs test on both, with a way to get a client of a fresh board.
func onOneNodeAndAFollower(t *testing.T, test func(t *testing.T, board func(*testing.T, string) *peer)) {
	t.Parallel()
	for name, size := range map[string]int{"one node": 1, "follower": 3} {
		t.Run(name, func(t *testing.T) {
			c := testcluster.Start(t, size, inMemory)
			url, native := c.URL(), c.Client()
			if size > 1 {
				url = c.Follower().URL
			}
			test(t, func(t *testing.T, board string) *peer {
				return &peer{t: t, url: url + "/b/" + board + "/lithos", native: native.Board(board)}
			})
		})
	}
}

type wrapped struct {
	Content []struct {
		Type string `json:"type"`
		Text string `json:"text"`
	} `json:"content"`
	Structured jsontext.Value `json:"structuredContent"`
	IsError    *bool          `json:"isError"`
}

var toolError = object{"$tool_error": true}

// try returns the unwrapped answer as JSON, and an error if it was not wrapped as Lithos does.
func (p *peer) try(tool, arguments string) (string, error) {
	body := fmt.Sprintf(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"lithos_%s","arguments":%s}}`, tool, arguments)
	req, _ := http.NewRequest(http.MethodPost, p.url+"/mcp", strings.NewReader(body))
	req.Header.Set("Content-Type", "application/json")
	if p.token != "" {
		req.Header.Set("Authorization", "Bearer "+p.token)
	}
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return "", err
	}
	defer resp.Body.Close()
	text, _ := io.ReadAll(resp.Body)
	var reply struct {
		Result wrapped `json:"result"`
	}
	if err := json.Unmarshal(text, &reply); err != nil || reply.Result.IsError == nil {
		return "", fmt.Errorf("no result in %.300s", text)
	}
	r, answer := reply.Result, "null"
	if len(r.Content) == 1 && r.Content[0].Type == "text" {
		answer = r.Content[0].Text
	}
	want := answer
	switch {
	case *r.IsError && r.Structured == nil && answer != "null":
		return encode(toolError), nil
	case tool == "agent_info":
		want = `{"result":` + answer + `}`
	}
	if *r.IsError || string(r.Structured) != want || (answer == "null") != (len(r.Content) == 0) {
		return "", fmt.Errorf("badly wrapped: %.300s", text)
	}
	return answer, nil
}

func (p *peer) text(tool, format string, args ...any) string {
	p.t.Helper()
	answer, err := p.try(tool, fmt.Sprintf(format, args...))
	if err != nil {
		p.t.Fatalf("%s: %v", tool, err)
	}
	return answer
}

// ok makes a call that must be accepted.
func (p *peer) ok(tool, format string, args ...any) object {
	p.t.Helper()
	answer := decode[object](p.t, p.text(tool, format, args...))
	if answer["status"] == "error" || reflect.DeepEqual(answer, toolError) {
		p.t.Fatalf("%s %s: %v", tool, fmt.Sprintf(format, args...), answer)
	}
	return answer
}

// create makes a task with more arguments, each after a comma, and returns its id.
func (p *peer) create(more string, args ...any) string {
	p.t.Helper()
	return p.ok("task_create", `{"title":"t","agent":"lead"`+more+`}`, args...)["task_id"].(string)
}

func decode[T any](t *testing.T, text string) (v T) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), &v); err != nil {
		t.Fatalf("%.200s: %v", text, err)
	}
	return v
}

func encode(v any) string {
	text, _ := json.Marshal(v, json.Deterministic(true))
	return string(text)
}
