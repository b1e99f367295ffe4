package loop_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/google/uuid"
	"go.uber.org/goleak"

	"github.com/dibs/dibs/transport/loop"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const (
	create = iota
	update
	get
	list

	rejected = "error: invalid task arguments"
	unknown  = "11111111-2222-4333-8444-555555555555"
)

// graph calls one bundle, or one board over MCP.
type graph struct {
	*testing.T
	do func(tool int, arguments string) string
}

func graphOf(t *testing.T, tools []*loop.Tool) graph {
	return graph{t, func(tool int, arguments string) string {
		_, artifact, err := tools[tool].Prepare(uuid.New(), []byte(arguments))
		if err != nil {
			if artifact != nil {
				t.Errorf("%s was rejected, yet has an artifact", arguments)
			}
			return "error: " + err.Error()
		}
		text, err := tools[tool].Execute(t.Context(), artifact)
		if err != nil {
			t.Error(err)
		}
		return text
	}}
}

func newGraph(t *testing.T) graph { return graphOf(t, loop.NewTools()) }

func (g graph) call(tool int, format string, args ...any) string {
	return g.do(tool, fmt.Sprintf(format, args...))
}

// add creates a task with more members, such as `,"blockedBy":[]`, and returns its id.
func (g graph) add(more string, args ...any) string {
	g.Helper()
	return g.idOf(g.call(create, `{"subject":"S","description":"D"`+more+`}`, args...))
}

func (g graph) idOf(result string) string {
	g.Helper()
	var parsed struct {
		Task struct {
			ID string `json:"id"`
		} `json:"task"`
	}
	if err := json.Unmarshal([]byte(result), &parsed); err != nil || parsed.Task.ID == "" {
		g.Fatalf("got %.200s, want a task", result)
	}
	return parsed.Task.ID
}

func (g graph) update(id, more string, args ...any) string {
	return g.call(update, `{"taskId":"`+id+`"`+more+`}`, args...)
}

func (g graph) set(id, status string) string { return g.update(id, `,"status":%q`, status) }
func (g graph) get(id string) string         { return g.call(get, `{"taskId":%q}`, id) }
func (g graph) count() int                   { return strings.Count(g.do(list, `{}`), `"id":`) }

func (g graph) is(got, format string, args ...any) {
	g.Helper()
	if want := fmt.Sprintf(format, args...); got != want {
		g.Errorf("\n got %.300s\nwant %.300s", got, want)
	}
}

// shows wants the task that add makes, with a status and more members.
func (g graph) shows(got, id, status, more string, args ...any) {
	g.Helper()
	g.is(got, `{"task":{"id":%q,"subject":"S","description":"D","status":%q%s}}`, id, status, fmt.Sprintf(more, args...))
}

func quotedList(ids []string) string {
	text, _ := json.Marshal(ids)
	return string(text)
}
