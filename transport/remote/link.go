package remote

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/internal/codec"
	"github.com/dibs/dibs/internal/relay"
)

// A link counts silence in ticks of its own, so that a pause of this process
// is not held against the node.
const (
	tick          = 100 * time.Millisecond
	busyPingTicks = 2  // while a call that does not wait is in flight
	idlePingTicks = 20 // otherwise
)

var (
	errSilent  = errors.New("it stopped answering")
	errRetired = errors.New("the stream was closed")
)

// Link is the calling end of one stream. Programs use [Dial]; a follower
// forwards over a bare Link.
type Link struct {
	conn     net.Conn
	onChange func()
	state    atomic.Pointer[State]
	heard    atomic.Bool // since the last tick
	wake     chan struct{}
	done     chan struct{}
	loops    sync.WaitGroup

	mu      sync.Mutex
	out     []byte // frames not yet written
	lastID  uint64
	pending map[uint64]*relay.Attempt
	urgent  int  // those of pending that do not wait
	retired bool // it takes no more attempts, and ends with the last of pending
	err     error
}

// OpenLink takes over an upgraded connection and waits for the node's first
// state. onChange, which must not block, is called when that changes or the link ends.
func OpenLink(ctx context.Context, conn net.Conn, silence time.Duration, onChange func()) (*Link, error) {
	l := &Link{
		conn: conn, onChange: onChange, pending: map[uint64]*relay.Attempt{},
		wake: make(chan struct{}, 1), done: make(chan struct{}),
	}
	greeted := make(chan struct{})
	l.loops.Go(func() { l.fail(l.read(greeted)) })
	l.loops.Go(func() { l.fail(l.write()) })
	l.loops.Go(func() { l.fail(l.watch(int(silence / tick))) })
	select {
	case <-greeted:
		return l, nil
	case <-ctx.Done():
		l.fail(ctx.Err())
	case <-l.done:
	}
	l.Close()
	return nil, l.Err()
}

// State is what the node last said of itself. Do not change it.
func (l *Link) State() *State { return l.state.Load() }

// Done is closed when the link has ended.
func (l *Link) Done() <-chan struct{} { return l.done }

// Err says why the link ended, or is nil.
func (l *Link) Err() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.err
}

// Close leaves the attempts in flight in doubt, and waits for the link's goroutines.
func (l *Link) Close() {
	l.fail(errRetired)
	l.loops.Wait()
}

// Start sends an attempt.
func (l *Link) Start(a *relay.Attempt) {
	l.mu.Lock()
	switch {
	case l.err != nil || l.retired:
		l.mu.Unlock()
		a.Finish(relay.Untaken("lost the connection to " + l.conn.RemoteAddr().String()))
		return
	case len(l.pending) >= dibs.MaxSessionCalls || len(l.out) > dibs.MaxQueuedBytes:
		l.mu.Unlock()
		a.Finish(relay.Overloaded("too many calls are in flight on one stream"))
		return
	}
	l.lastID++
	id := l.lastID
	l.pending[id] = a
	if a.Wait == 0 {
		l.urgent++
	} else {
		a.OnDrop = func() { l.drop(id) }
	}
	idle := len(l.out) == 0
	l.out = appendCall(l.out, id, a)
	l.mu.Unlock()
	if idle {
		relay.Signal(l.wake)
	}
}

// Retire ends the link once its attempts have finished. With evict it leaves
// them in doubt at once, but for those that must not be repeated.
func (l *Link) Retire(evict bool) {
	var evicted []uint64
	l.mu.Lock()
	l.retired = true
	for id, a := range l.pending {
		if evict && (a.Call.Op.Kind != dibs.KindNode || a.Call.Op.Access == dibs.AccessRead) {
			evicted = append(evicted, id)
		}
	}
	l.mu.Unlock()
	for _, id := range evicted {
		l.drop(id)
	}
}

func (l *Link) drop(id uint64) {
	a := l.take(id)
	if a == nil {
		return
	}
	if a.Wait > 0 {
		l.send(func(out []byte) []byte { return appendDrop(out, id) })
	}
	a.Finish(relay.Doubtful("stopped waiting for " + l.conn.RemoteAddr().String()))
}

func (l *Link) send(appendFrame func([]byte) []byte) {
	l.mu.Lock()
	l.out = appendFrame(l.out)
	l.mu.Unlock()
	relay.Signal(l.wake)
}

// take returns nil if the attempt is finished already.
func (l *Link) take(id uint64) *relay.Attempt {
	l.mu.Lock()
	defer l.mu.Unlock()
	a := l.pending[id]
	if a != nil {
		delete(l.pending, id)
		if a.Wait == 0 {
			l.urgent--
		}
	}
	return a
}

func (l *Link) fail(err error) {
	l.mu.Lock()
	if l.err != nil {
		l.mu.Unlock()
		return
	}
	pending := l.pending
	l.err, l.pending, l.out = err, nil, nil
	l.mu.Unlock()

	close(l.done)
	l.onChange()
	lost := relay.Doubtful(fmt.Sprintf("lost the connection to %s: %v", l.conn.RemoteAddr(), err))
	for _, a := range pending {
		a.Finish(lost)
	}
	sever(l.conn)
}

// sever closes conn without waiting for the other end, as TLS otherwise may.
func sever(conn net.Conn) {
	if secure, ok := conn.(interface{ NetConn() net.Conn }); ok {
		conn = secure.NetConn()
	}
	conn.Close()
}

func (l *Link) write() error {
	var out []byte
	progress := func() { l.heard.Store(true) } // a ping may be stuck behind a large request
	for {
		select {
		case <-l.wake:
		case <-l.done:
			return errRetired
		}
		// Callers that were woken together are about to send together.
		runtime.Gosched()
		l.mu.Lock()
		out, l.out = l.out, emptied(out)
		l.mu.Unlock()
		if err := writeAll(l.conn, out, stallLimit, progress); err != nil {
			return err
		}
	}
}

func (l *Link) read(greeted chan<- struct{}) error {
	var finished relay.Batch
	defer finished.Flush()
	frames := newFrameReader(readerFunc(func(p []byte) (int, error) {
		finished.Flush()
		defer l.heard.Store(true)
		return l.conn.Read(p)
	}), maxNodeFrame)

	var lastState []byte
	for {
		data, err := frames.next()
		if err != nil {
			return err
		}
		f, err := decodeNodeFrame(data)
		switch {
		case err != nil:
			return err
		case f.kind == frameReply:
			outcome, err := outcomeOf(&f)
			if err != nil {
				return err
			}
			if a := l.take(f.id); a != nil {
				finished.Finish(a, outcome)
			}
		case lastState == nil || !bytes.Equal(f.body, lastState):
			state := new(State)
			if err := codec.Unmarshal(f.body, state); err != nil {
				return err
			}
			lastState = bytes.Clone(f.body)
			if l.state.Swap(state) == nil {
				close(greeted)
			} else {
				l.onChange()
			}
		}
	}
}

func outcomeOf(f *nodeFrame) (relay.Outcome, error) {
	if f.status == relay.Answered {
		return relay.Outcome{Raw: bytes.Clone(f.body)}, nil
	}
	outcome := relay.Outcome{Status: f.status, Err: new(dibs.Error)}
	return outcome, codec.Unmarshal(f.body, outcome.Err)
}

// watch pings a quiet node, and ends the link if that stays quiet for patience ticks.
func (l *Link) watch(patience int) error {
	ticker := time.NewTicker(tick)
	defer ticker.Stop()
	var quiet, unanswered, sincePing int
	for {
		select {
		case <-ticker.C:
		case <-l.done:
			return errRetired
		}
		l.mu.Lock()
		busy, spent := l.urgent > 0, l.retired && len(l.pending) == 0
		l.mu.Unlock()
		if spent {
			return errRetired
		}
		quiet, sincePing = quiet+1, sincePing+1
		if l.heard.Swap(false) {
			quiet, unanswered = 0, 0
		}
		switch {
		case unanswered > patience:
			return errSilent
		case unanswered > 0:
			unanswered++
		case busy && quiet >= busyPingTicks || sincePing >= idlePingTicks:
			l.send(appendPing)
			unanswered, sincePing = 1, 0
		}
	}
}
