package chaos

import (
	"context"
	"fmt"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/transport/remote"
)

// Traffic is paced, so that several runs fit on a small machine.
const (
	workerPause = 40 * time.Millisecond // on average
	readerPause = 40 * time.Millisecond
	hastyLimit  = 150 * time.Millisecond
	readLimit   = 300 * time.Millisecond

	leaseLength = time.Second // the shortest there is
	waitLength  = time.Second
)

var boardNames = []string{"a", "b", "c"}

// manner is how a worker deals with failure. Each board has one worker of each.
type manner int

const (
	goClient  manner = iota // leaves retries to the Go client
	requestID               // HTTP: retries under a request id, and repeats answered writes
	hasty                   // HTTP and the Go client in turn: gives up early, leaving the outcome unknown
	manners
)

// traffic is the clients of a run.
type traffic struct {
	history *history
	clients []*dibs.Client
	cancel  context.CancelFunc
	running sync.WaitGroup
}

// startTraffic sends writes through the proxies. Each node also has a reader
// that calls it directly, and so reaches it on either side of a partition.
func startTraffic(ctx context.Context, seed uint64, h *history, proxied, direct []string) (*traffic, error) {
	t := &traffic{history: h}
	// One Go client finds the leader, and the other stays with the node it has.
	for _, pinned := range []bool{false, true} {
		client, err := remote.Dial(ctx, proxied, remote.Options{Pinned: pinned})
		if err != nil {
			t.stop()
			return nil, err
		}
		t.clients = append(t.clients, client)
	}
	ctx, t.cancel = context.WithCancel(ctx)
	id := 0
	hire := func(board string, clients ...*dibs.Client) *worker {
		id++
		t.clients = append(t.clients, clients...)
		return &worker{id: id, board: board, history: h, clients: clients, dice: rand.New(rand.NewPCG(seed, uint64(id)))}
	}
	for i, board := range boardNames {
		for m := range manners {
			w := hire(board, newHTTPClient(proxied...))
			switch w.manner = m; m {
			case goClient:
				w.clients = []*dibs.Client{t.clients[i%2]}
			case hasty:
				w.clients = append(w.clients, t.clients[(i+1)%2])
			}
			t.running.Go(func() { w.work(ctx) })
		}
	}
	for _, addr := range direct {
		w := hire("", newHTTPClient(addr))
		t.running.Go(func() { w.read(ctx) })
	}
	return t, nil
}

// stop cuts off the calls in flight, whose outcomes are then unknown.
func (t *traffic) stop() {
	if t.cancel != nil {
		t.cancel()
	}
	t.running.Wait()
	for _, client := range t.clients {
		client.Close()
	}
}

// worker is one client, with one call in flight at a time.
type worker struct {
	id      int
	board   string
	manner  manner
	clients []*dibs.Client
	history *history
	dice    *rand.Rand

	calls    int
	holding  *call // the grant that it is working under
	former   *call // an earlier grant, lapsed or void by now or soon
	seen     [tasksPerBoard]record
	answered []*call // its writes that have request ids
}

func (w *worker) read(ctx context.Context) {
	for sleep(ctx, w.around(readerPause)) {
		w.board = pick(w.dice, boardNames)
		limited, cancel := context.WithTimeout(ctx, readLimit)
		w.send(limited, w.clients[0], &call{verb: verbGet, task: w.dice.IntN(tasksPerBoard)})
		cancel()
	}
}

func (w *worker) work(ctx context.Context) {
	for sleep(ctx, w.around(workerPause)) {
		c, client := w.choose(), pick(w.dice, w.clients)
		switch {
		case w.manner == hasty:
			limited, cancel := context.WithTimeout(ctx, w.around(hastyLimit))
			w.send(limited, client, c)
			cancel()
		case w.manner == goClient || c.verb == verbGet:
			w.send(ctx, client, c)
		default:
			if w.send(ctx, client.Once(requestIDOf(w.nextName())), c); c.decided() {
				w.answered = append(w.answered, c)
			}
			if len(w.answered) > 0 && w.chance(15) {
				w.repeat(ctx, client, pick(w.dice, w.answered))
			}
		}
		w.learn(c)
	}
}

func requestIDOf(name string) string { return "request-id-of-" + name }

func (w *worker) nextName() string { return fmt.Sprintf("c%d.%d", w.id, w.calls+1) }

func (w *worker) send(ctx context.Context, client *dibs.Client, c *call) {
	c.name, c.client, c.board = w.nextName(), w.id, w.board
	w.calls++
	c.sent = w.history.now()
	c.answer = c.perform(ctx, client)
	c.returned = w.history.now()
	w.history.add(c)
}

func (w *worker) repeat(ctx context.Context, client *dibs.Client, first *call) {
	again := call{answer: first.perform(ctx, client.Once(requestIDOf(first.name)))}
	if again.decided() {
		w.history.addRepeat(repeat{first: first, again: again.answer})
	}
}

func (w *worker) choose() *call {
	task := w.dice.IntN(tasksPerBoard)
	if w.holding != nil && w.chance(6) {
		w.former, w.holding = w.holding, nil // it stalls, and the lease runs out
	}
	switch {
	case w.chance(25):
		return w.update(task)
	case w.chance(8):
		return &call{verb: verbGet, task: task}
	case w.former != nil && w.chance(12):
		return w.useToken(w.former)
	case w.holding != nil:
		return w.useToken(w.holding)
	case w.seen[task].closed || w.chance(5):
		return &call{verb: verbReopen, task: task}
	case w.chance(4):
		return &call{verb: verbComplete, task: task}
	}
	c := &call{verb: pick(w.dice, []verb{verbClaim, verbPull}), task: task, ttl: leaseLength}
	if w.chance(20) {
		c.wait = waitLength
	}
	return c
}

func (w *worker) update(task int) *call {
	c := &call{verb: verbUpdate, task: task}
	if w.chance(70) {
		c.stamp = w.seen[task].stamp
	}
	return c
}

func (w *worker) useToken(grant *call) *call {
	c := &call{task: grant.answer.task, token: grant.answer.token}
	c.verb = pick(w.dice, []verb{verbRenew, verbRenew, verbRelease, verbRelease, verbRelease, verbComplete, verbUpdate})
	if c.verb == verbRenew {
		c.ttl = leaseLength
	}
	return c
}

func (w *worker) learn(c *call) {
	a := c.answer
	switch {
	case a.token != "":
		w.holding = c
	case w.holding != nil && c.token == w.holding.answer.token &&
		(a.code == dibs.ErrClaimLost || c.succeeded() && (c.verb == verbRelease || c.verb == verbComplete)):
		w.former, w.holding = w.holding, nil
	}
	switch {
	case a.code == dibs.ErrTaskClosed || a.code == dibs.ErrTaskNotResolved:
		w.seen[c.task].closed = a.code == dibs.ErrTaskClosed
	case a.code == dibs.ErrVersionConflict:
		w.seen[c.task].stamp = a.record.stamp
	case a.record.stamp != 0:
		w.seen[a.task] = a.record
	}
}

func (w *worker) chance(percent int) bool { return w.dice.IntN(100) < percent }

func (w *worker) around(mean time.Duration) time.Duration { return between(w.dice, mean/4, mean*7/4) }
