package chaos

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/dibs/dibs"
)

// verb is what a call asks for.
type verb string

const (
	verbClaim    verb = "claim"
	verbPull     verb = "pull"
	verbRenew    verb = "renew"
	verbRelease  verb = "release"
	verbComplete verb = "complete"
	verbReopen   verb = "reopen"
	verbUpdate   verb = "update"
	verbGet      verb = "get"

	// No client asks for this: the cluster undoes a grant whose waiter had left.
	verbGiveBack verb = "give back"
)

// An empty pull is no error, but the model treats it as one more refusal.
const (
	codeAllClaimed = dibs.Code(dibs.ShortClaimed)
	codeAllDone    = dibs.Code(dibs.ShortAllDone)
)

// never is when a call returns whose outcome its caller did not learn.
const never = time.Duration(1<<63 - 1)

// call is one operation as its client saw it, however many attempts it took.
type call struct {
	name   string // unique in a run; sent as the agent, so events name their call
	client int
	board  string

	verb      verb
	task      int // not of a pull
	ttl, wait time.Duration
	token     string
	stamp     dibs.Time // what an update expects; zero for any

	sent, returned time.Duration // on the suite's own monotonic clock
	answer         answer

	// lag is how far board time was excusably behind: see [checker.excuseLag].
	lag time.Duration

	// inferred marks an answer that comes from an event and not from a reply,
	// and so has only the task, the time and the fence.
	inferred bool
	eventAt  dibs.Time // of that event
}

// answer is what the model can tell of a reply.
type answer struct {
	code   dibs.Code // empty for success
	task   int
	at     dibs.Time // the board time of the write, where the reply shows it
	token  string
	lease  lease // the one granted, renewed, read or in the way
	record record
}

// lease is the public side of a claim.
type lease struct {
	fence   dibs.Fence
	expires dibs.Time
}

// record is the part of a task that its stamp covers.
type record struct {
	stamp  dibs.Time
	closed bool
	writer string // the name of the last update
}

func (c *call) succeeded() bool { return c.answer.code == "" }

// inDoubt reports whether the call may or may not have happened.
func (c *call) inDoubt() bool { return c.answer.code == dibs.ErrOutcomeUnknown }

// turnedAway reports whether the cluster said that the call did not happen,
// for a reason that says nothing about the board.
func (c *call) turnedAway() bool {
	return c.answer.code == dibs.ErrUnavailable || c.answer.code == dibs.ErrOverloaded
}

func (c *call) decided() bool { return !c.inDoubt() && !c.turnedAway() }

func (c *call) String() string {
	var text strings.Builder
	fmt.Fprintf(&text, "%s %s", c.name, c.verb)
	if c.verb != verbPull {
		fmt.Fprintf(&text, " %s", taskKey(c.task))
	}
	if c.token != "" {
		fmt.Fprintf(&text, " token=%.4s", c.token)
	}
	if c.stamp != 0 {
		fmt.Fprintf(&text, " if-stamp=%d", c.stamp)
	}
	if c.wait != 0 {
		fmt.Fprintf(&text, " wait=%v", c.wait)
	}
	returned := "never"
	if c.returned != never {
		returned = c.returned.Round(time.Microsecond).String()
	}
	fmt.Fprintf(&text, " [%v, %s] -> %v", c.sent.Round(time.Microsecond), returned, c.answer)
	return text.String()
}

func (a answer) String() string {
	text := string(a.code)
	if a.code == "" {
		text = "ok " + taskKey(a.task)
	}
	if a.token != "" {
		text += fmt.Sprintf(" token=%.4s", a.token)
	}
	if a.lease != (lease{}) {
		text += fmt.Sprintf(" fence=%d expires=%d", a.lease.fence, a.lease.expires)
	}
	if a.record != (record{}) {
		text += fmt.Sprintf(" stamp=%d closed=%t writer=%s", a.record.stamp, a.record.closed, a.record.writer)
	}
	return text
}

// repeat is the reply to a write that was sent again, under its request id,
// after it had been answered.
type repeat struct {
	first *call
	again answer
}

// history collects the calls of a run. It is safe for concurrent use.
type history struct {
	began time.Time

	mu      sync.Mutex
	calls   []*call
	repeats []repeat
	writes  int // acknowledged
}

func (h *history) now() time.Duration { return time.Since(h.began) }

func (h *history) add(c *call) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.calls = append(h.calls, c)
	if c.succeeded() && c.verb != verbGet {
		h.writes++
	}
}

func (h *history) addRepeat(r repeat) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.repeats = append(h.repeats, r)
}

func (h *history) acknowledged() int {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.writes
}

func (h *history) soFar() ([]*call, []repeat) {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Clone(h.calls), slices.Clone(h.repeats)
}
