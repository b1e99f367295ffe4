package wire

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"go.uber.org/goleak"

	"github.com/dibs/dibs"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func serve(t *testing.T, handler http.HandlerFunc) (to Endpoint, connections *atomic.Int64) {
	connections = new(atomic.Int64)
	server := httptest.NewUnstartedServer(handler)
	server.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			connections.Add(1)
		}
	}
	server.Start()
	t.Cleanup(server.Close)
	return Endpoint{Addr: server.Listener.Addr().String()}, connections
}

func claim(ctx context.Context, client *dibs.Client) error {
	_, err := client.As("ana").Claim(ctx, dibs.ClaimRequest{TaskID: "parser"})
	return err
}

func TestNoFailurePassesForAnAnswer(t *testing.T) {
	lithos := func(to Endpoint) *dibs.Client { return NewLithos(to).Client() }
	for _, c := range []struct {
		open       func(Endpoint) *dibs.Client
		status     int
		body, want string
	}{
		{HTTP, 409, `{"status":"error","code":"claim_held"}`, "claim_held"},
		{HTTP, 502, `<html>`, "status 502"},
		{HTTP, 200, `{"claim":`, "unexpected EOF"},
		{MCP, 200, `{"id":1,"result":{"structuredContent":{"code":"claim_held"},"isError":true}}`, "claim_held"},
		{MCP, 200, `{"id":1,"result":{"isError":true,"content":[]}}`, "tool error"},
		{MCP, 200, `{"id":1,"error":{"code":-32602}}`, "-32602"},
		{MCP, 200, `{"id":7,"result":{}}`, "reply to request 7"},
		{MCP, 401, `{"status":"error","code":"unauthorized"}`, "unauthorized"},
		{lithos, 200, `{"id":1,"result":{"structuredContent":{"code":"claim_failed"},"isError":false}}`, "claim_held"},
		{lithos, 200, `{"id":1,"result":{"structuredContent":{"code":"task_not_found"},"isError":false}}`, "task_not_found"},
	} {
		to, _ := serve(t, func(w http.ResponseWriter, _ *http.Request) {
			w.WriteHeader(c.status)
			_, _ = io.WriteString(w, c.body)
		})
		client := c.open(to)
		if err := claim(t.Context(), client); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %s", c.body, err, c.want)
		}
		client.Close()
	}
}

func TestCallsShareAConnection(t *testing.T) {
	to, connections := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if body, _ := io.ReadAll(r.Body); string(body) != `{"task_id":"parser","agent":"ana"}` {
			t.Errorf("got the request %s", body)
		}
		_, _ = io.WriteString(w, "{}")
	})
	client := HTTP(to)
	defer client.Close()
	for range 3 {
		if err := claim(t.Context(), client); err != nil {
			t.Fatal(err)
		}
	}
	if got := connections.Load(); got != 1 {
		t.Errorf("made %d connections", got)
	}
}

func TestAWaitingCallCanBeCancelled(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	to, _ := serve(t, func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		cancel()
		<-r.Context().Done()
	})
	if err := claim(ctx, HTTP(to)); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
