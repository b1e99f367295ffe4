package dibs

import "reflect"

// Request is a pointer to one of this package's request types.
type Request interface{ check(*checker) }

// OpCode names an operation in the log and on the stream. Codes are never reused.
type OpCode uint8

// Kind is how a node carries an operation out.
type Kind uint8

// The kinds of an operation.
const (
	KindWrite Kind = iota + 1 // goes through the log
	KindRead                  // answered from a node's copy
	KindNode                  // about the cluster rather than a board
)

// Access is what a bearer token may do. Each level includes those before it.
type Access uint8

// The levels of access.
const (
	AccessRead Access = iota + 1
	AccessWrite
	AccessAdmin
)

// Op is one row of the table of operations, from which the HTTP route, the
// OpenAPI entry, the MCP tool and the stream frame all come.
//
// The request's struct tags complete the row: required, enum and doc describe
// an argument, and mcp:"-" keeps it out of the tool's schema.
type Op struct {
	Code      OpCode
	Name      string
	Kind      Kind
	Access    Access
	Tool      bool // offered over native MCP
	AllBoards bool // needs a bearer token that is not limited to some boards
	Summary   string

	NewRequest func() Request
	NewReply   func() any
}

type trait uint8

const (
	tool trait = 1 << iota
	admin
	allBoards
)

// Ops is the table of operations. Do not change it.
var Ops = []*Op{
	op[CreateRequest, CreateReply](1, "task_create", KindWrite, tool, "Add a task."),
	op[PlanRequest, PlanReply](2, "task_plan", KindWrite, tool, "Add many tasks with their dependencies, all or none."),
	op[UpdateRequest, TaskReply](3, "task_update", KindWrite, tool, "Edit a task. A blank argument leaves its field alone; clear erases."),
	op[GetRequest, GetReply](4, "task_get", KindRead, tool, "Read a task with its blockers and latest findings."),
	op[ListRequest, ListReply](5, "task_list", KindRead, tool, "List a page of tasks in brief."),
	op[PullRequest, PullReply](6, "task_pull", KindWrite, tool, "Claim the next ready task. Keep the claim's token to renew, release or complete it. With no task, reason says whether to wait or stop."),
	op[ClaimRequest, ClaimReply](7, "task_claim", KindWrite, tool, "Claim one named task. Keep the claim's token."),
	op[RenewRequest, ClaimReply](8, "task_renew", KindWrite, tool, "Extend your claim before it expires."),
	op[ReleaseRequest, TaskReply](9, "task_release", KindWrite, tool, "Give a claim back without finishing the task."),
	op[CompleteRequest, CompleteReply](10, "task_complete", KindWrite, tool, "Finish a task, which unblocks those that depend on it."),
	op[CancelRequest, TaskReply](11, "task_cancel", KindWrite, tool, "Close a task as not done. Those that depend on it stay blocked."),
	op[ReopenRequest, ReopenReply](12, "task_reopen", KindWrite, tool, "Open a completed or cancelled task again."),
	op[PostFindingRequest, FindingReply](13, "finding_post", KindWrite, tool, "Leave a note on a task."),
	op[LockRequest, LockReply](14, "path_lock", KindWrite, tool, "Lock files or folders, all or none. Keep the lock's token."),
	op[UnlockRequest, LockReply](15, "path_unlock", KindWrite, tool, "End your path lock."),

	op[QueryRequest, QueryReply](16, "task_query", KindRead, 0, "List a page of whole tasks."),
	op[ChildrenRequest, QueryReply](17, "task_children", KindRead, 0, "List a task's children or descendants."),
	op[ResolveRequest, ResolveReply](18, "task_resolve", KindRead, 0, "Turn keys and id prefixes into ids."),
	op[SpawnRequest, CreateReply](19, "task_spawn", KindWrite, 0, "Add a task that follows from another."),
	op[DeleteRequest, DeleteReply](20, "task_delete", KindWrite, 0, "Delete a task, or all that were resolved before a time."),
	op[LinkRequest, LinkReply](21, "edge_upsert", KindWrite, 0, "Add an edge, or replace its metadata."),
	op[UnlinkRequest, DeleteReply](22, "edge_delete", KindWrite, 0, "Remove an edge."),
	op[ListEdgesRequest, EdgesReply](23, "edge_list", KindRead, 0, "List a task's edges."),
	op[ListFindingsRequest, FindingsReply](24, "finding_list", KindRead, 0, "List all of a task's findings."),
	op[ListLocksRequest, LocksReply](25, "lock_list", KindRead, 0, "List the live path locks."),
	op[RegisterAgentRequest, AgentReply](26, "agent_register", KindWrite, 0, "Describe an agent."),
	op[GetAgentRequest, AgentReply](27, "agent_get", KindRead, 0, "Read an agent."),
	op[ListAgentsRequest, AgentsReply](28, "agent_list", KindRead, 0, "List agents, the latest seen first."),
	op[ArchiveAgentRequest, AgentReply](29, "agent_archive", KindWrite, 0, "Hide an agent until it next writes."),
	op[ListEventsRequest, EventsReply](30, "event_list", KindRead, 0, "Read the events after a given one."),
	op[StatsRequest, Stats](31, "board_stats", KindRead, 0, "Count what is on the board."),
	op[ListBoardsRequest, BoardsReply](32, "board_list", KindRead, allBoards, "List the boards."),
	op[DeleteBoardRequest, DeleteReply](33, "board_delete", KindWrite, admin, "Delete the board and all that is on it."),
	op[ImportRequest, ImportReply](34, "board_import", KindWrite, admin, "Add records with their own ids and stamps."),
	op[SendRequest, SendReply](40, "message_send", KindWrite, 0, "Send a message to an agent, or to all that are active."),
	op[ReceiveRequest, ReceiveReply](41, "message_receive", KindWrite, 0, "Take the messages that have not been delivered to you."),
	op[ListMessagesRequest, MessagesReply](42, "message_list", KindRead, 0, "List a page of messages, the newest first."),

	op[StatusRequest, NodeStatus](35, "cluster_status", KindNode, 0, "Describe the node and its cluster."),
	op[RemoveMemberRequest, NodeStatus](36, "cluster_remove", KindNode, admin|allBoards, "Take a node out of the cluster."),
	op[TransferRequest, NodeStatus](37, "cluster_transfer", KindNode, admin|allBoards, "Hand leadership to another node."),
}

// UnlistedOps are the operations of the dialects. The log and the stream carry
// them, but they have no route and no tool, so no name finds them.
var UnlistedOps = []*Op{
	op[TurnRequest, TurnReply](43, "agent_turn", KindWrite, 0, "Carry out one call of an agent that has no tokens."),
	op[SurveyRequest, SurveyReply](44, "board_survey", KindRead, 0, "Read the board as agents without tokens see it."),
}

func op[Req, Reply any, PReq interface {
	*Req
	Request
}](code OpCode, name string, kind Kind, traits trait, summary string) *Op {
	access := AccessRead
	if traits&admin != 0 {
		access = AccessAdmin
	} else if kind == KindWrite {
		access = AccessWrite
	}
	return &Op{
		Code: code, Name: name, Kind: kind, Access: access, Summary: summary,
		Tool: traits&tool != 0, AllBoards: traits&allBoards != 0,
		NewRequest: func() Request { return PReq(new(Req)) },
		NewReply:   func() any { return new(Reply) },
	}
}

var (
	opsByCode [256]*Op
	opsByName = map[string]*Op{}
	opsByType = map[reflect.Type]*Op{}
)

func init() {
	for _, op := range Ops {
		opsByCode[op.Code], opsByName[op.Name], opsByType[reflect.TypeOf(op.NewRequest())] = op, op, op
	}
	for _, op := range UnlistedOps {
		opsByCode[op.Code], opsByType[reflect.TypeOf(op.NewRequest())] = op, op
	}
}

// OpByCode returns nil for an unknown code.
func OpByCode(code OpCode) *Op { return opsByCode[code] }

// OpByName returns nil for an unknown name.
func OpByName(name string) *Op { return opsByName[name] }

// OpOf returns the operation that req asks for.
func OpOf(req Request) *Op { return opsByType[reflect.TypeOf(req)] }
