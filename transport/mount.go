package transport

import (
	"net/http"
	"strings"
	"time"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/internal/auth"
	"github.com/dibs/dibs/transport/httpkit"
)

const boardPrefix = "/b/"

// lingerTimeout is how long a body that nobody wants may go on arriving.
const lingerTimeout = time.Second

// public mounts a handler that needs no token and gets no client.
func (s *Server) public(pattern string, handler http.Handler) {
	s.onEveryBoard(pattern, func(w http.ResponseWriter, r *http.Request, board string) {
		dropBody(w, r)
		handler.ServeHTTP(w, withoutPrefix(r.WithContext(r.Context()), board))
	})
}

// betweenNodes mounts a handler that checks the cluster's secret by itself.
func (s *Server) betweenNodes(pattern string, handler http.Handler) {
	s.mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
		defer dropBody(w, r)
		handler.ServeHTTP(w, r)
	})
}

// frontEnd mounts a handler that finds the caller's client with httpkit.Client.
func (s *Server) frontEnd(pattern string, handler http.Handler) {
	s.authenticated(pattern, func(w http.ResponseWriter, r *http.Request, _ *auth.Grant) { handler.ServeHTTP(w, r) })
}

// wholeNode mounts a handler for those who have access to all boards.
func (s *Server) wholeNode(pattern string, access dibs.Access, handler http.Handler) {
	s.authenticated(pattern, func(w http.ResponseWriter, r *http.Request, grant *auth.Grant) {
		if err := grant.Require(access, pattern); err != nil {
			s.turnAway(w, r, err)
			return
		}
		handler.ServeHTTP(w, r)
	})
}

func (s *Server) authenticated(pattern string, serve func(http.ResponseWriter, *http.Request, *auth.Grant)) {
	maxCalls := int64(s.opts.MaxConns) * 7 / 8
	if pattern == metricsPath {
		maxCalls = int64(s.opts.MaxConns) // an overload is when they are needed
	}
	s.onEveryBoard(pattern, func(w http.ResponseWriter, r *http.Request, board string) {
		grant, err := s.opts.Tokens.Authenticate(r.Header)
		if err != nil {
			s.turnAway(w, r, err)
			return
		}
		defer s.calls.Add(-1)
		if s.calls.Add(1) > maxCalls {
			s.turnAway(w, r, dibs.Errorf(dibs.ErrOverloaded, "this node has its limit of %d requests in flight; try later, or another node", maxCalls))
			return
		}
		scope := dibs.Scope{Board: board, Credential: grant.Name}
		if board == "" {
			scope.Board = dibs.DefaultBoard
		}
		client := dibs.NewClient(grant.Guard(s.node)).With(scope)
		r = withoutPrefix(r.WithContext(httpkit.WithClient(r.Context(), client)), board)
		if r.ContentLength < 0 || r.ContentLength > httpkit.SmallBodyBytes {
			body := &meteredBody{ReadCloser: r.Body, inFlight: &s.bodyBytes, limit: s.opts.bodiesBytes}
			defer body.refund()
			r.Body = body
		}
		serve(w, r, grant)
	})
}

// onEveryBoard gives the mux the pattern with and without a board's prefix, so
// that its redirects keep the prefix. The board is empty without one.
func (s *Server) onEveryBoard(pattern string, serve func(w http.ResponseWriter, r *http.Request, board string)) {
	s.mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) { serve(w, r, "") })
	s.mux.HandleFunc(strings.Replace(pattern, "/", boardPrefix+"{board}/", 1), func(w http.ResponseWriter, r *http.Request) {
		board := r.PathValue("board")
		if err := dibs.CheckBoard(board); err != nil {
			s.turnAway(w, r, err)
			return
		}
		serve(w, r, board)
	})
}

// withoutPrefix edits r, which must be a copy.
func withoutPrefix(r *http.Request, board string) *http.Request {
	if board != "" {
		r.URL = new(*r.URL)
		r.URL.Path, r.URL.RawPath = strings.TrimPrefix(r.URL.Path, boardPrefix+board), ""
	}
	return r
}

// turnAway refuses a request before any front end has seen it.
func (s *Server) turnAway(w http.ResponseWriter, r *http.Request, err *dibs.Error) {
	s.turnedAway.WithLabelValues(string(err.Code)).Inc()
	dropBody(w, r)
	httpkit.WriteError(w, err)
}

// dropBody keeps a caller without a token from holding a connection by never
// finishing a body, which net/http would wait for.
func dropBody(w http.ResponseWriter, r *http.Request) {
	if r.ContentLength != 0 {
		_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(lingerTimeout)) // fails only if the caller has gone
	}
}
