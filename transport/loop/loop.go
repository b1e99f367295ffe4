// Package loop speaks the task tools of the looprig agent harness: TaskCreate,
// TaskUpdate, TaskGet and TaskList, in Go and over MCP.
//
// It translates names and shapes, and keeps no state. Each call is one command
// or one read, so its limits and graph rules hold under concurrent callers too.
// Preparing a call reads no board, and executing it reads no raw arguments.
package loop

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/internal/args"
	"github.com/dibs/dibs/internal/direct"
	"github.com/dibs/dibs/transport/mcpkit"
)

// ErrInvalidArguments is every failure of [Tool.Prepare]. It says no more than
// that, so that no task text reaches a log by way of an error.
var ErrInvalidArguments = errors.New("invalid task arguments")

// Tool is one of the four tools, bound to a graph.
type Tool struct {
	*spec
	client *dibs.Client
}

// spec is a tool apart from any graph.
type spec struct {
	name, description string
	verb              string // in its errors
	readOnly          bool
	newInput          func() input
}

// input is the arguments of one call.
type input interface {
	// normalize checks what the types do not, and gives ids and metadata their one spelling.
	normalize() (valid bool)
	// execute returns what to encode as the result, and leaves the input as it is.
	execute(ctx context.Context, client *dibs.Client) (any, error)
}

var specs = []*spec{
	{name: "TaskCreate", verb: "create", newInput: func() input { return new(createInput) },
		description: "Add a pending task to this loop's task graph."},
	{name: "TaskUpdate", verb: "update", newInput: func() input { return new(updateInput) },
		description: "Change a task's text, status, blockers or metadata, or delete it. All of the change applies, or none."},
	{name: "TaskGet", verb: "get", readOnly: true, newInput: func() input { return new(getInput) },
		description: "Read one task, with the tasks that block it and those that it blocks."},
	{name: "TaskList", verb: "list", readOnly: true, newInput: func() input { return new(listInput) },
		description: "Read every task of this loop's task graph."},
}

// NewTools returns TaskCreate, TaskUpdate, TaskGet and TaskList, in that order,
// on an empty graph of their own. It lives in memory and needs no closing.
func NewTools() []*Tool { return ToolsOn(dibs.NewClient(direct.New(time.Now))) }

// ToolsOn is like [NewTools], but the graph is the client's board.
func ToolsOn(client *dibs.Client) []*Tool {
	tools := make([]*Tool, len(specs))
	for i, spec := range specs {
		tools[i] = &Tool{spec, client}
	}
	return tools
}

// Name is what a model calls the tool by.
func (t *Tool) Name() string { return t.name }

// Description tells a model what the tool does.
func (t *Tool) Description() string { return t.description }

// Schema is the JSON Schema of the tool's arguments.
func (t *Tool) Schema() []byte {
	schema := args.ToolSchema(t.newInput())
	schema.AdditionalProperties = false
	if metadata := schema.Properties.Get("metadata"); metadata != nil {
		metadata.Type = "object" // it is read as raw text, to measure it as sent
	}
	return schema.JSON()
}

// Sequential is true: a harness should run these calls one at a time, in the model's order.
func (t *Tool) Sequential() bool { return true }

// AuditSummary is the tool's name, whatever the arguments.
func (t *Tool) AuditSummary([]byte) string { return t.name }

// Request says what a prepared call would use, for a harness to permit or deny.
type Request struct {
	ToolName string
}

// Artifact is a prepared call, with its own copy of the parsed arguments.
type Artifact struct {
	executionID uuid.UUID
	tool        *spec
	input       input
}

// Token is the execution id that the call was prepared under.
func (a *Artifact) Token() string { return a.executionID.String() }

// Prepare validates raw JSON arguments, or gives [ErrInvalidArguments].
func (t *Tool) Prepare(executionID uuid.UUID, arguments []byte) (Request, *Artifact, error) {
	in := t.newInput()
	if !decodeStrictly(arguments, in) || !in.normalize() {
		return Request{}, nil, ErrInvalidArguments
	}
	return Request{ToolName: t.name}, &Artifact{executionID, t.spec, in}, nil
}

const errorPrefix = "error: "

// defaultAgent holds the tasks in progress, since these calls name no caller.
const defaultAgent = "loop"

// Execute carries out a prepared call. It returns compact JSON, or a line that
// begins "error: " for the model to read; the error is nil either way.
func (t *Tool) Execute(ctx context.Context, artifact *Artifact) (string, error) {
	if artifact == nil || artifact.tool != t.spec {
		return errorPrefix + t.name + " requires its prepared call artifact", nil
	}
	scope := t.client.Scope()
	scope.Agent, scope.Rules = cmp.Or(scope.Agent, defaultAgent), dibs.ByName|dibs.Verbatim
	result, err := artifact.input.execute(ctx, t.client.With(scope))
	var text []byte
	if err == nil {
		text, err = encode(result)
	}
	if err != nil {
		return errorPrefix + "could not " + t.verb + " task: " + detail(dibs.AsError(err)), nil
	}
	return string(text), nil
}

// Tools returns the four tools for MCP. The graph is the board of each call.
func Tools() mcpkit.Toolset {
	set := mcpkit.Toolset{Name: "dibs-loop"}
	for _, tool := range ToolsOn(nil) {
		set.Tools = append(set.Tools, mcpkit.Tool{
			Name: tool.name, Description: tool.description, InputSchema: tool.Schema(), Handler: tool.handle,
			Annotations: mcpkit.Annotations{ReadOnly: new(tool.readOnly), OpenWorld: new(false)},
		})
	}
	return set
}

func (s *spec) handle(ctx context.Context, client *dibs.Client, arguments []byte) mcpkit.Result {
	tool := &Tool{s, client}
	_, artifact, err := tool.Prepare(uuid.Nil, arguments)
	if err != nil {
		return mcpkit.Errorf("%s%v", errorPrefix, err)
	}
	text, _ := tool.Execute(ctx, artifact)
	return mcpkit.Result{Text: text, IsError: strings.HasPrefix(text, errorPrefix)}
}
