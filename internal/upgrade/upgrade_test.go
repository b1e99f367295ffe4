package upgrade_test

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/dibs/dibs/internal/upgrade"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// echo upgrades and sends back the first four bytes.
func echo(w http.ResponseWriter, r *http.Request) {
	conn, err := upgrade.Accept(w, r, "echo")
	if err != nil {
		return
	}
	defer conn.Close()
	_, _ = io.CopyN(conn, conn, 4)
}

func serve(t *testing.T, handler http.HandlerFunc) upgrade.Request {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return upgrade.Request{Address: server.Listener.Addr().String(), Path: "/", Protocol: "echo"}
}

func exchange(t *testing.T, conn net.Conn, err error, send, wantSuffix string) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	if _, err := io.WriteString(conn, send); err != nil {
		t.Fatal(err)
	}
	if got, _ := io.ReadAll(conn); !strings.HasSuffix(string(got), wantSuffix) {
		t.Fatalf("read %q, want it to end in %q", got, wantSuffix)
	}
}

func TestStreamOverTLSOutlivesItsContext(t *testing.T) {
	server := httptest.NewTLSServer(http.HandlerFunc(echo))
	defer server.Close()
	ctx, cancel := context.WithCancel(t.Context())
	conn, err := upgrade.Dial(ctx, upgrade.Request{
		Address: server.Listener.Addr().String(), Path: "/", Protocol: "echo",
		TLS: server.Client().Transport.(*http.Transport).TLSClientConfig,
	})
	cancel()
	exchange(t, conn, err, "ping", "ping")
}

func TestBytesSentWithTheRequestAreKept(t *testing.T) {
	conn, err := net.Dial("tcp", serve(t, echo).Address)
	exchange(t, conn, err, "GET / HTTP/1.1\r\nHost: x\r\nConnection: Upgrade\r\nUpgrade: echo\r\n\r\nping", "\r\n\r\nping")
}

func TestBytesSentWithTheAnswerAreKept(t *testing.T) {
	conn, err := upgrade.Dial(t.Context(), serve(t, func(w http.ResponseWriter, _ *http.Request) {
		conn, _, _ := http.NewResponseController(w).Hijack()
		defer conn.Close()
		_, _ = io.WriteString(conn, "HTTP/1.1 101 OK\r\nConnection: Upgrade\r\nUpgrade: echo\r\n\r\nearly")
	}))
	exchange(t, conn, err, "", "early")
}

func TestRefusalCarriesStatusAndBody(t *testing.T) {
	req := serve(t, echo)
	req.Protocol = "other"
	_, err := upgrade.Dial(t.Context(), req)
	refused, ok := errors.AsType[*upgrade.RefusedError](err)
	if !ok || refused.Status != http.StatusUpgradeRequired || !strings.Contains(string(refused.Body), "upgrade to echo") {
		t.Fatalf("got %v", err)
	}
}

func TestContextEndsAWaitForTheAnswer(t *testing.T) {
	req := serve(t, func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	if _, err := upgrade.Dial(ctx, req); !errors.Is(err, context.DeadlineExceeded) {
		t.Fatalf("got %v", err)
	}
}
