package lithos_test

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/dibs/dibs"
)

// step is one call and its expected answer.
type step struct {
	Scenario string `json:"scenario"`
	Tool     string `json:"tool"`
	Args     object `json:"args"`
	Result   any    `json:"result"`
	line     int
}

func TestCallsRecordedFromLithos(t *testing.T) {
	text, err := os.ReadFile("../../../shared/contracts/lithos-transcripts.jsonl")
	if errors.Is(err, fs.ErrNotExist) {
		t.Skip("the recording is not beside the repository:", err)
	} else if err != nil {
		t.Fatal(err)
	}
	scenarios := map[string][]step{}
	for i, line := range strings.Split(strings.TrimSpace(string(text)), "\n") {
		s := decode[step](t, line)
		s.Tool, s.line = strings.TrimPrefix(s.Tool, "lithos_"), i+1
		scenarios[s.Scenario] = append(scenarios[s.Scenario], s)
	}
	replayAll(t, scenarios)
}

// A script has lines of the form TOOL ARGUMENTS -> ANSWER. An answer that is a
// bare word is a refusal's code, or tool_error. A "$name" binds to an id or a
// stamp that no other name has, and "$absent" says that a key must be missing.
func TestScripts(t *testing.T) {
	files, _ := filepath.Glob("testdata/*.txt")
	if len(files) == 0 {
		t.Fatal("there are no scripts")
	}
	scenarios := map[string][]step{}
	for _, file := range files {
		text, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		name := filepath.Base(file)
		for i, line := range strings.Split(string(text), "\n") {
			if line = strings.TrimSpace(line); line != "" && line[0] != '#' {
				scenarios[name] = append(scenarios[name], parseStep(t, i+1, line))
			}
		}
	}
	replayAll(t, scenarios)
}

func parseStep(t *testing.T, number int, line string) step {
	call, answer, _ := strings.Cut(line, " -> ")
	tool, arguments, _ := strings.Cut(call, " ")
	s := step{Tool: tool, Args: decode[object](t, arguments), line: number}
	switch {
	case answer == "tool_error":
		s.Result = toolError
	case answer == "null" || answer[0] == '{':
		s.Result = decode[any](t, answer)
	default:
		s.Result = object{"status": "error", "code": answer, "message": "*"}
	}
	return s
}

func replayAll(t *testing.T, scenarios map[string][]step) {
	onOneNodeAndAFollower(t, func(t *testing.T, board func(*testing.T, string) *peer) {
		for name, steps := range scenarios {
			t.Run(name, func(t *testing.T) {
				p, bound := board(t, name), bindings{}
				for _, s := range steps {
					if err := p.replay(s, bound); err != nil {
						t.Fatalf("line %d, %s %s: %v", s.line, s.Tool, encode(s.Args), err)
					}
				}
			})
		}
	})
}

func (p *peer) replay(s step, bound bindings) error {
	got := decode[any](p.t, p.text(s.Tool, "%s", encode(bound.substitute(decode[any](p.t, encode(s.Args))))))
	if err := bound.match("the answer", s.Result, got); err != nil {
		return fmt.Errorf("%w\nin %s", err, encode(got))
	}
	answer, _ := got.(object)
	want, _ := s.Result.(object)
	if (answer["status"] == "error" || answer["$tool_error"] != nil) && want["code"] == nil && want["$tool_error"] == nil {
		return fmt.Errorf("refused: %s", encode(got))
	}
	if expiry, isLease := cmp.Or(answer["expires_at"], answer["new_expires_at"]).(string); isLease {
		minutes := 60.0
		if given, ok := s.Args["ttl_minutes"]; ok {
			minutes = min(max(decode[float64](p.t, strings.Trim(encode(given), `"`)), 1), 480)
		}
		at, _ := dibs.ParseTime(expiry)
		if off := time.Until(at.Std()) - time.Duration(minutes)*time.Minute; off.Abs() > 20*time.Second {
			return fmt.Errorf("the expiry %s is off by %v", expiry, off)
		}
	}
	return nil
}
