package fsm

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/dibs/dibs"
)

// A script in testdata/scripts has one step a line:
//
//	AGENT[,OPTION…] OPERATION JSON [-> EXPECTED]
//	advance DURATION
//	election
//	abandon LABEL | cancel LABEL
//	served LABEL -> EXPECTED
//
// The options are byname, board=B, id=REQUEST_ID, call=SLOT.SEQ and as=LABEL,
// which names a wait. EXPECTED is an error code, pending, or JSON that the reply
// must contain. In it, "$x" binds the value found and later stands for it, and
// "$" alone means that the key is absent. A wait that is served without a
// served line for it fails the script.
//
// Each script also runs with the FSM rebuilt from a snapshot after every step.
func TestScripts(t *testing.T) {
	files, _ := filepath.Glob("testdata/scripts/*.txt")
	if len(files) == 0 {
		t.Fatal("no scripts")
	}
	for _, file := range files {
		text, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		for _, restarts := range []bool{false, true} {
			t.Run(fmt.Sprintf("%s/restarts=%v", filepath.Base(file), restarts), func(t *testing.T) {
				s := &script{driver: newDriver(t), bound: map[string]string{}, waits: map[string]Command{}, served: map[uint64]Result{}}
				for number, line := range strings.Split(string(text), "\n") {
					if err := s.step(strings.TrimSpace(line)); err != nil {
						t.Fatalf("%s:%d: %s\n%v", file, number+1, line, err)
					}
					if checkInvariants(t, s.FSM); restarts {
						s.FSM = restored(t, snapshotBytes(t, s.Snapshot()))
					}
				}
				if len(s.served) > 0 {
					t.Fatal("a wait was served at the end")
				}
			})
		}
	}
}

type script struct {
	*driver
	bound  map[string]string // JSON text by "$name", with its quotes
	waits  map[string]Command
	served map[uint64]Result
}

var variable = regexp.MustCompile(`"\$\w+"`)

func (s *script) step(line string) error {
	if line == "" || line[0] == '#' {
		return nil
	}
	line = variable.ReplaceAllStringFunc(line, func(name string) string {
		if value, ok := s.bound[name]; ok {
			return value
		}
		return name
	})
	action, expected, _ := strings.Cut(line, " -> ")
	words := append(strings.SplitN(strings.TrimSpace(action), " ", 3), "", "")
	if words[0] == "served" {
		ticket := s.waits[words[1]].Ticket
		result, ok := s.served[ticket]
		if delete(s.served, ticket); !ok {
			return fmt.Errorf("%s is still waiting", words[1])
		}
		return s.expect(result, expected)
	}
	for _, result := range s.served {
		return fmt.Errorf("before this, a wait was served with %s", spell(s.tb, result))
	}
	switch words[0] {
	case "advance":
		by, err := time.ParseDuration(words[1])
		s.collect(s.advance(by))
		return err
	case "election":
		s.term++
		s.collect(s.apply())
	case "abandon", "cancel":
		c := s.waits[words[1]]
		if c.Op, c.Body = OpAbandon, nil; words[0] == "cancel" {
			c.Ticket = 0
		}
		s.collect(s.apply(c))
	default:
		return s.call(words[0], words[1], words[2], expected)
	}
	return nil
}

func (s *script) collect(applied Applied) Applied {
	for _, delivery := range applied.Deliveries {
		s.served[delivery.Ticket] = delivery.Result
	}
	return applied
}

func (s *script) call(caller, name, arguments, expected string) error {
	op := dibs.OpByName(name)
	if op == nil {
		return fmt.Errorf("no operation %q", name)
	}
	req := op.NewRequest()
	if err := json.Unmarshal([]byte(arguments), req, json.RejectUnknownMembers(true)); err != nil {
		return err
	}
	options := strings.Split(caller, ",")
	scope, number, label := dibs.Scope{Agent: options[0]}, dibs.CallNumber{Session: [16]byte{1}}, ""
	for _, option := range options[1:] {
		switch key, value, _ := strings.Cut(option, "="); key {
		case "byname":
			scope.Rules |= dibs.ByName
		case "board":
			scope.Board = value
		case "id":
			scope.RequestID = "request-id-number-" + value
		case "call":
			if _, err := fmt.Sscanf(value, "%d.%d", &number.Slot, &number.Seq); err != nil {
				return fmt.Errorf("call=%s is not SLOT.SEQ: %w", value, err)
			}
		case "as":
			label = value
		default:
			return fmt.Errorf("no option %q", key)
		}
	}
	c, refusal := s.command(scope, req)
	switch {
	case refusal != nil:
		return s.expect(refuse(refusal), expected)
	case op.Kind == dibs.KindRead:
		return s.expect(read(s.tb, s.FSM, scope, req), expected)
	}
	if c.Number = number; c.Ticket != 0 && !c.isRemembered() {
		c.Number = dibs.CallNumber{Session: [16]byte{2}, Slot: uint32(c.Ticket), Seq: c.Ticket}
	}
	s.waits[label] = c
	return s.expect(s.collect(s.apply(c)).Results[0], expected)
}

func (s *script) expect(result Result, expected string) error {
	switch expected = strings.TrimSpace(expected); {
	case expected == "":
		expected = `{"code":"$"}`
	case expected == "pending":
		expected = `"pending"`
	case expected[0] != '{':
		expected = `{"code":` + strconv.Quote(expected) + `}`
	}
	if got := spell(s.tb, result); !s.contains(got, expected) {
		return fmt.Errorf("got %s", got)
	}
	return nil
}

// contains compares objects by the keys that want has, and lists item for item.
func (s *script) contains(got, want string) bool {
	switch {
	case want == `"$"` || got == "":
		return want == `"$"` && got == ""
	case variable.FindString(want) == want:
		s.bound[want] = got
		return true
	case want[0] == '{' && got[0] == '{':
		for key, value := range dibs.JSON(want).Members() {
			if !s.contains(dibs.JSON(got).Get(key), value) {
				return false
			}
		}
		return want != "{}" || got == "{}"
	case want[0] == '[':
		var gots, wants []jsontext.Value
		if json.Unmarshal([]byte(got), &gots) != nil || json.Unmarshal([]byte(want), &wants) != nil || len(gots) != len(wants) {
			return false
		}
		for i := range wants {
			if !s.contains(string(gots[i]), string(wants[i])) {
				return false
			}
		}
		return true
	default:
		return got == want
	}
}
