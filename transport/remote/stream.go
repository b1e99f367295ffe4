package remote

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/internal/codec"
	"github.com/dibs/dibs/internal/relay"
)

const (
	// maxStreamCalls leaves room for calls that a client has dropped and the
	// node has yet to finish.
	maxStreamCalls = 2 * dibs.MaxSessionCalls

	// maxStreamBytes bounds the requests in flight on a stream, and likewise
	// its unread replies. Most replies are built only as they are written.
	maxStreamBytes = 4 * dibs.MaxRequestBytes

	// largeRequestBytes take long enough to check that pings must not wait for it.
	largeRequestBytes = 64 << 10
)

var errNotReading = errors.New("the client does not read its replies")

// stream is the answering end of one connection. One goroutine reads calls
// and starts them, and another builds and writes the replies.
type stream struct {
	server  *Server
	conn    net.Conn
	carrier relay.Carrier
	access  Access
	peer    bool

	wake    chan struct{}
	closing chan struct{}
	close   func()
	helpers sync.WaitGroup
	writing sync.Mutex  // held while frames go out
	pinged  atomic.Bool // the writing goroutine owes a pong

	mu           sync.Mutex
	finished     []*job
	waiting      map[uint64]*job // calls with a wait, until they are dropped or their reply is built
	calls        int             // from their arrival until their reply is built
	requestBytes int             // of those calls
	replyBytes   int             // of the encoded replies in finished
}

// job is one call on a stream.
type job struct {
	relay.Attempt
	stream *stream
	op     *dibs.Op // nil if unknown
	id     uint64
	size   int
	waits  bool
}

// Take queues the job's reply.
func (j *job) Take(*relay.Attempt) chan<- struct{} {
	st := j.stream
	st.mu.Lock()
	defer st.mu.Unlock()
	if st.replyBytes > maxStreamBytes && len(j.Outcome.Raw) > 0 {
		j.Outcome = relay.Doubtful(errNotReading.Error())
	}
	st.replyBytes += len(j.Outcome.Raw)
	if st.finished = append(st.finished, j); len(st.finished) > 1 {
		return nil
	}
	return st.wake
}

func (st *stream) run() {
	relay.Signal(st.wake) // for the first state
	st.helpers.Go(func() { st.end(st.write) })
	st.end(st.read)
	st.helpers.Wait()

	st.mu.Lock()
	waiting := st.waiting
	st.waiting = nil
	st.mu.Unlock()
	for _, j := range waiting {
		j.Drop()
	}
}

// end runs one of the stream's loops, and ends the stream with it.
func (st *stream) end(loop func() error) {
	defer st.close()
	defer sever(st.conn)
	defer st.survive(nil)
	if err := loop(); err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, net.ErrClosed) {
		st.server.log.Debug("closed a stream", "client", st.conn.RemoteAddr().String(), "error", err)
	}
}

// survive is deferred. It logs a panic, and turns it into a refusal if it is given the place for one.
func (st *stream) survive(refusal **dibs.Error) {
	if cause := recover(); cause != nil {
		st.server.log.Error("panic on a stream", "panic", fmt.Sprint(cause), "stack", string(debug.Stack()))
		if refusal != nil {
			*refusal = dibs.Errorf(dibs.ErrInternal, "the node hit a bug; its log has the details")
		}
	}
}

func (st *stream) read() error {
	frames := newFrameReader(readerFunc(func(p []byte) (int, error) {
		if err := st.conn.SetReadDeadline(time.Now().Add(st.server.stall)); err != nil {
			return 0, err
		}
		return st.conn.Read(p)
	}), maxClientFrame)
	for {
		data, err := frames.next()
		if err != nil {
			return err
		}
		f, err := decodeClientFrame(data)
		switch {
		case err != nil:
		case f.kind == framePing:
			err = st.pong()
		case f.kind == frameDrop:
			if j := st.takeWaiting(f.id); j != nil {
				j.Drop()
			}
		default:
			err = st.accept(&f)
		}
		if err != nil {
			return err
		}
	}
}

// pong answers from the reading goroutine, as the writing one may be busy
// building a large reply. If that is writing, it takes the answer along.
func (st *stream) pong() error {
	if !st.writing.TryLock() {
		st.pinged.Store(true)
		relay.Signal(st.wake)
		return nil
	}
	defer st.writing.Unlock()
	return writeAll(st.conn, *st.server.state.Load(), st.server.stall, nil)
}

func (st *stream) takeWaiting(id uint64) *job {
	st.mu.Lock()
	defer st.mu.Unlock()
	j := st.waiting[id]
	delete(st.waiting, id)
	return j
}

func (st *stream) accept(f *clientFrame) error {
	j := &job{stream: st, op: dibs.OpByCode(f.op), id: f.id, waits: f.wait > 0}
	j.Purpose, j.Number, j.Sink = relay.Purpose(f.kind), f.number, j

	st.mu.Lock()
	st.calls++
	flooded, reused := st.calls > maxStreamCalls, j.waits && st.waiting[j.id] != nil
	fits := st.requestBytes+len(f.body) <= maxStreamBytes
	if fits {
		j.size = len(f.body)
		st.requestBytes += j.size
	}
	if j.waits && !reused {
		st.waiting[j.id] = j
	}
	st.mu.Unlock()

	switch {
	case flooded:
		return errNotReading
	case reused:
		return fmt.Errorf("id %d is in use", j.id)
	case !fits:
		j.Finish(relay.Overloaded("too many bytes of requests are in flight on one stream"))
		return nil
	}
	j.Body = bytes.Clone(f.body)
	if j.size < largeRequestBytes || j.waits {
		st.start(j, f)
		return nil
	}
	large := *f
	st.helpers.Go(func() {
		defer st.survive(nil)
		st.start(j, &large)
	})
	return nil
}

func (st *stream) start(j *job, f *clientFrame) {
	if err := st.check(j, f); err != nil {
		j.Finish(relay.Refusal(err))
		return
	}
	st.carrier.Start(&j.Attempt)
}

// check fills in the job's call, if the frame is valid and allowed.
func (st *stream) check(j *job, f *clientFrame) (refusal *dibs.Error) {
	defer st.survive(&refusal)
	op := j.op
	if op == nil {
		return dibs.Invalid("op", "is %d, which this node does not know; is the client newer than the node?", f.op)
	}
	if f.scope.Board == "" {
		f.scope.Board = dibs.DefaultBoard
	}
	if !st.peer {
		f.scope.Credential = st.access.Credential
	}
	if st.access.Authorize != nil {
		if err := st.access.Authorize(op, f.scope.Board); err != nil {
			return err
		}
	}
	switch {
	case j.Purpose == relay.Barrier && !st.peer:
		return dibs.Errorf(dibs.ErrForbidden, "only a node of the cluster may ask for a barrier")
	case j.Purpose == relay.Abandon && (op.Kind != dibs.KindWrite || j.Number.Seq == 0):
		return dibs.Invalid("seq", "must name a write to abandon")
	case j.Purpose != relay.Run:
		j.Call, j.Body = &dibs.Call{Scope: dibs.Scope{Board: f.scope.Board}, Op: op}, nil
		return dibs.CheckBoard(f.scope.Board)
	}
	if j.Call, refusal = decodeCall(op, f.scope, j.Body); refusal != nil {
		return refusal
	}
	j.Wait = min(f.wait, j.Call.Wait)
	if j.Wait > 0 && op.Kind == dibs.KindWrite && j.Number.Seq == 0 && f.scope.RequestID == "" {
		return dibs.Invalid("seq", "is needed, or else a request id, for a write that waits")
	}
	return nil
}

func decodeCall(op *dibs.Op, scope dibs.Scope, body []byte) (*dibs.Call, *dibs.Error) {
	if len(body) > dibs.MaxRequestBytes {
		return nil, relay.TooLarge(len(body))
	}
	req := op.NewRequest()
	if err := codec.UnmarshalRequest(body, req); errors.Is(err, codec.ErrTooManyItems) {
		return nil, dibs.Errorf(dibs.ErrTooLarge, "the request is too large: %v", err)
	} else if err != nil {
		return nil, dibs.Errorf(dibs.ErrInvalidInput, "the body is not a %s request: %.200q", op.Name, err)
	}
	return dibs.NewCall(scope, req)
}
