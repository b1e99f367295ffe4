package dibs

import "time"

// Limits on input. A request past one is refused and changes nothing.
const (
	MaxRequestBytes  = 16 << 20  // one request, which becomes part of one log entry
	MaxReplyBytes    = 512 << 20 // one reply on the stream
	MaxJSONDepth     = 64        // nesting of a whole request
	MaxNameBytes     = 256       // an agent, aspect, tag, key, ref or request id
	MaxBoardBytes    = 64        // a board's name, which appears in URLs
	MaxTitleBytes    = 4 << 10
	MaxTextBytes     = 256 << 10 // a description, outcome, reason or finding
	MaxMetadataBytes = 256 << 10 // after merging too: every replica holds it in memory
	MaxMetadataDepth = 32
	MaxTags          = 256
	MaxPaths         = 256
	MaxPathBytes     = 1 << 10
	MaxDependencies  = 10_000  // named in one request for one task
	MaxBatchTasks    = 50_000  // in one plan or one import request
	MaxRequestItems  = 1 << 19 // in all the lists of one plan, or of any request on the stream
	MaxPageTasks     = 10_000
	MaxEventPage     = 4096
	MaxPriority      = 1<<31 - 1 // and its negative
	MaxMaxAttempts   = 1_000_000
	MaxMessageBytes  = 16 << 10 // a message's text
	MaxPageRows      = 1000     // in a page of messages, cards or locks

	MinRequestIDBytes = 16 // long enough that two callers do not pick the same one
	MinIDPrefix       = 6
	MaxWait           = time.Hour
	MaxSilence        = 365 * 24 * time.Hour // for which an owner may keep a task without a sign of life
	MaxMCPWait        = 50 * time.Second     // MCP clients give up at 60 s, some without saying so
)

// Bounds on everything that grows.
const (
	MaxBoards          = 10_000
	MaxTasksEver       = 1<<31 - 1 // created on one board, deleted ones included
	MaxEventsKept      = 1 << 16   // per board; older ones are dropped
	MaxHistoryKept     = 32        // per task; older entries are dropped
	MaxFindings        = 10_000    // per task; more are refused
	MaxAspects         = 64        // claims on one task; lapsed ones make room
	MaxAgentsKept      = 100_000   // per board; the longest unseen are dropped
	MaxLocks           = 100_000   // per board; lapsed ones make room
	MaxMailBytes       = 64 << 20  // of messages, per board; the oldest make room
	MaxRefusalRuns     = 10_000    // per board, counted towards escalations; the oldest make room
	MaxConflicts       = 256       // held paths that one reply names
	MaxWaiters         = 100_000   // per cluster
	MaxSessions        = 100_000   // Go clients and nodes that wrote within RetryWindow
	MaxSessionCalls    = 1 << 16   // calls that one Go client or node has in flight
	MaxRemembered      = 1_000_000 // replies kept for request ids
	MaxRememberedBytes = 512 << 20 // each counts as its request, or as its task's text if that is more
	MaxQueuedCommands  = 1 << 15   // waiting on the leader for the next log entry
	MaxQueuedBytes     = 128 << 20
	MaxEntryCommands   = 1 << 13 // each takes a microsecond, so an entry spans far less than a lease

	RetryWindow      = 10 * time.Minute // how long a repeated write gets its first reply
	LapsedLockWindow = 24 * time.Hour   // how long a lapsed path lock can still be renewed, or be told as lost
	MessageWindow    = 24 * time.Hour   // how long a message is kept
	ActiveWindow     = time.Hour        // how recent an agent is to get a broadcast, and an expiry to be told to the next holder
	RefusalWindow    = 6 * time.Minute  // within which RefusalsToEscalate refusals of one lock go to the lead

	RefusalsToEscalate = 3
	LockStretch        = 4 // signs of life extend a lock held by name to at most this many TTLs
)

// Defaults for what a request leaves out.
const (
	DefaultBoard       = "default"
	WorkAspect         = "work"
	DefaultLease       = time.Hour
	DefaultMaxLease    = 8 * time.Hour
	DefaultMaxAttempts = 5
	DefaultPageTasks   = 50
	GetFindings        = 20 // the latest ones, in a task_get
	GetBlockers        = 100
)
