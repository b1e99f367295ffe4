package fsm

import (
	"container/list"
	"slices"

	"github.com/tidwall/btree"

	"github.com/dibs/dibs"
)

// Waiters that want the same thing share a queue, and only its first is ever
// tried. A queue sleeps on the topics that could let it through, and is tried
// again when one of them is raised. A try that fails changes nothing, not even
// board time, so waking a queue needlessly affects no outcome.

// want is what the waiters of one queue have in common.
type want struct {
	task     *task  // of a claim
	text     string // a claim's aspect, or a pull's tags
	paths    string // of a lock
	takeover bool
	rules    dibs.Rules
	agent    string // under ByName, where what one may have depends on the name
}

// topic is something whose change could end a wait. One field is set.
type topic struct {
	task    *task
	offers  *offers
	zone    zone
	drained bool // no task is pending any more
}

// stall is why a job cannot go on yet.
type stall struct {
	want   want
	topics []topic
}

type queue struct {
	board   *board
	want    want
	waiters list.List
	topics  []topic   // while it sleeps
	wokenAs dibs.Time // its key among the woken queues, or zero
}

type waiter struct {
	command  Command // its Body is its own
	request  dibs.Request
	arrival  dibs.Time // unique
	deadline dibs.Time
	tickets  []uint64 // of each admission that is still waiting
	queue    *queue
	place    *list.Element
}

// maxTickets bounds the admissions of one call that share its place.
const maxTickets = 8

type waiters struct {
	byArrival btree.Map[dibs.Time, *waiter]
	woken     btree.Map[dibs.Time, *queue] // by the arrival of their first waiters
}

func (q *queue) first() *waiter { return q.waiters.Front().Value.(*waiter) }

// stallOn is the result of a job that has to wait.
func (j *job) stallOn(wanted want, topics ...topic) Result {
	if wanted.rules = j.Rules; j.byName() {
		wanted.agent = j.Agent
	}
	j.stall = stall{want: wanted, topics: append(j.stall.topics, topics...)}
	return Result{}
}

// enqueue makes a waiter of a stalled job.
func (w *world) enqueue(j *job) Result {
	if w.waiters.byArrival.Len() >= dibs.MaxWaiters {
		return refuse(dibs.Errorf(dibs.ErrOverloaded, "%d calls are waiting, which is the limit; try again later", dibs.MaxWaiters))
	}
	x := &waiter{command: *j.Command, request: j.request, arrival: j.now, deadline: j.now.Add(j.Wait), tickets: []uint64{j.Ticket}}
	x.command.Body = slices.Clone(j.Body)
	w.addWaiter(j.board, x, j.stall)
	w.retries.noteWaiting(x)
	j.joinQueue()
	return Result{}
}

func (w *world) addWaiter(b *board, x *waiter, why stall) {
	q := b.queues[why.want]
	if q == nil {
		q = &queue{board: b, want: why.want}
		b.queues[why.want] = q
		q.sleep(why.topics)
	}
	x.queue, x.place = q, q.waiters.PushBack(x)
	b.waiting++
	w.waiters.byArrival.Set(x.arrival, x)
	w.deadlines.move(b, dueWaiter, uint64(x.arrival), 0, x.deadline)
}

func (w *world) removeWaiter(x *waiter) {
	q, b := x.queue, x.queue.board
	wasWoken := q.wokenAs != 0
	if wasWoken {
		w.waiters.woken.Delete(q.wokenAs)
		q.wokenAs = 0
	}
	if q.waiters.Remove(x.place); q.waiters.Len() == 0 {
		q.unsubscribe()
		delete(b.queues, q.want)
	} else if wasWoken {
		q.rouse()
	}
	b.waiting--
	w.waiters.byArrival.Delete(x.arrival)
	w.deadlines.move(b, dueWaiter, uint64(x.arrival), x.deadline, 0)
}

func (q *queue) sleep(topics []topic) {
	q.topics = topics
	for _, t := range topics {
		if q.board.sleepers[t] == nil {
			q.board.sleepers[t] = map[*queue]struct{}{}
		}
		q.board.sleepers[t][q] = struct{}{}
	}
}

func (q *queue) unsubscribe() {
	for _, t := range q.topics {
		if delete(q.board.sleepers[t], q); len(q.board.sleepers[t]) == 0 {
			delete(q.board.sleepers, t)
		}
	}
	q.topics = nil
}

func (q *queue) rouse() {
	q.unsubscribe()
	q.wokenAs = q.first().arrival
	q.board.world.waiters.woken.Set(q.wokenAs, q)
}

func (b *board) wake(t topic) {
	if b.waiting == 0 {
		return
	}
	for q := range b.sleepers[t] {
		q.rouse()
	}
}

// settle serves the woken queues, the longest waiter first, until none can go on.
func (w *world) settle() {
	for w.waiters.woken.Len() > 0 {
		_, q, _ := w.waiters.woken.Min()
		x := q.first()
		j := x.job(w.now + 1)
		if result := w.execute(j); !result.Pending() {
			w.now = max(w.now, j.now)
			w.deliver(x, j, result)
			continue
		}
		w.waiters.woken.Delete(q.wokenAs)
		q.wokenAs = 0
		q.sleep(j.stall.topics)
	}
}

func (x *waiter) job(now dibs.Time) *job {
	return &job{Command: &x.command, request: x.request, board: x.queue.board, now: now}
}

// timeOut gives a waiter the answer that it would get without a wait.
func (w *world) timeOut(arrival dibs.Time) {
	x, _ := w.waiters.byArrival.Get(arrival)
	j, command := x.job(w.tick()), x.command
	command.Ticket, j.Command = 0, &command
	w.deliver(x, j, w.execute(j))
}

func (w *world) deliver(x *waiter, j *job, result Result) {
	w.removeWaiter(x)
	var soleTicket uint64
	if len(x.tickets) == 1 {
		soleTicket = x.tickets[0]
	}
	w.retries.remember(j, result, soleTicket)
	w.answerTickets(x.tickets, result)
}

func (w *world) answerTickets(tickets []uint64, result Result) {
	for _, ticket := range tickets {
		w.deliveries = append(w.deliveries, Delivery{Ticket: ticket, Result: result})
	}
}

// share lets a retry wait in the place of its first admission.
func (w *world) share(x *waiter, ticket uint64) {
	if len(x.tickets) == maxTickets {
		w.answerTickets(x.tickets[:1], refuse(errSuperseded))
		x.tickets = x.tickets[1:]
	}
	x.tickets = append(slices.Clip(x.tickets), ticket)
}

func (w *world) dropAllWaiters() {
	for _, x := range w.waiters.byArrival.Values() {
		w.removeWaiter(x)
		w.retries.forget(&x.command)
	}
}
