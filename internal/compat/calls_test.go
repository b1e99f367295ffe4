package compat

import (
	"bytes"
	"fmt"
	"maps"
	"os"
	"slices"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/dibs/dibs"
)

// call is a line of calls.jsonl.
type call struct {
	Op        dibs.OpCode    `json:"op"`
	Board     string         `json:"board"`
	Agent     string         `json:"agent,omitzero"`
	RequestID string         `json:"request_id,omitzero"`
	Rules     dibs.Rules     `json:"rules,omitzero"`
	Request   jsontext.Value `json:"request"`
	Reply     jsontext.Value `json:"reply"` // a later version may add fields
}

func encode(t *testing.T, value any) jsontext.Value {
	t.Helper()
	text, err := json.Marshal(value, json.Deterministic(true))
	check(t, err)
	return text
}

func (f fixture) calls(t *testing.T) (calls []call) {
	text, err := os.ReadFile(f.callsPath())
	check(t, err)
	for line := range bytes.Lines(text) {
		var c call
		check(t, json.Unmarshal(line, &c))
		calls = append(calls, c)
	}
	if len(calls) == 0 {
		t.Fatalf("%s is empty", f.callsPath())
	}
	return calls
}

func (f fixture) repeatCalls(t *testing.T, client *dibs.Client) {
	for _, c := range f.calls(t) {
		c.repeat(t, client)
	}
}

func (c call) repeat(t *testing.T, client *dibs.Client, ignored ...string) {
	op := dibs.OpByCode(c.Op)
	request := op.NewRequest()
	check(t, json.Unmarshal(c.Request, request, json.RejectUnknownMembers(true)))
	scope := dibs.Scope{Board: c.Board, Agent: c.Agent, RequestID: c.RequestID, Rules: c.Rules}
	reply, err := client.With(scope).Do(t.Context(), request)
	if err == nil {
		err = compare("reply", encode(t, reply), c.Reply, ignored)
	}
	if err != nil {
		t.Errorf("%s %s on board %s: %v", op.Name, c.Request, c.Board, err)
	}
}

// compare names the first part of want that got lacks. Numbers are compared as
// text, since metadata keeps large ones exactly.
func compare(path string, got, want jsontext.Value, ignored []string) error {
	gotFields, wantFields := partsOf[map[string]jsontext.Value](got), partsOf[map[string]jsontext.Value](want)
	gotItems, wantItems := partsOf[[]jsontext.Value](got), partsOf[[]jsontext.Value](want)
	switch {
	case gotFields != nil && wantFields != nil:
		for _, name := range slices.Sorted(maps.Keys(wantFields)) {
			if err := compare(path+"."+name, gotFields[name], wantFields[name], ignored); err != nil && !slices.Contains(ignored, name) {
				return err
			}
		}
	case len(wantItems) > 0 && len(gotItems) == len(wantItems):
		for i := range wantItems {
			if err := compare(fmt.Sprintf("%s[%d]", path, i), gotItems[i], wantItems[i], ignored); err != nil {
				return err
			}
		}
	case !bytes.Equal(got, want):
		return fmt.Errorf("%s is %s, want %s", path, got, want)
	}
	return nil
}

// partsOf returns nil if value is not of that kind.
func partsOf[Parts map[string]jsontext.Value | []jsontext.Value](value jsontext.Value) (parts Parts) {
	if json.Unmarshal(value, &parts) != nil {
		return nil
	}
	return parts
}
