// Package lithos speaks the coordination half of Lithos 0.5: its 24 MCP tools,
// its change feed and its health check, over the tasks of a dibs board.
//
// Invariants:
//   - it keeps no state, so any node can answer any call;
//   - a tool that writes sends one command at most, and reads nothing before it;
//   - a refusal is an ordinary answer with one of Lithos's codes, chosen in
//     Lithos's order of checks, and has changed nothing;
//   - its claims are held by name, and it never ends a claim that has a token.
package lithos

import (
	"context"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/internal/args"
	"github.com/dibs/dibs/transport/mcpkit"
)

// Tools returns the tools under their Lithos names.
func Tools() mcpkit.Toolset {
	return mcpkit.Toolset{
		Name: "dibs-lithos",
		Instructions: "A task board that agents share. Find work with lithos_task_ready, claim it, renew the claim while " +
			"you work, then complete it. Any task id may be cut to its first 6 or more characters. A refused call " +
			`answers {"status":"error","code":...,"message":...} and changes nothing.`,
		Tools: []mcpkit.Tool{
			write("task_create", createTask, "Create a task, an epic or a gate."),
			write("task_update", updateTask, "Change the title, description, tags or metadata of a task of any status."),
			read("task_get", getTask, "Read one task, without its claims."),
			read("task_status", taskStatus, "Read one task with its live claims or, with no task_id, every open task."),
			read("task_list", listTasks, "List the tasks that pass every filter, newest first."),
			write("task_complete", completeTask, "Complete an open task and drop its claims. Tells which tasks became ready."),
			write("task_cancel", cancelTask, "Cancel an open task and drop its claims. Tasks that depend on it stay blocked."),
			write("task_reopen", reopenTask, "Open a completed or cancelled task again. Tells which tasks became blocked."),
			write("task_claim", claimTask, "Claim one aspect of an open task for a time. The holder may claim again."),
			write("task_renew", renewClaim, "Restart your live claim, counting from now."),
			write("task_release", releaseClaim, "Give your claim back."),
			write("task_edge_upsert", upsertEdge, "Link two tasks, or replace the metadata of that link."),
			read("task_edge_list", listEdges, "List the links of a task, outgoing ones first."),
			read("task_ready", readyTasks, "List the open tasks that nothing holds back, newest first, claimed ones too."),
			read("task_blocked", blockedTasks, "List the open tasks that are held back, newest first, each with its blockers."),
			read("task_children", listChildren, "List the children of a task, oldest first."),
			write("task_spawn", spawnTask, "Create a follow-up to a task, linked to it."),
			write("finding_post", postFinding, "Leave a note on a task of any status."),
			read("finding_list", listFindings, "List the notes on a task, oldest first."),
			write("agent_register", registerAgent, "Describe an agent. Fields that are left out stay as they are."),
			read("agent_info", agentInfo, "Read one agent, or null if it is unknown."),
			read("agent_list", listAgents, "List agents, the latest seen first."),
			write("agent_archive", archiveAgent, "Hide an agent from lists until it next writes. Its tasks and claims stay."),
			read("stats", stats, "Count agents, open tasks and claims."),
		},
	}
}

const (
	rules    = dibs.ByName | dibs.Verbatim | dibs.IDsOnly
	argsMode = args.LooseNumbers | args.LooseBools | args.NullIsNil
)

// translation carries out one tool. Its answer is a struct to encode, JSON that
// is encoded already, or a finished mcpkit.Result.
type translation[Args any] func(ctx context.Context, client *dibs.Client, a *Args) (answer any, err error)

// presetter is for arguments whose default is not a constant.
type presetter interface {
	preset()
	describe(*args.Schema)
}

func read[Args any](name string, run translation[Args], description string) mcpkit.Tool {
	tool := write(name, run, description)
	tool.Annotations.ReadOnly = new(true)
	return tool
}

func write[Args any](name string, run translation[Args], description string) mcpkit.Tool {
	name = "lithos_" + name
	schema := args.ToolSchema(new(Args))
	if p, ok := any(new(Args)).(presetter); ok {
		p.describe(schema)
	}
	handle := func(ctx context.Context, client *dibs.Client, arguments []byte) mcpkit.Result {
		a := new(Args)
		if p, ok := any(a).(presetter); ok {
			p.preset()
		}
		if err := args.Decode(arguments, argsMode, a); err != nil {
			return mcpkit.Errorf("%s: %s", name, err.Message)
		}
		scope := client.Scope()
		scope.Rules = rules
		answer, err := run(ctx, client.With(scope), a)
		if err != nil {
			return refuse(dibs.AsError(err))
		}
		switch answer := answer.(type) {
		case mcpkit.Result:
			return answer
		case jsontext.Value:
			return mcpkit.Result{Text: string(answer), Structured: answer}
		default:
			return mcpkit.JSON(answer)
		}
	}
	return mcpkit.Tool{Name: name, Description: description, InputSchema: schema.JSON(), Handler: handle}
}
