package args_test

import (
	"reflect"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/go-cmp/cmp"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/internal/args"
)

func native(op, body string) (dibs.Scope, dibs.Request, *dibs.Error) {
	client, req, err := args.Request(dibs.NewClient(nil).Board("b").As("preset"), dibs.OpByName(op), []byte(body))
	if err != nil {
		return dibs.Scope{}, nil, err
	}
	return client.Scope(), req, nil
}

func TestNativeAccepts(t *testing.T) {
	for _, c := range []struct {
		op, body string
		want     dibs.Request
	}{
		{"task_list", ``, &dibs.ListRequest{}},
		{"task_list", "\uFEFF {\"limit\": 3e1}\r\n", &dibs.ListRequest{Limit: 30}},
		{"task_claim", `{"task_id":"t","ttl_secs":"600","wait_secs":30.0,"takeover":"True"}`,
			&dibs.ClaimRequest{TaskID: "t", TTLSecs: 600, WaitSecs: 30, Takeover: true}},
		{"task_complete", `{"task_id":"t","force":"false"}`, &dibs.CompleteRequest{TaskID: "t"}},
		{"task_create", `{"t\u0069tle":"42","description":"null","tags":"[\"a\"]","metadata":"{\"n\": 12345678901234567890123}"}`,
			&dibs.CreateRequest{Title: "42", Description: "null", Tags: []string{"a"}, Metadata: `{"n":12345678901234567890123}`}},
		{"task_update", `{"task_id":"t","priority":0,"title":[ ],"description":null,"tags":"","metadata":[],"paths":"[]",
			"parked":"","max_attempts":"null","expected_updated_at":""}`, &dibs.UpdateRequest{TaskID: "t", Priority: new(0)}},
		{"task_update", `{"task_id":"t","metadata":{"gone":null,"x":""},"expected_updated_at":"1970-01-01T00:00:01Z"}`,
			&dibs.UpdateRequest{TaskID: "t", Metadata: `{"gone":null,"x":""}`, ExpectedUpdatedAt: 1e6}},
		{"task_plan", `{"tasks":["{\"ref\":\"a\",\"title\":\"A\",\"priority\":\"-2\"}"]}`,
			&dibs.PlanRequest{Tasks: []dibs.PlanTask{{Ref: "a", CreateRequest: dibs.CreateRequest{Title: "A", Priority: -2}}}}},
	} {
		_, got, err := native(c.op, c.body)
		if err != nil {
			t.Errorf("%s: %v", c.body, err)
		} else if diff := cmp.Diff(c.want, got); diff != "" {
			t.Errorf("%s:\n%s", c.body, diff)
		}
	}
}

func TestEnvelopeGoesIntoTheScope(t *testing.T) {
	for body, want := range map[string]dibs.Scope{
		`{"agent":"ana","request_id":"r","stale":1}`: {Board: "b", Agent: "ana", RequestID: "r", Stale: true},
		`{"agent":""}`: {Board: "b", Agent: "preset"},
	} {
		if got, _, err := native("task_list", body); err != nil || got != want {
			t.Errorf("%s gave %+v, %v", body, got, err)
		}
	}
}

func TestNativeRefuses(t *testing.T) {
	deep := strings.Repeat(`{"a":`, 70) + "1" + strings.Repeat("}", 70)
	quotedDeep, _ := json.Marshal(deep)
	for _, c := range []struct{ op, body, field, says string }{
		{"task_create", `{"titel":"x"}`, "titel", "title, description"},
		{"task_create", `{"Title":"x"}`, "Title", "not an argument"},
		{"task_create", `{"a\u001b":1}`, `a\x1b`, "not an argument"},
		{"task_create", `{"title":"x","title":"y"}`, "", `"title" twice`},
		{"task_create", `{"title":"x","metadata":{"a":{"k":1,"k":2}}}`, "metadata", `"k" twice`},
		{"task_create", `{"title":""}`, "title", "required"},
		{"task_create", `{"title":42}`, "title", "text"},
		{"task_create", "{\"title\":\"\xff\"}", "title", "UTF-8"},
		{"task_create", `{"title":"x","tags":"a,b"}`, "tags", "list"},
		{"task_create", `{"title":"x","tags":"[\"a\"] x"}`, "tags", "more text"},
		{"task_create", `{"title":"x","tags":["a",null]}`, "tags[1]", "text"},
		{"task_create", `{"title":"x","metadata":[1]}`, "metadata", "object"},
		{"task_create", `{"title":"x","metadata":` + deep + `}`, "metadata", "deep"},
		{"task_create", `{"title":"x","metadata":` + string(quotedDeep) + `}`, "metadata", "deep"},
		{"task_create", `{"title":"x","priority":1.5}`, "priority", "whole"},
		{"task_create", `{"title":"x","priority":1e-999}`, "priority", "whole"},
		{"task_create", `{"title":"x","priority":"soon"}`, "priority", "whole"},
		{"task_create", `{"title":"x","priority":99999999999999999999}`, "priority", "range"},
		{"task_get", `{"task_id":"x","history":"maybe"}`, "history", "true or false"},
		{"task_list", `{"since":"soon"}`, "since", "not a time"},
		{"event_list", `{"after":-1}`, "after", "not below 0"},
		{"task_plan", `{"tasks":[{"ref":"a","title":"A"},{"ref":"b","agent":"x"}]}`, "tasks[1].agent", "not an argument"},
		{"task_list", `[]`, "", "object"},
		{"task_list", `{} {}`, "", "more text"},
		{"task_list", `{"limit":1,}`, "", "not valid JSON"},
		{"task_list", `{"limit":1`, "", "too soon"},
	} {
		_, _, err := native(c.op, c.body)
		if err == nil || err.Code != dibs.ErrInvalidInput || err.Field != c.field || !strings.Contains(err.Message, c.says) {
			t.Errorf("%.80s gave %#v; want field %q and %q", c.body, err, c.field, c.says)
		}
	}
}

func TestTooLarge(t *testing.T) {
	for _, body := range []string{
		strings.Repeat(" ", dibs.MaxRequestBytes+1),
		`{"tasks":[` + strings.Repeat("{},", 300_000) + `{}]}`,
	} {
		if _, _, err := native("board_import", body); err == nil || err.Code != dibs.ErrTooLarge {
			t.Errorf("%d bytes gave %v", len(body), err)
		}
	}
}

type dialect struct {
	Name  string         `json:"name" required:"true" doc:"Who"`
	Kind  string         `json:"kind" default:"task" enum:"task,epic"`
	Limit int            `json:"limit" default:"50"`
	On    bool           `json:"on" mcp:"-"`
	Note  *string        `json:"note"`
	Tags  []string       `json:"tags"`
	Any   jsontext.Value `json:"any" mcp:"-"`
}

func TestEachModeAllowsOnlyItsOwn(t *testing.T) {
	bodies := map[args.Mode]string{
		args.LooseNumbers:  `{"name":"n","limit":"3"}`,
		args.LooseBools:    `{"name":"n","on":1}`,
		args.QuotedJSON:    `{"name":"n","tags":"[\"a\"]"}`,
		args.NullIsAbsent:  `{"name":"n","limit":null}`,
		args.BlankIsAbsent: `{"name":"n","limit":""}`,
		args.IgnoreUnknown: `{"name":"n","other":{"a":[1]}}`,
	}
	for mode, body := range bodies {
		if err := args.Decode([]byte(body), mode, new(dialect)); err != nil {
			t.Errorf("mode %b refused %s: %v", mode, body, err)
		}
		if args.Decode([]byte(body), ^mode, new(dialect)) == nil {
			t.Errorf("the other modes accepted %s", body)
		}
	}
}

func TestDefaultsBlanksAndNulls(t *testing.T) {
	var got dialect
	if err := args.Decode([]byte(`{"name":"","note":null,"tags":[],"any":[1, 2]}`), args.NullIsNil, &got); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(dialect{Kind: "task", Limit: 50, Tags: []string{}, Any: []byte("[1, 2]")}, got); diff != "" {
		t.Error(diff)
	}
	for _, body := range []string{``, `null`, `{}`, `{"name":"n","note":null}`} {
		if args.Decode([]byte(body), 0, new(dialect)) == nil {
			t.Errorf("the strict mode accepted %q", body)
		}
	}
}

func TestToolSchema(t *testing.T) {
	const want = `{"type":"object","properties":{"name":{"type":"string","description":"Who"},` +
		`"kind":{"type":"string","enum":["task","epic"],"default":"task"},"limit":{"type":"integer","default":50},` +
		`"note":{"type":"string"},"tags":{"type":"array","items":{"type":"string"}}},"required":["name"]}`
	if got := string(args.ToolSchema(new(dialect)).JSON()); got != want {
		t.Errorf("got %s", got)
	}
}

// FuzzDecode holds the decoder to the JSON library: whatever the strict mode
// accepts, both read alike, and no mode accepts text that is not JSON.
func FuzzDecode(f *testing.F) {
	f.Add(uint8(0), `{"title":"a\n","tags":["x"],"metadata":{"a":[1e9,null]},"priority":-3}`)
	f.Add(uint8(1), `{"tasks":"[{\"ref\":\"a\",\"title\":\"b\",\"tags\":\"[]\"}]"}`)
	f.Add(uint8(2), `{"task_id":"a","parked":"1","priority":"3.0","expected_updated_at":"2027-01-02"}`)
	f.Add(uint8(33), `{"tasks":[{"id":"a","parked":{"agent":"b"},"claims":[{"fence":3}]}]}`)
	f.Fuzz(func(t *testing.T, n uint8, body string) {
		op, bare := dibs.Ops[int(n)%len(dibs.Ops)], []byte(strings.TrimPrefix(body, "\uFEFF"))
		if err := args.Decode([]byte(body), (args.Native|args.IgnoreUnknown)&^args.EmptyIsObject, op.NewRequest()); err == nil && !jsontext.Value(bare).IsValid() {
			t.Fatal("accepted text that is not JSON")
		}
		ours, theirs := op.NewRequest(), op.NewRequest()
		if args.Decode([]byte(body), 0, ours) != nil {
			return
		}
		if err := json.Unmarshal(bare, theirs, json.RejectUnknownMembers(true)); err != nil || !reflect.DeepEqual(ours, theirs) {
			t.Fatalf("we read %+v; the library read %+v, %v", ours, theirs, err)
		}
	})
}
