// Package transport serves every front end of one node on one port.
//
// Invariants:
//   - a request with a foreign Origin or Host reaches no route;
//   - only the routes mounted as public, and those between nodes, which have a
//     secret of their own, are served without a bearer token;
//   - a front end reaches the node only through a client that is confined to
//     what the caller's token allows;
//   - connections, requests, streams and the bytes of bodies are all bounded,
//     and no caller holds a connection by being slow;
//   - a panic fails one request.
package transport

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"log/slog"
	"net"
	"net/http"
	"runtime/debug"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/internal/auth"
	"github.com/dibs/dibs/transport/httpkit"
	"github.com/dibs/dibs/transport/remote"
)

// DefaultMaxConns leaves room for ten thousand waiting workers beside the busy ones.
const DefaultMaxConns = 20_000

const (
	maxHeaderBytes = 32 << 10
	maxBodiesBytes = 8 * dibs.MaxRequestBytes // of all long bodies together
	headerTimeout  = 10 * time.Second         // for the TLS handshake too
	requestTimeout = time.Minute              // to send a whole request; a wait does not count
	idleTimeout    = 2 * time.Minute          // above that of common clients, which then close first
)

// Node is what a server needs of the node behind it.
type Node interface {
	dibs.Backend
	ServeStream(http.ResponseWriter, *http.Request, remote.Access)
	PeerHandler() http.Handler
	Backup(context.Context, io.Writer) error
	Ready() bool
	Err() error
}

// Options are the settings of a [Server].
type Options struct {
	Tokens *auth.Tokens // nil lets everyone do everything
	TLS    *tls.Config  // nil for plain HTTP

	// Hosts are the node's names, as HostOf spells them. Loopback needs no
	// mention. AnyIP adds every IP address, which no other site can pose as.
	Hosts []string
	AnyIP bool

	// MaxConns bounds the connections. Calls may occupy seven eighths of them,
	// so that probes and other nodes always get in, and event streams a quarter.
	MaxConns int

	TirithOwnerTimeout *time.Duration // nil for the default, and zero for none

	Metrics *prometheus.Registry // served at /metrics, with the server's own added
	Pprof   bool
	Logger  *slog.Logger

	// Tests shorten these.
	bodiesBytes int64
	timeout     time.Duration
}

// Server is the HTTP server of one node.
type Server struct {
	node        Node
	opts        Options
	mux         *http.ServeMux
	http        *http.Server
	listener    *listener
	stopStreams context.CancelFunc

	calls      atomic.Int64 // authenticated requests in flight
	bodyBytes  atomic.Int64
	turnedAway *prometheus.CounterVec
}

// New returns a server for n, which will accept connections from l.
func New(n Node, l net.Listener, opts Options) *Server {
	opts.MaxConns = cmp.Or(opts.MaxConns, DefaultMaxConns)
	opts.bodiesBytes = cmp.Or(opts.bodiesBytes, maxBodiesBytes)
	opts.Logger = cmp.Or(opts.Logger, slog.New(slog.DiscardHandler))
	opts.Metrics = cmp.Or(opts.Metrics, prometheus.NewRegistry())
	stopping, stopStreams := context.WithCancel(context.Background())
	base := httpkit.WithStreams(context.Background(), stopping, max(opts.MaxConns/4, 1))
	s := &Server{
		node: n, opts: opts, mux: http.NewServeMux(), stopStreams: stopStreams,
		listener: &listener{Listener: l, limit: opts.MaxConns, conns: map[*conn]struct{}{},
			writeTimeout: cmp.Or(opts.timeout, httpkit.WriteTimeout)},
	}
	s.http = &http.Server{
		Handler:           http.HandlerFunc(s.serveHTTP),
		BaseContext:       func(net.Listener) context.Context { return base },
		ConnState:         noteState,
		MaxHeaderBytes:    maxHeaderBytes,
		ReadHeaderTimeout: cmp.Or(opts.timeout, headerTimeout),
		ReadTimeout:       cmp.Or(opts.timeout, requestTimeout),
		IdleTimeout:       cmp.Or(opts.timeout, idleTimeout),
		// What net/http logs is callers' failed handshakes, which anyone can cause.
		ErrorLog: slog.NewLogLogger(opts.Logger.Handler(), slog.LevelDebug),
	}
	s.registerMetrics()
	s.mountRoutes()
	return s
}

// Serve blocks until Shutdown, and then returns nil.
func (s *Server) Serve() error {
	l := net.Listener(s.listener)
	if s.opts.TLS != nil {
		config := s.opts.TLS.Clone()
		config.NextProtos = []string{"http/1.1"} // the bounds count on one request to a connection
		l = tls.NewListener(l, config)
	}
	if err := s.http.Serve(l); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

// Shutdown ends the event streams and lets other requests finish, until ctx
// ends. Upgraded connections are the node's to close.
func (s *Server) Shutdown(ctx context.Context) {
	s.stopStreams()
	s.http.RegisterOnShutdown(s.listener.closeIdle)
	if s.http.Shutdown(ctx) != nil {
		s.http.Close()
	}
}

func (s *Server) serveHTTP(w http.ResponseWriter, r *http.Request) {
	defer func() {
		cause := recover()
		if cause == nil {
			return
		}
		if cause != http.ErrAbortHandler { //nolint:errorlint // net/http compares it so
			s.opts.Logger.Error("a handler panicked", "route", r.Pattern, "panic", cause, "stack", string(debug.Stack()))
			if w.Header().Get("Content-Type") == "" { // no answer has begun
				httpkit.WriteError(w, dibs.Errorf(dibs.ErrInternal, "the request met a bug in dibs, which the node has logged"))
				return
			}
		}
		panic(http.ErrAbortHandler)
	}()
	if err := s.checkOrigin(r); err != nil {
		s.turnAway(w, r, err)
		return
	}
	s.mux.ServeHTTP(w, r)
}
