// Package args reads the JSON arguments of a call into a struct, and describes
// that struct in JSON Schema. Both go by the same struct tags:
//
//	json      the argument's name; "-" hides the field
//	required  "true" if it may not be absent
//	default   the value of an absent argument: bare text, or else JSON
//	enum      the allowed values, for the schema only
//	doc       its description
//	mcp       "-" keeps it out of a tool's schema
//
// A refusal names the argument at fault and never repeats a value, which may
// be a token. Names are case-sensitive and may not repeat at any depth.
package args

import (
	"bytes"
	"reflect"

	"github.com/dibs/dibs"
)

// Mode says which departures from the schema a caller may make. Zero allows none.
type Mode uint16

// The departures from the schema. No mode turns another type into text.
const (
	LooseNumbers  Mode = 1 << iota // "30" and 30.0 are 30
	LooseBools                     // "true", "false", 1 and 0 are booleans
	QuotedJSON                     // a list or an object may come as JSON text
	NullIsAbsent                   // for any argument
	NullIsNil                      // null is absent only for a pointer, slice, map or dibs.JSON
	BlankIsAbsent                  // "" and [] are absent, for any type
	IgnoreUnknown                  // arguments that the struct lacks are skipped
	EmptyIsObject                  // no input at all, or null, is {}

	// Native is the mode of the native HTTP and MCP front ends.
	Native = LooseNumbers | LooseBools | QuotedJSON | NullIsAbsent | BlankIsAbsent | EmptyIsObject
)

var byteOrderMark = []byte("\uFEFF")

// Decode stores the arguments in data in the structs that targets point to;
// each argument goes to the first that has its name. Fields may be text,
// numbers, booleans, structs, dibs.JSON (an object), jsontext.Value (anything),
// other types that unmarshal themselves, and pointers to and slices of those.
// An empty list that is not taken as absent gives a slice that is not nil.
func Decode(data []byte, mode Mode, targets ...any) *dibs.Error {
	if len(data) > dibs.MaxRequestBytes {
		return dibs.Errorf(dibs.ErrTooLarge, "the arguments have %d bytes; the limit is %d", len(data), dibs.MaxRequestBytes)
	}
	data = bytes.TrimPrefix(data, byteOrderMark)
	if bare := bytes.TrimSpace(data); mode&EmptyIsObject != 0 && (len(bare) == 0 || string(bare) == "null") {
		data = []byte("{}")
	}
	objects := make([]object, 0, 2)
	for _, target := range targets {
		value := reflect.ValueOf(target).Elem()
		objects = append(objects, object{plan: planOf(value.Type()), value: value})
	}
	d := newDecoder(data, mode)
	defer d.free()
	return d.whole(func() *fault { return d.object(objects) }).asError()
}

// Envelope has the arguments that ride beside the fields of every native request.
type Envelope struct {
	Agent     string `json:"agent,omitzero" doc:"Who is acting"`
	RequestID string `json:"request_id,omitzero" doc:"Random, 16 characters or more. For ten minutes, a repeat gets the first reply"`
	Stale     bool   `json:"stale,omitzero" doc:"Read this node's own copy, even without a quorum"`
}

// Request reads the arguments of a native call. It returns the request, and
// client with the call's [Envelope] laid over its scope. A front end's own
// arguments go into more.
func Request(client *dibs.Client, op *dibs.Op, data []byte, more ...any) (*dibs.Client, dibs.Request, *dibs.Error) {
	scope, req := client.Scope(), op.NewRequest()
	envelope := Envelope{Agent: scope.Agent, RequestID: scope.RequestID, Stale: scope.Stale}
	if err := Decode(data, Native, append([]any{req, &envelope}, more...)...); err != nil {
		return nil, nil, err
	}
	scope.Agent, scope.RequestID, scope.Stale = envelope.Agent, envelope.RequestID, envelope.Stale
	return client.With(scope), req, nil
}
