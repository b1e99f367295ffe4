package httpkit

import (
	"bytes"
	"context"
	"errors"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/dibs/dibs"
)

const (
	// KeepAlive is how often a stream sends a comment, so that proxies keep it open.
	KeepAlive = 15 * time.Second
	// WriteTimeout is how long a caller may leave what it was sent unread.
	WriteTimeout = 30 * time.Second
)

// streamLimit caps the event streams of one server, and ends them when it stops.
type streamLimit struct {
	slots    chan struct{}
	stopping context.Context
}

type streamsKey struct{}

// WithStreams lets at most limit streams be open under the returned context.
// They end when stopping does.
func WithStreams(ctx, stopping context.Context, limit int) context.Context {
	return context.WithValue(ctx, streamsKey{}, &streamLimit{make(chan struct{}, limit), stopping})
}

// Event is one server-sent event. Empty fields are left out.
type Event struct {
	ID, Name string
	Data     []byte
}

// Stream is an open response of server-sent events. It is safe for concurrent use.
type Stream struct {
	mu     sync.Mutex // guards w, which is nil once the stream has ended
	w      http.ResponseWriter
	cancel context.CancelFunc
}

// ServeStream answers with a stream of events, which lasts until serve returns.
// Its context ends when the caller goes, a write fails or the server stops. If
// too many streams are open, it answers overloaded and does not call serve.
func ServeStream(w http.ResponseWriter, r *http.Request, serve func(context.Context, *Stream)) {
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	if streams, ok := ctx.Value(streamsKey{}).(*streamLimit); ok {
		select {
		case streams.slots <- struct{}{}:
			defer func() { <-streams.slots }()
		default:
			WriteError(w, dibs.Errorf(dibs.ErrOverloaded, "this node has its limit of %d event streams open; try later, or another node", cap(streams.slots)))
			return
		}
		defer context.AfterFunc(streams.stopping, cancel)()
	}
	w.Header().Set("Content-Type", "text/event-stream")
	w.Header().Set("Cache-Control", "no-cache")
	w.Header().Set("X-Accel-Buffering", "no") // or nginx holds events back

	s := &Stream{w: w, cancel: cancel}
	var keeper sync.WaitGroup
	defer func() {
		cancel()
		keeper.Wait()
		s.mu.Lock()
		defer s.mu.Unlock()
		s.w = nil
	}()
	if s.write(nil) == nil {
		keeper.Go(func() { s.keepAlive(ctx) })
		serve(ctx, s)
	}
}

func (s *Stream) keepAlive(ctx context.Context) {
	ticker := time.NewTicker(KeepAlive)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			_ = s.write([]byte(": keepalive\n\n")) // a failure cancels ctx
		case <-ctx.Done():
			return
		}
	}
}

var noLineEnds = strings.NewReplacer("\r", "", "\n", "")

// Send writes the events and flushes them.
func (s *Stream) Send(events ...Event) error {
	var text bytes.Buffer
	for _, event := range events {
		if event.ID != "" {
			text.WriteString("id: " + noLineEnds.Replace(event.ID) + "\n")
		}
		if event.Name != "" {
			text.WriteString("event: " + noLineEnds.Replace(event.Name) + "\n")
		}
		for line := range bytes.Lines(bytes.ReplaceAll(event.Data, []byte("\r"), nil)) {
			text.WriteString("data: ")
			text.Write(bytes.TrimSuffix(line, []byte("\n")))
			text.WriteByte('\n')
		}
		text.WriteByte('\n')
	}
	return s.write(text.Bytes())
}

func (s *Stream) write(text []byte) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.w == nil {
		return errors.New("the event stream has ended")
	}
	control := http.NewResponseController(s.w)
	_ = control.SetWriteDeadline(time.Now().Add(WriteTimeout)) // test recorders have none
	_, err := s.w.Write(text)
	if err == nil {
		err = control.Flush()
	}
	if err != nil {
		s.cancel()
	}
	return err
}
