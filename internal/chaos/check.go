package chaos

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/anishathalye/porcupine"

	"github.com/dibs/dibs"
)

// The ways in which a run fails. The first six are broken promises.
var (
	errIllegal  = errors.New("no order of the calls fits the model")
	errLost     = errors.New("an acknowledged write is lost")
	errTwice    = errors.New("a write happened twice")
	errUnasked  = errors.New("a write happened that was refused or never asked for")
	errDiverged = errors.New("the nodes ended with different states")
	errImmortal = errors.New("a lease did not end")

	errUndecided = errors.New("the search for an order timed out")
	errIdle      = errors.New("too little happened for the run to mean anything")
)

const (
	searchLimit = time.Minute
	maxReported = 3 // problems of one kind on one board
)

// checker judges a finished history.
type checker struct {
	ledgers map[string]*ledger // by board
	limit   time.Duration      // of the search on one board
	drawTo  string             // the directory for pictures of illegal histories, if any

	origin     dibs.Time     // what a right wall clock showed at the start of the suite's own
	mayLagFrom time.Duration // see [checker.excuseLag]
}

func (k checker) check(calls []*call, repeats []repeat) error {
	var problems []error
	for _, r := range repeats {
		if r.again != r.first.answer && len(problems) < maxReported {
			problems = append(problems, fmt.Errorf("%w: %v, and under the same request id -> %v", errTwice, r.first, r.again))
		}
	}
	for name, l := range k.ledgers {
		own := slices.DeleteFunc(slices.Clone(calls), func(c *call) bool { return c.board != name })
		settled, err := l.reconcile(own)
		k.excuseLag(settled)
		if err = errors.Join(err, k.linearize(name, newBoard(l.created), settled)); err != nil {
			problems = append(problems, fmt.Errorf("board %s: %w", name, err))
		}
	}
	return errors.Join(problems...)
}

// excuseLag allows for the one case in which dibs does not promise a lease its
// full length. A leader that begins its term beside a wrong clock may not know
// the time, and board time then lags until it does. Such a lease must still
// last until its expires_at by a right clock.
func (k checker) excuseLag(calls []*call) {
	for _, c := range calls {
		switch {
		case c.returned <= k.mayLagFrom:
		case c.answer.at != 0:
			c.lag = max(0, c.sent-time.Duration(c.answer.at-k.origin)*time.Microsecond)
		default:
			c.lag = c.wait
		}
	}
}

// linearize looks for one order of the calls that the model allows, and in
// which no call precedes one that had returned before it was sent.
func (k checker) linearize(name string, start board, calls []*call) error {
	model := porcupine.Model{
		Init: func() any { return start },
		Step: func(state, input, _ any) (bool, any) {
			next, ok := state.(board).step(input.(*call))
			return ok, next
		},
		DescribeOperation: func(input, _ any) string { return input.(*call).String() },
		DescribeState:     func(state any) string { return state.(board).String() },
	}
	operations := make([]porcupine.Operation, len(calls))
	for i, c := range calls {
		operations[i] = porcupine.Operation{ClientId: c.client, Input: c, Call: int64(c.sent), Return: int64(doneBy(c, calls))}
	}
	verdict, progress := porcupine.CheckOperationsVerbose(model, operations, k.limit)
	switch verdict {
	case porcupine.Ok:
		return nil
	case porcupine.Unknown:
		return fmt.Errorf("%w after %v", errUndecided, k.limit)
	}
	err := fmt.Errorf("%w%s", errIllegal, describeDeadEnd(start, calls, progress.PartialLinearizations()[0]))
	if k.drawTo != "" {
		err = errors.Join(err, porcupine.VisualizePath(model, progress, filepath.Join(k.drawTo, name+".html")))
	}
	return err
}

// doneBy is when c had taken effect at the latest. For a call in doubt, that is
// when a write with a later board time was acknowledged. Left open for ever,
// each such call would double the orders that the search may try.
func doneBy(c *call, calls []*call) time.Duration {
	latest := c.returned
	if !c.inferred {
		return latest
	}
	for _, other := range calls {
		if other.answer.at > c.eventAt {
			latest = min(latest, max(other.returned, c.sent))
		}
	}
	return latest
}

// describeDeadEnd shows where the longest of the legal orders stops.
func describeDeadEnd(b board, calls []*call, orders [][]int) string {
	var longest []int
	if len(orders) > 0 {
		longest = slices.MaxFunc(orders, func(x, y []int) int { return cmp.Compare(len(x), len(y)) })
	}
	var text strings.Builder
	left := slices.Clone(calls)
	for i, index := range longest {
		b, _ = b.step(calls[index])
		left[index] = nil
		if len(longest)-i <= maxReported {
			fmt.Fprintf(&text, "\n  after  %v", calls[index])
		}
	}
	left = slices.DeleteFunc(left, func(c *call) bool { return c == nil })
	next := slices.MinFunc(left, func(x, y *call) int { return cmp.Compare(x.returned, y.returned) })
	fmt.Fprintf(&text, "\n  state  %v\n  cannot %v", b, next)
	return text.String()
}

func (b board) String() string {
	text := fmt.Sprintf("time=%d clock=%v", b.now, b.clock)
	for i, t := range b.tasks {
		shown := answer{task: i, token: t.token, lease: t.lease, record: t.record}
		text += fmt.Sprintf("; %s due=%v", strings.TrimPrefix(shown.String(), "ok "), t.due)
	}
	return text
}

// The least that a run must get done.
const (
	minWrites = 100
	minReads  = 50
)

// checkProgress fails a history that would pass for want of anything to check.
func checkProgress(calls []*call, repeats []repeat) error {
	done := map[verb]int{}
	writes, waits := 0, 0
	for _, c := range calls {
		if c.wait > 0 && c.decided() {
			waits++
		}
		if c.succeeded() {
			if done[c.verb]++; c.verb != verbGet {
				writes++
			}
		}
	}
	if writes < minWrites || done[verbGet] < minReads || waits == 0 || len(repeats) == 0 {
		return fmt.Errorf("%w: %d writes, %d reads, %d waits, %d repeats", errIdle, writes, done[verbGet], waits, len(repeats))
	}
	for v := range eventOf {
		if done[v] == 0 {
			return fmt.Errorf("%w: no %s succeeded", errIdle, v)
		}
	}
	return nil
}
