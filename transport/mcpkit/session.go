package mcpkit

import (
	"context"
	stdjson "encoding/json"
	"errors"
	"fmt"
	"sync"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/dibs/dibs"
)

// Bounds on the calls that one session has in flight.
const (
	maxSessionCalls = 256
	maxSessionBytes = 2 * dibs.MaxRequestBytes
)

var errCancelNotice = errors.New("the client cancelled the call")

// session is one client of a transport whose replies share a channel. Its tool
// calls run side by side, and a cancel notice reaches only them.
type session struct {
	server *server
	ctx    context.Context // has the client, and ends every call
	send   func(reply []byte)
	calls  sync.WaitGroup

	mu      sync.Mutex // guards what follows
	cancels map[string]context.CancelCauseFunc
	held    int // calls whose replies are not sent yet
	bytes   int // of those calls
	closed  bool
}

func (s *server) newSession(ctx context.Context, send func([]byte)) *session {
	return &session{server: s, ctx: ctx, send: send, cancels: map[string]context.CancelCauseFunc{}}
}

// receive takes one message, and keeps text.
func (s *session) receive(text []byte) {
	switch m := parse(text); {
	case m.Method == mcp.MethodToolsCall && m.isRequest():
		if err := s.start(m, text); err != nil {
			s.send(encodeError(m.ID, mcp.INVALID_REQUEST, err.Error()))
		}
	case m.Method == mcp.MethodSubscriptionsListen && m.isRequest():
		s.send(nothingToListenTo(m))
	case m.Method == mcp.MethodNotificationCancelled:
		s.mu.Lock()
		defer s.mu.Unlock()
		if cancel := s.cancels[string(m.Params.RequestID)]; cancel != nil {
			cancel(errCancelNotice)
		}
	default:
		if reply := s.answer(s.ctx, m, text); reply != nil {
			s.send(reply)
		}
	}
}

func (s *session) start(m *message, text []byte) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	id, size := string(m.ID), len(text)
	switch {
	case s.closed:
		return errors.New("the session has ended")
	case s.cancels[id] != nil:
		return errors.New("a call with this id is still in flight")
	case s.held >= maxSessionCalls || s.bytes+size > maxSessionBytes:
		return fmt.Errorf("%w: a session may have %d calls or %d bytes in flight; wait for some to end",
			dibs.ErrOverloaded, maxSessionCalls, maxSessionBytes)
	}
	ctx, cancel := context.WithCancelCause(s.ctx)
	s.cancels[id], s.held, s.bytes = cancel, s.held+1, s.bytes+size
	s.calls.Go(func() {
		defer cancel(nil)
		reply := s.answer(ctx, m, text)
		// The id is free before the client hears so, since it may use it again at once.
		s.mu.Lock()
		delete(s.cancels, id)
		s.mu.Unlock()
		if reply != nil && !errors.Is(context.Cause(ctx), errCancelNotice) {
			s.send(reply)
		}
		// Only now, or a client that never reads could pile replies up.
		s.mu.Lock()
		s.held, s.bytes = s.held-1, s.bytes-size
		s.mu.Unlock()
	})
	return nil
}

// answer returns nil for a message that needs no reply.
func (s *session) answer(ctx context.Context, m *message, text []byte) []byte {
	if m.isDirect() {
		return s.server.encodeResult(m, s.server.call(ctx, m.Params.Name, m.Params.Arguments))
	}
	response := s.server.library.HandleMessage(forLibrary(ctx), text)
	if response == nil {
		return nil
	}
	reply, err := stdjson.Marshal(response) // the library's types are tagged for this encoder
	if err != nil {
		return encodeError(m.ID, mcp.INTERNAL_ERROR, err.Error())
	}
	return reply
}

// close admits no more calls, and waits for those in flight.
func (s *session) close() {
	s.mu.Lock()
	s.closed = true
	s.mu.Unlock()
	s.calls.Wait()
}
