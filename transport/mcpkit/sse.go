package mcpkit

import (
	"context"
	"crypto/rand"
	"encoding/hex"
	"net/http"
	"net/url"
	"path"
	"sync"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/mark3labs/mcp-go/mcp"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/transport/httpkit"
)

// SSE serves set over the older transport, which binds a client to one node.
// Mount stream at DIR/sse and messages at DIR/messages/, for any DIR. A
// session's calls go through the client that opened its stream.
func SSE(set Toolset) (stream, messages http.Handler) {
	t := &sseTransport{server: newServer(set)}
	return http.HandlerFunc(t.serveStream), http.HandlerFunc(t.serveMessage)
}

type sseTransport struct {
	server   *server
	sessions sync.Map // id to *session; as many as httpkit lets streams be open
}

func (t *sseTransport) serveStream(w http.ResponseWriter, r *http.Request) {
	if !httpkit.Allow(w, r, http.MethodGet) {
		return
	}
	httpkit.ServeStream(w, r, func(ctx context.Context, stream *httpkit.Stream) {
		var random [16]byte
		rand.Read(random[:])
		id := hex.EncodeToString(random[:])
		// A failed Send ends ctx, and with it the session.
		s := t.server.newSession(ctx, func(reply []byte) { _ = stream.Send(httpkit.Event{Name: "message", Data: reply}) })
		t.sessions.Store(id, s)
		defer s.close()
		defer t.sessions.Delete(id)
		_ = stream.Send(httpkit.Event{Name: "endpoint", Data: []byte(messagesPath(r) + "?session_id=" + id)})
		<-ctx.Done()
	})
}

// messagesPath goes by the path as it was asked for, with any board's prefix.
func messagesPath(r *http.Request) string {
	asked, err := url.ParseRequestURI(r.RequestURI)
	if err != nil {
		asked = r.URL
	}
	return path.Join(asked.EscapedPath(), "..", "messages") + "/"
}

func (t *sseTransport) serveMessage(w http.ResponseWriter, r *http.Request) {
	body, ok := readMessage(w, r)
	if !ok {
		return
	}
	found, _ := t.sessions.Load(r.URL.Query().Get("session_id"))
	s, ok := found.(*session)
	switch {
	case !ok || httpkit.Client(s.ctx).Scope() != httpkit.Client(r.Context()).Scope():
		httpkit.WriteError(w, dibs.Errorf(dibs.ErrNotFound, "this node has no such session for this board and token; open the event stream again"))
	case !jsontext.Value(body).IsValid(syntaxOnly):
		httpkit.WriteEncoded(w, http.StatusBadRequest, encodeError(nil, mcp.PARSE_ERROR, "the body is not valid JSON"))
	default:
		s.receive(body)
		w.WriteHeader(http.StatusAccepted)
	}
}
