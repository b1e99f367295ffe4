package remote

import (
	"log/slog"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/internal/relay"
	"github.com/dibs/dibs/internal/upgrade"
)

// Access is what the caller on one stream may do.
type Access struct {
	// Credential names the bearer token that the stream was opened with.
	Credential string

	// Authorize is asked about every call, and returns its refusal or nil.
	// It must be quick. A nil Authorize allows everything.
	Authorize func(op *dibs.Op, board string) *dibs.Error
}

// Server is the answering end of a node's streams.
type Server struct {
	log   *slog.Logger
	tally *relay.Tally
	stall time.Duration
	state atomic.Pointer[[]byte] // as a frame

	mu      sync.Mutex
	streams map[*stream]struct{}
	closed  bool
	serving sync.WaitGroup
}

// NewServer returns a server that knows of no leader. It counts its replies to clients in tally.
func NewServer(log *slog.Logger, tally *relay.Tally) *Server {
	s := &Server{log: log, tally: tally, stall: stallLimit, streams: map[*stream]struct{}{}}
	s.Announce(State{})
	return s
}

// Announce tells every stream, present and future, of the node's state.
func (s *Server) Announce(state State) {
	frame := appendState(nil, &state)
	s.mu.Lock()
	defer s.mu.Unlock()
	if old := s.state.Load(); old != nil && string(*old) == string(frame) {
		return
	}
	s.state.Store(&frame)
	for stream := range s.streams {
		relay.Signal(stream.wake)
	}
}

// Streams counts those that are open.
func (s *Server) Streams() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.streams)
}

// ServeClient upgrades the request, and hands its calls to carrier until the stream ends.
func (s *Server) ServeClient(w http.ResponseWriter, r *http.Request, carrier relay.Carrier, access Access) {
	s.serve(w, r, &stream{carrier: carrier, access: access})
}

// ServePeer is ServeClient for another node, which has authorized the calls
// that it forwards and names their credentials.
func (s *Server) ServePeer(w http.ResponseWriter, r *http.Request, carrier relay.Carrier) {
	s.serve(w, r, &stream{carrier: carrier, peer: true})
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request, st *stream) {
	conn, err := upgrade.Accept(w, r, Protocol)
	if err != nil {
		return // Accept has answered
	}
	defer sever(conn)
	st.server, st.conn, st.waiting = s, conn, map[uint64]*job{}
	st.wake, st.closing = make(chan struct{}, 1), make(chan struct{})
	st.close = sync.OnceFunc(func() { close(st.closing) })
	if !s.add(st) {
		return
	}
	defer s.remove(st)
	st.run()
}

func (s *Server) add(st *stream) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.closed {
		s.streams[st] = struct{}{}
		s.serving.Add(1)
	}
	return !s.closed
}

func (s *Server) remove(st *stream) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.streams, st)
	s.serving.Done()
}

// flushGrace is how long Close lets streams write the replies that are ready.
const flushGrace = 250 * time.Millisecond

// Close ends every stream, and refuses new ones.
func (s *Server) Close() {
	each := func(do func(*stream)) {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.closed = true
		for st := range s.streams {
			do(st)
		}
	}
	each(func(st *stream) { st.close() })
	grace := time.AfterFunc(flushGrace, func() { each(func(st *stream) { sever(st.conn) }) })
	defer grace.Stop()
	s.serving.Wait()
}
