// Package mcpkit serves a set of tools over MCP: stateless streamable HTTP, the
// older SSE transport, and stdio. Tools know nothing of the MCP library.
//
// The library answers everything but a well-formed tools/call. That one takes a
// direct path, on which the message is parsed once and the result encoded once.
//
// Invariants:
//   - a call's context ends when its caller goes, and never by another caller's
//     cancel notice;
//   - a tool that panics fails its own call only;
//   - an unknown tool is a result with isError, which a model can read.
package mcpkit

import (
	"context"
	"fmt"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/transport/httpkit"
)

// Toolset is one MCP server's worth of tools.
type Toolset struct {
	Name         string
	Instructions string
	Tools        []Tool
}

// Tool is one MCP tool.
type Tool struct {
	Name         string
	Description  string
	InputSchema  jsontext.Value
	OutputSchema jsontext.Value // optional
	Annotations  Annotations
	Handler      Handler
}

// Handler carries out one call. The arguments are the JSON as it was sent, of
// any type and unchecked but for its syntax; if there were none, they are {}.
type Handler func(ctx context.Context, client *dibs.Client, arguments []byte) Result

// Annotations are hints to the client. Nil leaves one out.
type Annotations struct {
	ReadOnly, Destructive, Idempotent, OpenWorld *bool
}

// Result is a tool's answer.
type Result struct {
	Text       string         // one text block; if empty, the content is []
	Structured jsontext.Value // a valid JSON object on one line; optional
	IsError    bool
}

// JSON gives v both as the text and as the structured content.
func JSON(v any) Result {
	text, err := httpkit.Marshal(v)
	if err != nil {
		return Errorf("the reply could not be encoded: %v", err)
	}
	return Result{Text: string(text), Structured: text}
}

// Errorf gives a tool error that has only text.
func Errorf(format string, args ...any) Result {
	return Result{Text: fmt.Sprintf(format, args...), IsError: true}
}
