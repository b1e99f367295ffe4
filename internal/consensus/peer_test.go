package consensus

import (
	"bytes"
	"context"
	"errors"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

func TestGuard(t *testing.T) {
	t.Parallel()
	h := newHost(t, "n1")
	h.cfg.Secret = ""
	h.start()
	set := func(key, value string) func(*http.Request) {
		return func(r *http.Request) { r.Header.Set(key, value) }
	}
	for want, change := range map[string]func(*http.Request){
		"let in":                func(*http.Request) {},
		"not browsers":          set("Origin", "null"),
		"wrong cluster secret":  set("Authorization", "Bearer guess"),
		"another cluster":       set(clusterHeader, "other"),
		"not in a cluster yet":  set(clusterHeader, ""),
		"this is member n1/":    set(targetHeader, "n1/former"),
		"need a cluster secret": func(r *http.Request) { r.RemoteAddr = "192.0.2.1:1234" },
	} {
		r, w := httptest.NewRequest(http.MethodGet, "/peer/x", nil), httptest.NewRecorder()
		r.Header, r.RemoteAddr = h.peerHeader(""), "127.0.0.1:1234"
		change(r)
		h.Guard(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte("let in")) })).ServeHTTP(w, r)
		got := w.Body.String()
		must(t, expect(strings.Contains(got, want) && strings.Contains(got, "let in") == (want == "let in"), "got %d %s, want %q", w.Code, got, want))
	}
}

func TestEveryRouteNeedsTheSecret(t *testing.T) {
	t.Parallel()
	member, stranger := newHost(t, "n1").start(), newHost(t, "n2")
	stranger.cfg.Secret, stranger.cfg.Join = "another secret", []string{member.cfg.Address}
	stranger.start().eventuallySays("wrong cluster secret")
	for _, path := range []string{helloPath, joinPath, removePath, transferPath} {
		must(t, matches(stranger.call(t.Context(), member.cfg.Address, "", path, struct{}{}, new(struct{})), errForbidden))
	}
	_, err := stranger.DialPeer(t.Context(), member.cfg.Address, raftPath, raftProtocol)
	must(t, matches(err, errForbidden))
}

func TestBadCallsAreRefused(t *testing.T) {
	t.Parallel()
	h := newHost(t, "n1").start()
	for _, request := range []any{"text", joinRequest{ID: "a b/c", Address: h.cfg.Address}, joinRequest{ID: "n2/c"}} {
		must(t, matches(h.call(t.Context(), h.cfg.Address, "", joinPath, request, new(struct{})), ErrRefused))
	}
	_, err := h.DialPeer(t.Context(), h.cfg.Address, raftPath, raftProtocol)
	must(t, mentions(err, "must name the member"))
}

func TestClusterOverTLSInMemory(t *testing.T) {
	t.Parallel()
	c := cluster{unstartedHost(t, "n1"), unstartedHost(t, "n2"), unstartedHost(t, "n3")}
	for _, h := range c {
		h.http.StartTLS()
		h.cfg.Dir, h.cfg.TLS = "", h.http.Client().Transport.(*http.Transport).TLSClientConfig
	}
	lines := c.introduce(smallLog).start().write(40)
	c[0].stop()
	lines = append(lines, c[1:].write(40)...)
	c[0].start()
	c.ready().agree(lines)
	must(t, expect(c[0].journal.restored() > 0, "the log in memory was never compacted"))
}

func TestRaftsRepeatedErrorsAreLoggedOnce(t *testing.T) {
	var out bytes.Buffer
	logger := newRaftLogger(context.Background(), slog.New(slog.NewTextHandler(&out, nil)))
	for range 100 {
		logger.Error("failed to heartbeat to", "error", errors.New("down"))
		logger.Info("entering follower state")
	}
	must(t, expect(strings.Count(out.String(), "\n") == 1 && strings.Contains(out.String(), "error=down"), "logged %s", &out))
}
