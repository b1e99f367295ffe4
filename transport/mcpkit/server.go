package mcpkit

import (
	"context"
	stdjson "encoding/json"
	"log/slog"
	"runtime/debug"
	"strings"

	"github.com/mark3labs/mcp-go/mcp"
	library "github.com/mark3labs/mcp-go/server"

	"github.com/dibs/dibs/internal/version"
	"github.com/dibs/dibs/transport/httpkit"
)

// server is a toolset made ready for any of the transports.
type server struct {
	library    *library.MCPServer
	handlers   map[string]Handler
	toolNames  string
	modernTail []byte // what the 2026 protocol adds to each result
}

func newServer(set Toolset) *server {
	info := mcp.Implementation{Name: set.Name, Version: version.String()}
	s := &server{
		library: library.NewMCPServer(info.Name, info.Version,
			library.WithRecovery(), library.WithToolCapabilities(false), library.WithInstructions(set.Instructions)),
		handlers:   map[string]Handler{},
		modernTail: modernTail(info),
	}
	var names []string
	for _, tool := range set.Tools {
		names = append(names, tool.Name)
		s.handlers[tool.Name] = tool.Handler
		hints := tool.Annotations
		s.library.AddTool(mcp.Tool{
			Name: tool.Name, Description: tool.Description,
			RawInputSchema: stdjson.RawMessage(tool.InputSchema), RawOutputSchema: stdjson.RawMessage(tool.OutputSchema),
			Annotations: mcp.ToolAnnotation{ReadOnlyHint: hints.ReadOnly, DestructiveHint: hints.Destructive,
				IdempotentHint: hints.Idempotent, OpenWorldHint: hints.OpenWorld},
		}, s.callFromLibrary)
	}
	s.toolNames = strings.Join(names, ", ")
	return s
}

func (s *server) call(ctx context.Context, name string, arguments []byte) (result Result) {
	handler := s.handlers[name]
	if handler == nil {
		return Errorf("Unknown tool %.80q. The tools are: %s", name, s.toolNames)
	}
	defer func() {
		if cause := recover(); cause != nil {
			slog.Error("a tool panicked", "tool", name, "panic", cause, "stack", string(debug.Stack()))
			result = Errorf("%s failed on a bug in dibs, which the server has logged. Read the task to see whether the call took effect.", name)
		}
	}()
	if len(arguments) == 0 || string(arguments) == "null" {
		arguments = []byte("{}")
	}
	return handler(ctx, httpkit.Client(ctx), arguments)
}

type callerKey struct{}

// forLibrary keeps ctx within reach of callFromLibrary. The library matches
// cancel notices by request id alone, so in its own contexts one stateless
// client could cancel another's call.
func forLibrary(ctx context.Context) context.Context { return context.WithValue(ctx, callerKey{}, ctx) }

// callFromLibrary serves the calls that are too unusual for the direct path.
func (s *server) callFromLibrary(ctx context.Context, request mcp.CallToolRequest) (*mcp.CallToolResult, error) {
	result := s.call(ctx.Value(callerKey{}).(context.Context), request.Params.Name, request.Params.RawArguments)
	answer := &mcp.CallToolResult{RawStructuredContent: stdjson.RawMessage(result.Structured), IsError: result.IsError}
	if result.Text != "" {
		answer.Content = []mcp.Content{mcp.NewTextContent(result.Text)}
	}
	return answer, nil
}
