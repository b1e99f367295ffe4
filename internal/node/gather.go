package node

import "time"

const (
	longestGathering = 4 * time.Millisecond
	// longestAbstention is how many chances to gather are passed up after it has failed for long.
	longestAbstention = 255
)

// gatherer decides whether the next entry waits for the callers of the last.
//
// Callers that each call again when answered fall into two groups that take
// turns, so each call sits through two commits. Waiting for them makes one
// group. With any other load it would only add delay, so it is tried less and
// less often while it fails. A lone caller never waits.
type gatherer struct {
	expected int // attempts to wait for, or zero
	limit    time.Duration

	onTrial      bool // the entry in flight was gathered
	penalty      int
	abstainedFor int
}

// committed notes an entry that answered some callers, while others queued.
func (g *gatherer) committed(answered, queued int, took time.Duration) {
	if g.onTrial {
		// If they were all in the entry, few were left to call meanwhile.
		g.judge(queued <= answered/4)
	}
	switch g.expected = 0; {
	case answered == 0 || answered+queued < 2 || took <= 0:
	case g.abstainedFor < g.penalty/2:
		g.abstainedFor++
	default:
		g.expected, g.limit = answered+queued, min(2*took, longestGathering)
	}
}

// gathered ends the wait, with that many attempts queued.
func (g *gatherer) gathered(queued int) {
	if g.onTrial = 4*queued >= 3*g.expected; !g.onTrial {
		g.judge(false)
	}
	g.expected = 0
}

func (g *gatherer) judge(helped bool) {
	g.onTrial, g.abstainedFor = false, 0
	if helped {
		g.penalty /= 2
	} else {
		g.penalty = min(2*g.penalty+1, 2*longestAbstention)
	}
}
