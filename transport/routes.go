package transport

import (
	"cmp"
	"net/http"
	"net/http/pprof"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/internal/auth"
	"github.com/dibs/dibs/transport/httpkit"
	"github.com/dibs/dibs/transport/lithos"
	"github.com/dibs/dibs/transport/loop"
	"github.com/dibs/dibs/transport/mcp"
	"github.com/dibs/dibs/transport/mcpkit"
	"github.com/dibs/dibs/transport/remote"
	"github.com/dibs/dibs/transport/rest"
	"github.com/dibs/dibs/transport/tirith"
	"github.com/dibs/dibs/transport/web"
)

// mountRoutes lists every route. The patterns are those of http.ServeMux, and
// all but the one between nodes are served under /b/{board} too.
func (s *Server) mountRoutes() {
	s.frontEnd(rest.Prefix, rest.Handler())
	s.frontEnd("/openapi.json", rest.OpenAPI())
	s.tools("/mcp", mcp.Tools())
	s.mountLithos()
	s.tools("/loop/mcp", loop.Tools())
	s.tools("/tirith/mcp", tirith.ToolsWithOwnerTimeout(*cmp.Or(s.opts.TirithOwnerTimeout, new(tirith.DefaultOwnerTimeout))))

	s.authenticated(remote.StreamPath, s.serveStream)
	s.wholeNode(rest.BackupPath, dibs.AccessAdmin, rest.Backup(s.node.Backup))
	s.wholeNode(metricsPath, dibs.AccessRead, s.metricsHandler())
	if s.opts.Pprof {
		s.wholeNode("/debug/pprof/", dibs.AccessAdmin, http.HandlerFunc(pprof.Index))
		s.wholeNode("/debug/pprof/profile", dibs.AccessAdmin, http.HandlerFunc(pprof.Profile))
		s.wholeNode("/debug/pprof/trace", dibs.AccessAdmin, http.HandlerFunc(pprof.Trace))
	}

	s.public("/healthz", probe(func() bool { return s.node.Err() == nil }, "this node has failed; see its log"))
	s.public("/readyz", probe(s.node.Ready, "this node is out of touch with a leader, catching up or stopping"))
	s.public("/{$}", web.Handler())
	s.public("/assets/", web.Handler())
	s.public("/", http.HandlerFunc(notFound))

	s.betweenNodes("/peer/", s.node.PeerHandler())
}

func (s *Server) mountLithos() {
	tools := lithos.Tools()
	stream, messages := mcpkit.SSE(tools)
	s.tools("/lithos/mcp", tools)
	s.frontEnd("/lithos/sse", stream)
	s.frontEnd("/lithos/messages/{$}", messages)
	s.frontEnd("/lithos/events", lithos.Events())
	s.public("/lithos/health", lithos.Health(s.node.Ready))
}

// tools mounts an MCP endpoint, with and without the slash that some clients add.
func (s *Server) tools(path string, set mcpkit.Toolset) {
	handler := mcpkit.HTTP(set)
	s.frontEnd(path, handler)
	s.frontEnd(path+"/{$}", handler)
}

func (s *Server) serveStream(w http.ResponseWriter, r *http.Request, grant *auth.Grant) {
	s.node.ServeStream(w, r, remote.Access{Credential: grant.Name, Authorize: grant.Authorize})
}

func probe(well func() bool, problem string) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if !well() {
			httpkit.WriteError(w, dibs.Errorf(dibs.ErrUnavailable, "%s", problem))
			return
		}
		httpkit.WriteEncoded(w, http.StatusOK, []byte(`{"status":"ok"}`+"\n"))
	})
}

func notFound(w http.ResponseWriter, r *http.Request) {
	httpkit.WriteError(w, dibs.Errorf(dibs.ErrNotFound, "there is no route %.100q; operations are at /v1/{operation} and MCP is at /mcp", r.URL.Path))
}
