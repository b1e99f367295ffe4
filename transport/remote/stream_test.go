package remote

import (
	"context"
	"encoding/binary"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/internal/codec"
	"github.com/dibs/dibs/internal/relay"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type carrierFunc func(*relay.Attempt)

func (f carrierFunc) Start(a *relay.Attempt) { f(a) }

type openerFunc func() (any, *dibs.Error)

func (f openerFunc) Open() (any, *dibs.Error) { return f() }

func answerWith(reply any) carrierFunc {
	return func(a *relay.Attempt) {
		a.Finish(relay.Outcome{Lazy: openerFunc(func() (any, *dibs.Error) { return reply, nil })})
	}
}

// fakeNode is the real server end over a carrier of the test's.
type fakeNode struct {
	*Server
	http    *httptest.Server
	address string
	access  Access
	token   string
	peer    bool
	secure  bool
}

func startNode(t testing.TB, carrier relay.Carrier, adjust ...func(*fakeNode)) *fakeNode {
	n := &fakeNode{Server: NewServer(slog.New(slog.DiscardHandler), new(relay.Tally))}
	n.Announce(State{Cluster: "c", Leads: true})
	for _, change := range adjust {
		change(n)
	}
	n.http = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case n.token != "" && r.Header.Get("Authorization") != "Bearer "+n.token:
			w.WriteHeader(http.StatusUnauthorized)
		case n.peer:
			n.ServePeer(w, r, carrier)
		default:
			n.ServeClient(w, r, carrier, n.access)
		}
	}))
	n.http.Config.ErrorLog = slog.NewLogLogger(slog.DiscardHandler, slog.LevelError)
	if n.secure {
		n.http.StartTLS()
	} else {
		n.http.Start()
	}
	n.address = n.http.Listener.Addr().String()
	t.Cleanup(func() { n.Close(); n.http.Close() })
	return n
}

func (n *fakeNode) dial(t testing.TB, opts Options) *dibs.Client {
	t.Helper()
	client, err := Dial(t.Context(), []string{n.http.URL}, opts)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { client.Close() })
	return client.As("ana")
}

// rawStream sends whatever a test likes.
type rawStream struct {
	net.Conn
	t      *testing.T
	frames *frameReader
}

func (n *fakeNode) raw(t *testing.T) *rawStream {
	conn, err := endpoint{address: n.address}.connect(t.Context(), new(Options))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { conn.Close() })
	s := &rawStream{conn, t, newFrameReader(conn, maxNodeFrame)}
	if _, err := s.frames.next(); err != nil { // the first state
		t.Fatal(err)
	}
	return s
}

// refusal sends one frame, and returns the code that it is answered with.
func (s *rawStream) refusal(frame []byte) dibs.Code {
	s.t.Helper()
	_, _ = s.Write(frame)
	data, err := s.frames.next()
	if err != nil {
		s.t.Fatal(err)
	}
	f, _ := decodeNodeFrame(data)
	if outcome, _ := outcomeOf(&f); outcome.Err != nil {
		return outcome.Err.Code
	}
	return ""
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for began := time.Now(); !holds(); time.Sleep(2 * time.Millisecond) {
		if time.Since(began) > 15*time.Second { // less than stallLimit, which ends any stream
			t.Fatalf("never happened: %s", what)
		}
	}
}

func (n *fakeNode) awaitNoStreams(t *testing.T) {
	t.Helper()
	eventually(t, "the stream is closed", func() bool { return n.Streams() == 0 })
}

func TestBadCallsAreRefusedBeforeTheyStart(t *testing.T) {
	n := startNode(t, carrierFunc(func(a *relay.Attempt) {
		t.Errorf("%s was started", a.Call.Op.Name)
		a.Finish(relay.Untaken("no"))
	}), func(n *fakeNode) {
		n.access.Authorize = func(_ *dibs.Op, board string) *dibs.Error {
			if board == dibs.DefaultBoard {
				return dibs.Errorf(dibs.ErrForbidden, "not that board")
			}
			return nil
		}
	})
	s := n.raw(t)
	for name, tc := range map[string]struct {
		spoil func(*relay.Attempt)
		want  dibs.Code
	}{
		"unknown operation":     {func(a *relay.Attempt) { a.Call.Op = &dibs.Op{Code: 255} }, dibs.ErrInvalidInput},
		"no body":               {func(a *relay.Attempt) { a.Body = nil }, dibs.ErrInvalidInput},
		"another request":       {func(a *relay.Attempt) { a.Body = codec.Append(nil, &dibs.CreateRequest{Title: "t"}) }, dibs.ErrInvalidInput},
		"invalid argument":      {func(a *relay.Attempt) { a.Body = codec.Append(nil, &dibs.PullRequest{TTLSecs: -1}) }, dibs.ErrInvalidInput},
		"body over the limit":   {func(a *relay.Attempt) { a.Body = make([]byte, dibs.MaxRequestBytes+1) }, dibs.ErrTooLarge},
		"bad board":             {func(a *relay.Attempt) { a.Call.Board = "../x" }, dibs.ErrInvalidInput},
		"board left out":        {func(a *relay.Attempt) { a.Call.Board = "" }, dibs.ErrForbidden},
		"wait without a number": {func(a *relay.Attempt) { a.Wait = time.Second }, dibs.ErrInvalidInput},
		"abandon of nothing":    {func(a *relay.Attempt) { a.Purpose = relay.Abandon }, dibs.ErrInvalidInput},
		"barrier from a client": {func(a *relay.Attempt) { a.Purpose = relay.Barrier }, dibs.ErrForbidden},
	} {
		a := attemptAt(&dibs.PullRequest{WaitSecs: 1})
		tc.spoil(a)
		if got := s.refusal(appendCall(nil, 1, a)); got != tc.want {
			t.Errorf("%s: got %q, want %q", name, got, tc.want)
		}
	}
}

func TestABrokenFrameEndsTheStream(t *testing.T) {
	n := startNode(t, carrierFunc(func(*relay.Attempt) {}))
	farSlot, waiting := attemptAt(new(dibs.PullRequest)), attemptAt(&dibs.ListEventsRequest{WaitSecs: 1})
	farSlot.Number, waiting.Wait = dibs.CallNumber{Slot: dibs.MaxSessionCalls, Seq: 1}, time.Second
	for name, frames := range map[string][]byte{
		"a length over the limit": binary.BigEndian.AppendUint32(nil, maxClientFrame+1),
		"an empty frame":          {0, 0, 0, 0},
		"a node's frame":          appendState(nil, new(State)),
		"a slot over the limit":   appendCall(nil, 1, farSlot),
		"an id in use":            appendCall(appendCall(nil, 1, waiting), 1, waiting),
	} {
		t.Run(name, func(t *testing.T) {
			_, _ = n.raw(t).Write(frames)
			n.awaitNoStreams(t)
		})
	}
}

func TestOnlyAPeerNamesTheCredential(t *testing.T) {
	echo := carrierFunc(func(a *relay.Attempt) { answerWith(&dibs.Stats{Board: a.Call.Credential})(a) })
	for peer, want := range map[bool]string{false: "checked", true: "claimed"} {
		n := startNode(t, echo, func(n *fakeNode) { n.peer, n.access.Credential = peer, "checked" })
		got, err := n.dial(t, Options{}).With(dibs.Scope{Credential: "claimed"}).Stats(t.Context())
		if err != nil || got.Board != want {
			t.Errorf("peer %v: got %+v, %v; want %s", peer, got, err, want)
		}
	}
}

func TestAPanicCostsOneCall(t *testing.T) {
	n := startNode(t, carrierFunc(func(a *relay.Attempt) {
		a.Finish(relay.Outcome{Lazy: openerFunc(func() (any, *dibs.Error) {
			if a.Call.Board == "reply" {
				panic("in the reply")
			}
			return new(dibs.Stats), nil
		})})
	}), func(n *fakeNode) {
		n.access.Authorize = func(_ *dibs.Op, board string) *dibs.Error {
			if board == "hook" {
				panic("in the hook")
			}
			return nil
		}
	})
	client := n.dial(t, Options{})
	for _, board := range []string{"hook", "reply"} {
		if _, err := client.Board(board).Stats(t.Context()); !errors.Is(err, dibs.ErrInternal) {
			t.Errorf("a panic in the %s gave %v", board, err)
		}
	}
	if _, err := client.Stats(t.Context()); err != nil {
		t.Fatal(err)
	}
}

func TestASilentClientIsDropped(t *testing.T) {
	var dropped atomic.Bool
	n := startNode(t, carrierFunc(func(a *relay.Attempt) { a.OnDrop = func() { dropped.Store(true) } }),
		func(n *fakeNode) { n.stall = time.Second })
	a := attemptAt(&dibs.ListEventsRequest{WaitSecs: 600})
	a.Wait = time.Minute
	_, _ = n.raw(t).Write(appendCall(nil, 1, a))
	eventually(t, "its wait is dropped", dropped.Load)
	n.awaitNoStreams(t)
}

func TestAClientThatNeverReadsCostsLittle(t *testing.T) {
	var built atomic.Int64
	large := &dibs.Stats{Board: strings.Repeat("x", 1<<20)}
	n := startNode(t, carrierFunc(func(a *relay.Attempt) {
		a.Finish(relay.Outcome{Lazy: openerFunc(func() (any, *dibs.Error) { built.Add(1); return large, nil })})
	}))
	s, a := n.raw(t), attemptAt(new(dibs.StatsRequest))
	var frames []byte
	for id := range uint64(maxStreamCalls + 1000) {
		frames = appendCall(frames, id, a)
	}
	_, _ = s.Write(frames) // fails when the node hangs up
	n.awaitNoStreams(t)
	if got := built.Load(); got > 200 {
		t.Fatalf("%d MB of replies were built, more than sockets hold", got)
	}
}

func TestRequestBytesInFlightAreBounded(t *testing.T) {
	n := startNode(t, carrierFunc(func(*relay.Attempt) {}))
	s, a := n.raw(t), attemptAt(&dibs.CreateRequest{Title: "t", Description: strings.Repeat("d", dibs.MaxTextBytes)})
	for id := range uint64(maxStreamBytes / len(a.Body)) {
		_, _ = s.Write(appendCall(nil, id+1, a))
	}
	if got := s.refusal(appendCall(nil, 0, a)); got != dibs.ErrOverloaded {
		t.Fatalf("got %q", got)
	}
}

func TestASlowReplyIsNotTakenForAFrozenNode(t *testing.T) {
	var attempts atomic.Int64
	n := startNode(t, carrierFunc(func(a *relay.Attempt) {
		attempts.Add(1)
		a.Finish(relay.Outcome{Lazy: openerFunc(func() (any, *dibs.Error) {
			time.Sleep(2 * firstSilence)
			return new(dibs.Stats), nil
		})})
	}))
	if _, err := n.dial(t, Options{}).Stats(t.Context()); err != nil || attempts.Load() != 1 {
		t.Fatalf("%d attempts: %v", attempts.Load(), err)
	}
}

// BenchmarkRoundTrip is the cost of both ends, with nothing behind them.
func BenchmarkRoundTrip(b *testing.B) {
	client := startNode(b, answerWith(&dibs.ClaimReply{TaskID: "t", Claim: dibs.Claim{Agent: "ana"}})).dial(b, Options{})
	b.SetParallelism(128)
	b.ReportAllocs()
	b.ResetTimer()
	b.RunParallel(func(pb *testing.PB) {
		for pb.Next() {
			if _, err := client.Claim(context.Background(), dibs.ClaimRequest{TaskID: "t"}); err != nil {
				b.Error(err)
				return
			}
		}
	})
}
