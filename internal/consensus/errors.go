package consensus

import "errors"

// Every error of Propose matches exactly one of these two.
var (
	// ErrNotAppended means that the entry is in no log and never will be.
	ErrNotAppended = errors.New("the entry was not appended")
	// ErrUnknownOutcome means that the entry may yet be committed.
	ErrUnknownOutcome = errors.New("the entry may or may not have been committed")
)

var (
	// ErrNotLeader means that another node leads, or none, or that this one
	// is handing over.
	ErrNotLeader = errors.New("this node is not the leader")
	// ErrClosed means that Close has been called.
	ErrClosed = errors.New("this node is stopping")
	// ErrRefused marks a request about membership that the cluster understood
	// and turned down, changing nothing.
	ErrRefused = errors.New("refused")
	// ErrSettings marks a Config that Open cannot use with any data.
	ErrSettings = errors.New("bad settings")

	errOtherCluster = errors.New("another cluster")
	errRemoved      = errors.New("removed from the cluster")
	errNoLeader     = errors.New("no leader is known")
)
