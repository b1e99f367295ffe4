package dibs

import (
	"cmp"
	"context"
	"fmt"
	"runtime/debug"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
)

// DefaultWorkTTL is the lease that [Client.Work] keeps on a task, and so the
// longest that a dead worker holds one back.
const DefaultWorkTTL = time.Minute

const (
	workWaitSecs  = 600             // long, since each new wait joins the back of the queue
	drainWaitSecs = 1               // short, since a wait does not end when the last task does
	workLinger    = 5 * time.Second // how long after a shutdown it tries to hand tasks back
)

// Job is a task that a worker holds. Send Claim.Fence with writes to other
// systems, so that they can refuse a worker that has been replaced.
type Job struct {
	Task  Task
	Claim Claim
}

// Handler does one job. It must return soon after ctx ends; [context.Cause]
// says why that was.
type Handler func(ctx context.Context, job Job) (outcome string, err error)

// WorkOptions tune [Client.Work]. The zero value is a good default.
type WorkOptions struct {
	Tags        []string      // only tasks that have all of these
	TTL         time.Duration // of the lease, rounded up to seconds; default DefaultWorkTTL
	Concurrency int           // jobs at once; default 1

	// Drain stops the work once no task is ready and none is at work: what is
	// left, if anything, is blocked or parked.
	Drain bool

	// OnEnd, if set, is told how each claim ended, and why if not by completion.
	// The ending is empty when it is not known. Calls may be concurrent.
	OnEnd func(job Job, ending Ending, err error)
	// OnOutage, if set, is told when pulls begin to fail for want of a cluster.
	OnOutage func(err error)
}

// Work pulls tasks and calls handle for each, under a lease kept as by
// [Lease.Hold]. What handle returns settles the task:
//
//   - nil completes it, with the outcome cut to [MaxTextBytes];
//   - an error or a panic counts a failed attempt, and the task is offered
//     again until it is parked;
//   - an error after the handler's context ended gives it back uncounted.
//
// Work rides out outages. It returns once every handler has, with ctx's error,
// with a refusal of its pulls such as [ErrForbidden], or with nil when drained.
// The client needs an agent; see [Client.As].
func (c *Client) Work(ctx context.Context, opts WorkOptions, handle Handler) error {
	switch {
	case opts.TTL < 0:
		return Invalid("TTL", "must not be negative")
	case opts.Concurrency < 0 || opts.Concurrency > MaxWaiters:
		return Invalid("Concurrency", "must be between 0 and %d", MaxWaiters)
	}
	opts.TTL = time.Duration(Seconds(cmp.Or(opts.TTL, DefaultWorkTTL))) * time.Second

	loops, running := errgroup.WithContext(ctx)
	w := worker{WorkOptions: opts, client: c.Once(""), handle: handle, running: running}
	w.pulling, w.drained = context.WithCancel(running)
	defer w.drained()

	for range max(opts.Concurrency, 1) {
		loops.Go(w.loop)
	}
	return cmp.Or(loops.Wait(), ctx.Err())
}

// linger returns a context that ends workLinger after ctx does, or after now if
// ctx has ended already.
func linger(ctx context.Context) (context.Context, context.CancelFunc) {
	lingering, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() {
		sleep(lingering, workLinger)
		cancel()
	})
	return lingering, func() { stop(); cancel() }
}

// worker is one call of Work.
type worker struct {
	WorkOptions
	client *Client
	handle Handler

	running context.Context // ends at shutdown
	pulling context.Context // also ends when drained
	drained context.CancelFunc
}

func (w *worker) loop() error {
	idle, inOutage := false, false
	for w.pulling.Err() == nil {
		sent := time.Now()
		reply, err := w.pull(idle)
		switch {
		case err == nil && reply.Task != nil:
			idle = false
			w.do(Job{*reply.Task, *reply.Claim}, sent)
		case w.pulling.Err() != nil:
		case err == nil:
			idle = true
			if w.Drain && reply.Reason != ShortClaimed && reply.Reason != ShortPathsHeld {
				w.drained()
			}
		case !isOutage(err):
			return err
		default:
			if !inOutage && w.OnOutage != nil {
				w.OnOutage(err)
			}
			sleep(w.pulling, outageRetry)
		}
		inOutage = err != nil
	}
	return nil
}

func (w *worker) pull(idle bool) (*PullReply, error) {
	req := PullRequest{Tags: w.Tags, TTLSecs: Seconds(w.TTL)}
	if !idle {
		// Hanging up on this pull could leave its grant to expire, and so count
		// an attempt. A wait is safe to hang up on.
		ctx, cancel := linger(w.running)
		defer cancel()
		return w.client.Pull(ctx, req)
	}
	if req.WaitSecs = workWaitSecs; w.Drain {
		req.WaitSecs = drainWaitSecs
	}
	return w.client.Pull(w.pulling, req)
}

func (w *worker) do(job Job, sent time.Time) {
	var (
		outcome string
		failure error
		stack   []byte // of a panic; too long for the task's history
		ending  = EndReleased
	)
	interruption := w.client.ClaimLease(job.Task.ID, job.Claim, w.TTL, sent).Hold(w.running, func(ctx context.Context) {
		defer func() {
			if value := recover(); value != nil {
				ending, failure, stack = EndFailed, fmt.Errorf("panic: %v", value), debug.Stack()
			}
		}()
		if outcome, failure = w.handle(ctx, job); failure == nil {
			ending = EndCompleted
		} else if ctx.Err() == nil {
			ending = EndFailed
		}
	})

	var req Request = &CompleteRequest{TaskID: job.Task.ID, Token: job.Claim.Token, Outcome: fitText(outcome)}
	if ending == EndReleased {
		failure = fmt.Errorf("the worker stopped: %w", interruption)
	}
	if failure != nil {
		req = &ReleaseRequest{TaskID: job.Task.ID, Token: job.Claim.Token, Failed: ending == EndFailed, Reason: fitText(failure.Error())}
	}
	if stack != nil {
		failure = fmt.Errorf("%w\n\n%s", failure, stack)
	}
	ctx, cancel := linger(w.running)
	defer cancel()
	if err := w.settle(ctx, req); err != nil {
		// An earlier try whose reply was lost may have done it, or the handler itself.
		if actual := w.endingOf(ctx, job); actual == EndCompleted {
			ending, failure = actual, nil
		} else if actual != ending {
			ending, failure = actual, err
		}
	}
	if w.OnEnd != nil {
		w.OnEnd(job, ending, failure)
	}
}

func (w *worker) settle(ctx context.Context, req Request) error {
	for {
		_, err := w.client.Do(ctx, req)
		if !isOutage(err) || !sleep(ctx, outageRetry) {
			return err
		}
	}
}

// endingOf looks up in the task's history how job's claim ended.
func (w *worker) endingOf(ctx context.Context, job Job) (ending Ending) {
	if got, err := w.client.Get(ctx, GetRequest{TaskID: job.Task.ID, History: true}); err == nil {
		for _, tenure := range got.History {
			if tenure.Fence == job.Claim.Fence {
				ending = tenure.Ending
			}
		}
	}
	return ending
}

// fitText makes text acceptable as an outcome or reason, since a refusal would
// throw finished work away.
func fitText(text string) string {
	return strings.ToValidUTF8(text[:min(len(text), MaxTextBytes)], "?")
}
