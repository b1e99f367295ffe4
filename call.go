package dibs

import (
	"context"
	"errors"
	"time"
)

// Rules are the general options by which a dialect departs from the native rules.
type Rules uint32

// The departures from the native rules.
const (
	// ByName makes claims that have no token: their agent renews and releases
	// them, and claims again to restart them. They count no attempts, heed
	// neither blockers nor paths, and a TTL above the longest is cut down to it.
	// Closing a task overrides such claims, but never one that has a token.
	ByName Rules = 1 << iota
	// Verbatim takes blank names and titles as they are, with no defaults.
	Verbatim
	// IDsOnly reads a task id as a case-sensitive id or prefix, never as a key.
	// Fewer than MinIDPrefix characters are invalid, and 36 or more are no prefix.
	IDsOnly
	// Anchors reads a path of a turn or a survey as a [Region].
	Anchors
)

// Scope is what a call carries besides its request.
type Scope struct {
	Board     string
	Agent     string
	RequestID string // makes a write safe to repeat for RetryWindow
	Stale     bool   // lets a read use the node's own copy, even without a quorum
	Rules     Rules

	// Credential names the bearer token that a server accepted, and keeps apart
	// the request ids of different callers. Servers ignore what clients send.
	Credential string
}

// CallNumber identifies a write across its retries. A caller with a random
// Session gives each call in flight a free Slot and a Seq higher than any
// before, so the cluster need only remember one reply per slot.
type CallNumber struct {
	Session [16]byte
	Slot    uint32
	Seq     uint64 // zero: the call is not numbered
}

// Call is one validated operation on its way to a [Backend].
type Call struct {
	Scope
	Op      *Op
	Request Request
	Wait    time.Duration // how long it may queue
}

// NewCall validates req. An empty board is [DefaultBoard].
func NewCall(scope Scope, req Request) (*Call, *Error) {
	call := &Call{Scope: scope, Op: OpOf(req), Request: req}
	c := checker{scope: &call.Scope}
	if call.Board == "" {
		call.Board = DefaultBoard
	} else {
		c.err = CheckBoard(call.Board)
	}
	c.name("agent", scope.Agent)
	c.name("request_id", scope.RequestID)
	if scope.RequestID != "" && len(scope.RequestID) < MinRequestIDBytes {
		c.fail(Invalid("request_id", "must be random and at least %d characters long", MinRequestIDBytes))
	}
	if req.check(&c); c.err != nil {
		return nil, c.err
	}
	if waiter, ok := req.(interface{ waitSecs() int }); ok {
		call.Wait = time.Duration(waiter.waitSecs()) * time.Second
	}
	return call, nil
}

// Backend carries calls out: a node in this process, or a stream to a cluster.
type Backend interface {
	// Call returns a value of the type that call.Op.NewReply makes, which the
	// caller then owns, or an [*Error]. It keeps nothing of the request.
	Call(ctx context.Context, call *Call) (any, error)
	Close() error
}

// ErrClosed is the Cause of the [ErrUnavailable] that a closed client gives.
var ErrClosed = errors.New("dibs: the client is closed")
