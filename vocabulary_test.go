package dibs

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
)

func TestTimeSpellings(t *testing.T) {
	for text, want := range map[string]string{
		"2027-01-02T15:04:05.000001+00:00": "2027-01-02T15:04:05.000001+00:00",
		"2027-01-02t17:04:05+02:00":        "2027-01-02T15:04:05.000000+00:00",
		"2027-01-02 15:04:05.5":            "2027-01-02T15:04:05.500000+00:00",
		"2027-01-02T15:04:05.123456789Z":   "2027-01-02T15:04:05.123456+00:00",
		"2027-01-02T15:04:05-0130":         "2027-01-02T16:34:05.000000+00:00",
		" 2027-01-02 ":                     "2027-01-02T00:00:00.000000+00:00",
	} {
		if got, err := ParseTime(text); err != nil || got.String() != want {
			t.Errorf("%q gave %s, %v", text, got, err)
		}
	}
	for _, text := range []string{"soon", "01/02/2027", "2027-13-01", "9999-12-31T23:59:59-05:00"} {
		if got, err := ParseTime(text); err == nil {
			t.Errorf("%q gave %s", text, got)
		}
	}
}

func TestMetadataIsKeptExactly(t *testing.T) {
	stored := JSON(`{"z":9007199254740993, "drop":1,"deep":{"a":1}}`)
	const patch = `{"drop":null,"deep":{"b":null},"absent":null,"\u00e9":1.50}`
	if got := stored.Merge(patch); got != `{"z":9007199254740993,"deep":{"b":null},"é":1.50}` {
		t.Errorf("Merge gave %s", got)
	}
	if got := stored.Pick([]string{"drop", "other"}).Overlay(`{"drop":null}`); got != `{"drop":null}` {
		t.Errorf("Pick and Overlay gave %s", got)
	}
}

func FuzzMetadata(f *testing.F) {
	f.Add(`{"a":1,"b":[{"c":null}]}`, `{ "a" : null, "d":"\u00e9"}`)
	f.Fuzz(func(t *testing.T, stored, patch string) {
		if JSON(stored).CheckObject() != nil || JSON(patch).CheckObject() != nil {
			return
		}
		merged := JSON(stored).Merge(JSON(patch))
		if merged != "" && merged.CheckObject() != nil {
			t.Fatalf("got %s", merged)
		}
		for key, value := range JSON(patch).Members() {
			if got := merged.Get(key); got != value && (value != "null" || got != "") {
				t.Fatalf("%q is %s, not %s", key, got, value)
			}
		}
	})
}

func TestCleanPaths(t *testing.T) {
	if got, err := CleanPaths([]string{"./a//b/", `a\b`, " c "}); err != nil || !slices.Equal(got, []string{"a/b", "c"}) {
		t.Errorf("got %q, %v", got, err)
	}
	for _, path := range []string{"", ".", "/etc", `C:\x`, "a/../b", "\xff"} {
		if got, err := CleanPaths([]string{path}); err == nil {
			t.Errorf("%q gave %q", path, got)
		}
	}
}

func TestBadRequestsNameTheirField(t *testing.T) {
	deep := JSON(strings.Repeat(`{"a":`, MaxMetadataDepth+1) + "1" + strings.Repeat("}", MaxMetadataDepth+1))
	for _, test := range []struct {
		scope Scope
		req   Request
		code  Code
		field string
	}{
		{Scope{}, &CreateRequest{Title: " "}, ErrInvalidInput, "title"},
		{Scope{}, &CreateRequest{Title: "\xff"}, ErrInvalidInput, "title"},
		{Scope{}, &CreateRequest{Title: strings.Repeat("x", MaxTitleBytes+1)}, ErrTooLarge, "title"},
		{Scope{}, &CreateRequest{Title: "T", Metadata: deep}, ErrInvalidInput, "metadata"},
		{Scope{}, &CreateRequest{Title: "T", Metadata: "[]"}, ErrInvalidInput, "metadata"},
		{Scope{}, &CreateRequest{Title: "T", Metadata: `{"a":1,"a":2}`}, ErrInvalidInput, "metadata"},
		{Scope{}, &CreateRequest{Title: "T", TaskType: TypeGate}, ErrInvalidInput, "metadata"},
		{Scope{}, &CreateRequest{Title: "T", Key: "00000000-0000-4000-8000-00000000000A"}, ErrInvalidInput, "key"},
		{Scope{}, &PlanRequest{Tasks: []PlanTask{{"a", CreateRequest{Title: "T"}}, {"a", CreateRequest{Title: "T"}}}}, ErrInvalidInput, "tasks[1].ref"},
		{Scope{}, &PullRequest{}, ErrInvalidInput, "agent"},
		{Scope{Agent: "a"}, &PullRequest{TTLSecs: -1}, ErrInvalidInput, "ttl_secs"},
		{Scope{}, &ListRequest{Cursor: "next"}, ErrInvalidInput, "cursor"},
		{Scope{Board: "a/b"}, &StatsRequest{}, ErrInvalidInput, "board"},
		{Scope{RequestID: "1"}, &StatsRequest{}, ErrInvalidInput, "request_id"},
	} {
		_, err := NewCall(test.scope, test.req)
		if err == nil || err.Code != test.code || err.Field != test.field || !strings.HasPrefix(err.Message, test.field) {
			t.Errorf("%T: got %v, want %s about %s", test.req, err, test.code, test.field)
		}
	}
}

func TestErrorsMatchAndEncode(t *testing.T) {
	err := fmt.Errorf("wrapped: %w", &Error{Code: ErrClaimHeld, Message: "m", TaskID: "t"})
	if !errors.Is(err, ErrClaimHeld) || errors.Is(err, ErrClaimLost) {
		t.Error("errors.Is does not go by the code")
	}
	if text, _ := json.Marshal(AsError(err)); string(text) != `{"status":"error","code":"claim_held","message":"m","task_id":"t"}` {
		t.Errorf("got %s", text)
	}
}

func TestOperationsAreUnique(t *testing.T) {
	for _, op := range Ops {
		if OpByCode(op.Code) != op || OpByName(op.Name) != op || OpOf(op.NewRequest()) != op {
			t.Errorf("%s shares its code, name or request type", op.Name)
		}
	}
}
