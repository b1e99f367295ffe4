package tirith_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-json-experiment/json"
	"go.uber.org/goleak"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/internal/args"
	"github.com/dibs/dibs/internal/direct"
	"github.com/dibs/dibs/transport/mcpkit"
	"github.com/dibs/dibs/transport/tirith"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// A file in testdata has cases that each begin "== NAME", on an empty board.
// A case has one step a line:
//
//	AGENT TOOL JSON -> EXPECTED       the agent "-" sends no name
//	native AGENT OPERATION JSON -> EXPECTED
//	start AGENT TOOL JSON             a call that has to wait
//	waiting | cancel AGENT | served AGENT -> EXPECTED
//	advance DURATION
//
// EXPECTED is a status, ok if it is left out, or JSON that the result contains,
// with its text line as "_line". There, null matches only null, "$" means that
// the key is absent, "~re" is a pattern, and "$x" binds an id or token for later
// steps, in which "$x8" is its first 8 characters.
type scriptCase struct {
	name  string
	steps []string
}

func readCases(t *testing.T) (cases []scriptCase) {
	files, _ := filepath.Glob("testdata/*.txt")
	for _, file := range files {
		text, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		for _, block := range strings.Split("\n"+string(text), "\n== ")[1:] {
			lines := strings.Split(block, "\n")
			cases = append(cases, scriptCase{lines[0], lines[1:]})
		}
	}
	if len(cases) == 0 {
		t.Fatal("no cases")
	}
	return cases
}

type object = map[string]any

// toolCaller returns the structured content, with the text line added.
type toolCaller func(ctx context.Context, tool string, arguments object) object

func callerOf(t *testing.T, set mcpkit.Toolset, client *dibs.Client) toolCaller {
	return func(ctx context.Context, name string, arguments object) object {
		for _, tool := range set.Tools {
			if tool.Name == name {
				result := tool.Handler(ctx, client, []byte(encode(arguments)))
				return withLine(t, result.Structured, result.Text, result.IsError)
			}
		}
		return object{"status": "no such tool"}
	}
}

func withLine(t *testing.T, structured []byte, line string, isError bool) (result object) {
	if err := json.Unmarshal(structured, &result); err != nil || isError != (result["status"] == "error") {
		t.Errorf("the result %s (%s) has isError %v: %v", structured, line, isError, err)
		return nil
	}
	result["_line"] = line
	return result
}

func encode(v any) string {
	text, _ := json.Marshal(v, json.Deterministic(true))
	return string(text)
}

func TestScripts(t *testing.T) {
	for _, c := range readCases(t) {
		t.Run(c.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				client := dibs.NewClient(direct.New(time.Now))
				c.run(t, client, callerOf(t, tirith.Tools(), client))
			})
		})
	}
}

type script struct {
	*testing.T
	client *dibs.Client
	call   toolCaller
	bound  map[string]string
	waits  map[string]wait
}

type wait struct {
	cancel context.CancelFunc
	result chan object
}

var variable = regexp.MustCompile(`\$[a-z]+8?`)

func (c scriptCase) run(t *testing.T, client *dibs.Client, call toolCaller) {
	s := &script{t, client, call, map[string]string{}, map[string]wait{}}
	for _, line := range c.steps {
		if line == "" || line[0] == '#' {
			continue
		}
		action, expected, _ := strings.Cut(variable.ReplaceAllStringFunc(line, s.expand), " -> ")
		got := s.step(action)
		if got == nil {
			continue
		}
		want := any(object{"status": "ok"})
		if strings.HasPrefix(expected, "{") {
			want = s.decode(expected)
		} else if expected != "" {
			want = object{"status": expected}
		}
		if !s.matches(want, got) {
			t.Fatalf("%s\n got %s\nwant %s", action, encode(got), encode(want))
		}
	}
}

func (s *script) expand(name string) string {
	if value, ok := s.bound[name]; ok {
		return value
	}
	return name
}

func (s *script) decode(text string) (value object) {
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		s.Fatalf("%s: %v", text, err)
	}
	return value
}

// step returns nil if there is no result to check.
func (s *script) step(action string) object {
	verb, rest, _ := strings.Cut(action, " ")
	switch verb {
	case "advance":
		by, err := time.ParseDuration(rest)
		if err != nil {
			s.Fatal(err)
		}
		time.Sleep(by)
		synctest.Wait()
	case "native":
		return s.native(strings.SplitN(rest, " ", 3))
	case "start":
		agent, tool, arguments := s.parse(rest)
		ctx, cancel := context.WithCancel(s.Context())
		w := wait{cancel, make(chan object, 1)}
		s.waits[agent] = w
		go func() { w.result <- s.call(ctx, tool, arguments) }()
		s.awaitWaiters()
	case "waiting":
		s.awaitWaiters()
	case "cancel", "served":
		w := s.waits[rest]
		if delete(s.waits, rest); verb == "served" {
			return <-w.result
		}
		w.cancel()
		defer s.awaitWaiters()
		return <-w.result
	default:
		_, tool, arguments := s.parse(action)
		return s.call(s.Context(), tool, arguments)
	}
	return nil
}

func (s *script) parse(action string) (agent, tool string, arguments object) {
	words := strings.SplitN(action, " ", 3)
	if arguments = s.decode(words[2]); words[0] != "-" {
		arguments["agent"] = words[0]
	}
	return words[0], words[1], arguments
}

// awaitWaiters returns once exactly the calls that were started are in a queue.
func (s *script) awaitWaiters() {
	for began := time.Now(); ; time.Sleep(time.Millisecond) {
		stats, err := s.client.Stats(s.Context())
		if err == nil && stats.Waiters == len(s.waits) {
			return
		}
		for agent, w := range s.waits {
			if len(w.result) > 0 {
				s.Fatalf("%s does not wait, but got %s", agent, encode(<-w.result))
			}
		}
		if time.Since(began) > 20*time.Second {
			s.Fatalf("want %d waiters: %+v, %v", len(s.waits), stats, err)
		}
	}
}

func (s *script) native(words []string) object {
	client, req, refusal := args.Request(s.client.As(words[0]), dibs.OpByName(words[1]), []byte(words[2]))
	if refusal != nil {
		s.Fatal(refusal)
	}
	reply, err := client.Do(s.Context(), req)
	if err != nil {
		return object{"status": string(dibs.AsError(err).Code)}
	}
	result := s.decode(encode(reply))
	result["status"] = "ok"
	return result
}

func (s *script) matches(want, got any) bool {
	switch want := want.(type) {
	case object:
		members, ok := got.(object)
		for key, value := range want {
			member, present := members[key]
			ok = ok && present == (value != "$") && (!present || s.matches(value, member))
		}
		return ok
	case []any:
		items, ok := got.([]any)
		ok = ok && len(items) == len(want)
		for i := range want {
			ok = ok && s.matches(want[i], items[i])
		}
		return ok
	case string:
		text, ok := got.(string)
		if pattern, isPattern := strings.CutPrefix(want, "~"); isPattern {
			return ok && regexp.MustCompile(pattern).MatchString(text)
		}
		if ok && strings.HasPrefix(want, "$") {
			s.bound[want], s.bound[want+"8"] = text, fmt.Sprintf("%.8s", text)
			return true
		}
	}
	return want == got
}
