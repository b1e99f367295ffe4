package mcpkit

import (
	"bytes"
	"io"
	"log/slog"
	"net/http"
	"strings"

	"github.com/mark3labs/mcp-go/mcp"
	library "github.com/mark3labs/mcp-go/server"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/transport/httpkit"
)

// HTTP serves set over streamable HTTP, on whatever path it is mounted. It is
// stateless, so any node can answer, and it ignores session ids. Calls go
// through httpkit.Client; checking Origin and Host is left to the router.
func HTTP(set Toolset) http.Handler {
	s := newServer(set)
	fallback := library.NewStreamableHTTPServer(s.library,
		library.WithStateLess(true), library.WithDisableStreaming(true), library.WithDisableLocalhostProtection(true),
		library.WithMaxRequestBodyBytes(dibs.MaxRequestBytes),
		// All that it logs is a caller's bad input or early leaving.
		library.WithStreamableHTTPLogger(slog.New(slog.DiscardHandler)))

	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, ok := readMessage(w, r)
		if !ok {
			return
		}
		m := parse(body)
		switch {
		case m.isDirect() && headersAgree(r.Header, m):
			result := s.call(r.Context(), m.Params.Name, m.Params.Arguments)
			httpkit.WriteEncoded(w, http.StatusOK, s.encodeResult(m, result))
		case m.Method == mcp.MethodSubscriptionsListen && m.isRequest():
			httpkit.WriteEncoded(w, http.StatusNotFound, nothingToListenTo(m))
		case m.Method == mcp.MethodNotificationCancelled && !m.isRequest():
			// With no session it names no call. The library refuses one that lacks
			// _meta, as the Go SDK's do, and that client then closes for good.
			w.WriteHeader(http.StatusAccepted)
		default:
			r = r.WithContext(forLibrary(r.Context()))
			r.Body, r.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
			fallback.ServeHTTP(w, r)
		}
	})
}

// nothingToListenTo refuses a subscription, which would hold a connection for no gain.
func nothingToListenTo(m *message) []byte {
	return encodeError(m.ID, mcp.METHOD_NOT_FOUND, "this server sends no notifications: its tools never change")
}

// readMessage answers the request itself if it has no message to give.
func readMessage(w http.ResponseWriter, r *http.Request) ([]byte, bool) {
	if !httpkit.Allow(w, r, http.MethodPost) {
		return nil, false
	}
	body, err := httpkit.ReadBody(w, r)
	if err != nil {
		httpkit.WriteEncoded(w, err.Code.HTTPStatus(), encodeError(nil, mcp.INVALID_REQUEST, err.Error()))
		return nil, false
	}
	return withoutByteOrderMark(body), true
}

// headersAgree reports whether the headers are those that m's protocol asks for.
func headersAgree(header http.Header, m *message) bool {
	if mediaType, _, _ := strings.Cut(header.Get("Content-Type"), ";"); mediaType != "application/json" {
		return false
	}
	version := header.Get("Mcp-Protocol-Version")
	if m.isModern() {
		return version == m.Params.Meta.Version &&
			header.Get(mcp.HeaderMethod) == string(m.Method) && header.Get(mcp.HeaderName) == m.Params.Name
	}
	return version == "" || mcp.IsValidProtocolVersion(version) && !mcp.IsModernProtocol(version)
}
