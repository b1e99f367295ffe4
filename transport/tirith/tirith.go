// Package tirith speaks the twelve board tools of Tirith, an MCP server that
// coordinates coding agents in one repository.
//
// It translates names and shapes, and keeps no state. A call by a named agent
// is one [dibs.TurnRequest], even if its arguments are refused here, because
// every call shows that the agent is alive and carries its news back.
package tirith

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/internal/args"
	"github.com/dibs/dibs/transport/mcpkit"
)

// DefaultOwnerTimeout is how long an owner may make no call before its tasks return to todo.
const DefaultOwnerTimeout = 30 * time.Minute

const (
	leadPath     = ".tirith/lead"
	serverName   = "tirith" // the sender of escalations
	human        = "human"
	maxNameRunes = 64
	maxWaitSecs  = 120
	inboxSize    = 5

	argumentMode = args.NullIsAbsent | args.IgnoreUnknown
)

// call is the arguments of one call, apart from its agent.
type call interface {
	// ask fills in the turn. With a fault, the turn has at most a dry run, whose refusal comes first.
	ask(turn *dibs.TurnRequest) (fault *dibs.Error)
	// answer words the reply to a turn that was not refused.
	answer(agent string, reply *dibs.TurnReply) result
}

type trait uint8

const (
	readOnly   trait = 1 << iota // needs only a survey, if it cannot be a turn
	idempotent                   // only as a hint to clients
	anonymous                    // needs no agent
)

type tool struct {
	name        string
	traits      trait
	newCall     func() call
	description string
}

func callOf[T any, P interface {
	*T
	call
}]() call {
	return P(new(T))
}

var tools = []tool{
	{"claim", 0, callOf[claimCall], "Lease files, folders or symbols (file#Symbol) before you edit them, all or none. Any call of yours extends the lease."},
	{"release", idempotent, callOf[releaseCall], "Give leased paths back as soon as you are done with them."},
	{"renew", idempotent, callOf[renewCall], "Restart all of your leases, for work that outlasts four times their TTL."},
	{"claims_list", readOnly, callOf[claimsListCall], "List your leases and those that overlap a path, or everyone's."},
	{"task_create", 0, callOf[createCall], "Queue a task without starting it. While there is a lead, only the lead may."},
	{"task_pull", 0, callOf[pullCall], "Start the unblocked task of highest priority, preferring one whose paths nobody else is working on."},
	{"task_update", idempotent, callOf[updateCall], "Set a task's status, with a note if you like."},
	{"task_list", readOnly, callOf[taskListCall], "List tasks, the latest updated first."},
	{"message_send", 0, callOf[sendCall], "Message one agent, all active ones (*) or a human. It arrives with their next call's result."},
	{"message_list", readOnly, callOf[messageListCall], "List the messages that you sent or were sent, in full."},
	{"status", readOnly | anonymous, callOf[statusCall], "Count the board's leases, tasks and agents, and name the lead."},
	{"guide", readOnly | anonymous, callOf[guideCall], "Explain how to work on this board. Call it first if you are new."},
}

// Tools returns the twelve tools, with [DefaultOwnerTimeout].
func Tools() mcpkit.Toolset { return ToolsWithOwnerTimeout(DefaultOwnerTimeout) }

// ToolsWithOwnerTimeout is like [Tools]. With a timeout of zero or less, the
// tasks started through these tools wait for a silent owner for good.
func ToolsWithOwnerTimeout(timeout time.Duration) mcpkit.Toolset {
	set := mcpkit.Toolset{Name: "dibs-tirith", Instructions: purpose + " Call guide to learn how."}
	presence := dibs.Presence{SilenceSecs: dibs.Seconds(min(max(timeout, 0), dibs.MaxSilence)), Inbox: inboxSize, Escalator: serverName}
	for _, t := range tools {
		set.Tools = append(set.Tools, mcpkit.Tool{
			Name: t.name, Description: t.description, Annotations: t.annotations(), InputSchema: t.inputSchema().JSON(),
			OutputSchema: []byte(`{"type":"object","properties":{"status":{"type":"string"}},"required":["status"]}`),
			Handler: func(ctx context.Context, client *dibs.Client, arguments []byte) mcpkit.Result {
				return encode(t.serve(ctx, client, arguments, presence))
			},
		})
	}
	return set
}

func (t *tool) annotations() mcpkit.Annotations {
	switch {
	case t.traits&readOnly != 0:
		return mcpkit.Annotations{ReadOnly: new(true)}
	case t.traits&idempotent != 0:
		return mcpkit.Annotations{Destructive: new(false), Idempotent: new(true)}
	default:
		return mcpkit.Annotations{Destructive: new(false)}
	}
}

type caller struct {
	Agent string `json:"agent" doc:"Your name: choose one that no other agent has, and keep it"`
}

func (t *tool) inputSchema() *args.Schema {
	schema := args.ToolSchema(t.newCall())
	schema.Properties = append(args.ToolSchema(new(caller)).Properties, schema.Properties...)
	if t.traits&anonymous == 0 {
		schema.Required = slices.Insert(schema.Required, 0, "agent")
	}
	return schema
}

func (t *tool) serve(ctx context.Context, client *dibs.Client, arguments []byte, presence dibs.Presence) result {
	scope, fault := client.Scope(), (*dibs.Error)(nil)
	if scope.Agent, fault = t.agent(arguments); fault != nil {
		return refused(fault)
	}
	scope.Rules = dibs.ByName | dibs.Verbatim | dibs.Anchors

	in, turn := t.newCall(), dibs.TurnRequest{Guard: dibs.Guard{LeadPath: leadPath}}
	if fault = args.Decode(arguments, argumentMode, in); fault == nil {
		fault = in.ask(&turn)
	}
	if _, err := dibs.NewCall(scope, &turn); err != nil && scope.Agent != "" {
		fault, turn = cmp.Or(fault, err), dibs.TurnRequest{}
	}
	presence.Passive, turn.Presence = fault != nil && !extendsLeases(fault), &presence

	reply, err := t.carryOut(ctx, client.With(scope), turn)
	if err != nil {
		return failed(ctx, dibs.AsError(err))
	}
	var r result
	if refusal := cmp.Or(reply.Refusal, fault); refusal != nil {
		r = refused(refusal)
	} else {
		r = in.answer(scope.Agent, reply)
	}
	r.base().addNews(reply)
	return r
}

// extendsLeases is false for the faults that Tirith finds before it notes the caller's activity.
func extendsLeases(fault *dibs.Error) bool {
	return slices.Contains([]string{"title", "ttl_secs", "text", "topic"}, fault.Field)
}

// carryOut makes a plain read of a call that names no agent, or whose bearer token may only read.
func (t *tool) carryOut(ctx context.Context, client *dibs.Client, turn dibs.TurnRequest) (reply *dibs.TurnReply, err error) {
	if client.Scope().Agent != "" {
		if reply, err = client.Turn(ctx, turn); t.traits&readOnly == 0 || !errors.Is(err, dibs.ErrForbidden) {
			return reply, err
		}
	}
	reply = new(dibs.TurnReply)
	if turn.Survey == nil {
		return reply, nil
	}
	reply.Survey, err = client.Survey(ctx, *turn.Survey)
	return reply, err
}

// agent returns the caller's name, which is empty if it may be and was left out.
func (t *tool) agent(arguments []byte) (string, *dibs.Error) {
	var in caller
	if err := args.Decode(arguments, argumentMode, &in); err != nil || t.traits&anonymous != 0 && dibs.IsBlank(in.Agent) {
		return "", err
	}
	name, err := cleanName("agent", in.Agent)
	if name == human || name == dibs.Everyone || strings.EqualFold(name, serverName) {
		err = dibs.Invalid("agent", "may not be %q, which is reserved; choose another name", name)
	}
	return name, err
}

func cleanName(field, text string) (string, *dibs.Error) {
	name := strings.TrimSpace(text)
	if name == "" || utf8.RuneCountInString(name) > maxNameRunes || strings.ContainsFunc(name, breaksLine) {
		return "", dibs.Invalid(field, "must be a name of 1 to %d characters on one line", maxNameRunes)
	}
	if strings.EqualFold(name, human) {
		return human, nil
	}
	return name, nil
}

func breaksLine(r rune) bool { return unicode.In(r, unicode.Cc, unicode.Zl, unicode.Zp) }
