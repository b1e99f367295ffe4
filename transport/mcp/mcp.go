// Package mcp is the native MCP front end: one tool for each row of dibs.Ops
// that is marked as one.
//
// Invariants:
//   - the whole answer is in both the text and the structured content;
//   - a reply is under 8 KB in all, unless the caller asked for more or sent a
//     plan whose ids alone are longer; one that was cut says so, and a cut never
//     touches a token;
//   - no call waits longer than dibs.MaxMCPWait;
//   - a refusal is a result with isError and a hint of what to do next.
package mcp

import (
	"context"
	"time"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/internal/args"
	"github.com/dibs/dibs/transport/mcpkit"
)

const instructions = `A task board shared with other agents. Send your own name as agent in every write. ` +
	`To work: task_pull, do the task, then task_complete with the token from its claim. ` +
	`Use task_renew before expires_at, and task_release if you give up. ` +
	`After claim_lost, stop working on that task. A task_id is an id, a key, or an id prefix of 6 characters or more.`

const maxWaitSecs = int(dibs.MaxMCPWait / time.Second)

// getOptions are the arguments that only the tool task_get has.
type getOptions struct {
	Full bool `json:"full,omitzero" doc:"Do not cut a long reply short"`
}

// Tools returns the native tools.
func Tools() mcpkit.Toolset {
	set := mcpkit.Toolset{Name: "dibs", Instructions: instructions}
	for _, op := range dibs.Ops {
		if op.Tool {
			set.Tools = append(set.Tools, mcpkit.Tool{
				Name: op.Name, Description: op.Summary, InputSchema: schemaOf(op).JSON(),
				Annotations: annotationsOf(op), Handler: handlerOf(op),
			})
		}
	}
	return set
}

func isGet(op *dibs.Op) bool { return op == dibs.OpOf(new(dibs.GetRequest)) }

// schemaOf leaves request_id out, since a model would send the same one twice.
func schemaOf(op *dibs.Op) *args.Schema {
	schema := args.ToolSchema(op.NewRequest())
	if isGet(op) {
		schema.Properties = append(schema.Properties, args.ToolSchema(new(getOptions)).Properties...)
	}
	agent := &args.Schema{Type: "string", Description: "Your name"}
	if wait := schema.Properties.Get("wait_secs"); wait != nil {
		wait.Description += "; at most " + dibs.MaxMCPWait.String()
		agent.Description += ", which a claim or lock needs"
	}
	if op.Kind == dibs.KindWrite {
		schema.Properties = append(schema.Properties, args.Property{Name: "agent", Schema: agent})
	}
	return schema
}

// annotationsOf states only what differs from the protocol's wary defaults.
func annotationsOf(op *dibs.Op) mcpkit.Annotations {
	hints := mcpkit.Annotations{OpenWorld: new(false)}
	switch op.NewRequest().(type) {
	case *dibs.GetRequest, *dibs.ListRequest:
		hints.ReadOnly = new(true)
	case *dibs.CreateRequest, *dibs.PlanRequest, *dibs.PullRequest, *dibs.RenewRequest,
		*dibs.PostFindingRequest, *dibs.LockRequest, *dibs.UnlockRequest:
		hints.Destructive = new(false)
	}
	return hints
}

func handlerOf(op *dibs.Op) mcpkit.Handler {
	takesOptions := isGet(op)
	return func(ctx context.Context, client *dibs.Client, arguments []byte) mcpkit.Result {
		var options getOptions
		var more []any
		if takesOptions {
			more = []any{&options}
		}
		client, req, refusal := args.Request(client, op, arguments, more...)
		if refusal != nil {
			return refuse(refusal)
		}
		switch req := req.(type) {
		case *dibs.ListRequest:
			return list(ctx, client, *req)
		case *dibs.PullRequest:
			req.WaitSecs = min(req.WaitSecs, maxWaitSecs)
		case *dibs.ClaimRequest:
			req.WaitSecs = min(req.WaitSecs, maxWaitSecs)
		case *dibs.LockRequest:
			req.WaitSecs = min(req.WaitSecs, maxWaitSecs)
		}
		reply, err := client.Do(ctx, req)
		switch {
		case err != nil:
			return refuse(err)
		case options.Full:
			return mcpkit.JSON(reply)
		}
		return fit(reply)
	}
}

const (
	// pageBytes of briefs, sent twice and once escaped, fit in maxReplyBytes.
	pageBytes = 3400
	// askedPageBytes bounds a page whose limit was given: clients drop a longer text.
	askedPageBytes = 36_000
)

func list(ctx context.Context, client *dibs.Client, req dibs.ListRequest) mcpkit.Result {
	if req.MaxBytes = pageBytes; req.Limit > 0 {
		req.MaxBytes = askedPageBytes
	}
	for {
		page, err := client.List(ctx, req)
		if err != nil {
			return refuse(err)
		}
		// Only titles full of quotes, which grow when escaped, need a second round.
		if result := mcpkit.JSON(page); req.Limit > 0 || fits(result) || len(page.Tasks) <= 1 {
			return result
		}
		req.MaxBytes = max(req.MaxBytes/2, 1)
	}
}
