package transport

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/internal/upgrade"
	"github.com/dibs/dibs/transport/remote"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// puppet is a node whose pulls wait to be released, whose cancels panic, whose
// stream echoes and whose backup never ends.
type puppet struct {
	release      chan struct{}
	backupFailed chan error
}

func (p *puppet) Call(ctx context.Context, call *dibs.Call) (any, error) {
	switch call.Request.(type) {
	case *dibs.CancelRequest:
		panic("planted")
	case *dibs.PullRequest:
		select {
		case <-p.release:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	return call.Op.NewReply(), nil
}

func (*puppet) ServeStream(w http.ResponseWriter, r *http.Request, _ remote.Access) {
	if conn, err := upgrade.Accept(w, r, "echo"); err == nil {
		defer conn.Close()
		_, _ = io.Copy(conn, conn)
	}
}

func (p *puppet) Backup(_ context.Context, w io.Writer) (err error) {
	for chunk := make([]byte, 1<<20); err == nil; {
		_, err = w.Write(chunk)
	}
	p.backupFailed <- err
	return err
}

func (*puppet) Close() error              { return nil }
func (*puppet) PeerHandler() http.Handler { return http.NotFoundHandler() }
func (*puppet) Ready() bool               { return false }
func (*puppet) Err() error                { return nil }

type rig struct {
	*Server
	*puppet
	t *testing.T
}

func newRig(t *testing.T, opts Options) rig {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	p := &puppet{make(chan struct{}), make(chan error, 1)}
	s := New(p, l, opts)
	var serving sync.WaitGroup
	serving.Go(func() {
		if err := s.Serve(); err != nil {
			t.Error(err)
		}
	})
	t.Cleanup(func() { s.Shutdown(context.Background()); serving.Wait() })
	return rig{s, p, t}
}

// send opens a connection and writes text, which may be only part of a request.
func (r rig) send(text string) net.Conn {
	r.t.Helper()
	conn, err := net.Dial("tcp", r.listener.Addr().String())
	if err != nil {
		r.t.Fatal(err)
	}
	r.t.Cleanup(func() { conn.Close() })
	_ = conn.SetDeadline(time.Now().Add(time.Minute))
	_, _ = io.WriteString(conn, text) // the server may refuse before the end
	return conn
}

func head(method, path string, bodyBytes int) string {
	return fmt.Sprintf("%s %s HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n", method, path, bodyBytes)
}

func post(op, body string) string { return head("POST", "/v1/"+op, len(body)) + body }

func (r rig) expect(conn net.Conn, status int) {
	r.t.Helper()
	resp, err := http.ReadResponse(bufio.NewReader(conn), nil)
	if err != nil {
		r.t.Fatal(err)
	}
	defer resp.Body.Close()
	if body, _ := io.ReadAll(resp.Body); resp.StatusCode != status {
		r.t.Errorf("got %s, not %d: %s", resp.Status, status, body)
	}
}

func (r rig) expectClosed(conn net.Conn) {
	r.t.Helper()
	if _, err := io.Copy(io.Discard, conn); errors.Is(err, os.ErrDeadlineExceeded) {
		r.t.Error("the server kept the connection")
	}
}

func (r rig) await(holds func() bool) {
	r.t.Helper()
	for giveUp := time.Now().Add(time.Minute); !holds(); time.Sleep(time.Millisecond) {
		if time.Now().After(giveUp) {
			r.t.Fatal("gave up waiting")
		}
	}
}

func TestAPanicFailsOneRequest(t *testing.T) {
	r := newRig(t, Options{})
	r.expect(r.send(post("task_cancel", `{"task_id":"a"}`)), http.StatusInternalServerError)
	r.expect(r.send(post("task_list", "")), http.StatusOK)
	r.expect(r.send(head("GET", "/readyz", 0)), http.StatusServiceUnavailable)
	r.await(func() bool { return r.calls.Load() == 0 })
}

func TestTimeoutsEndSlowCallersButNotWaitsOrStreams(t *testing.T) {
	r := newRig(t, Options{timeout: time.Second})
	waiting := r.send(post("task_pull", `{"agent":"a"}`))
	stream, err := upgrade.Dial(t.Context(), upgrade.Request{Address: r.listener.Addr().String(), Path: remote.StreamPath, Protocol: "echo"})
	if err != nil {
		t.Fatal(err)
	}
	defer stream.Close()

	r.send(head("GET", "/v1/backup", 0)) // and never reads
	for _, slow := range []net.Conn{r.send(""), r.send("GET / HT"), r.send(head("POST", "/v1/task_list", 9) + "{"), r.send(post("task_list", ""))} {
		r.expectClosed(slow)
	}
	if err := <-r.backupFailed; !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Errorf("writing to a caller that never reads gave %v", err)
	}
	r.expectClosed(r.send("")) // so that the first two are now twice as old as the timeout

	close(r.release)
	r.expect(waiting, http.StatusOK)
	_, _ = io.WriteString(stream, "x")
	if _, err := stream.Read(make([]byte, 1)); err != nil {
		t.Errorf("the upgraded stream broke: %v", err)
	}
}

func TestIdleConnectionsMakeRoomAndCallsLeaveSome(t *testing.T) {
	const limit = 16
	r := newRig(t, Options{MaxConns: limit, timeout: time.Hour})
	oldest := r.send("")
	for range 3 * limit {
		r.send("GET /never finished")
	}
	r.expectClosed(oldest)

	var waiting []net.Conn
	for i := range int64(limit * 7 / 8) {
		waiting = append(waiting, r.send(post("task_pull", `{"agent":"a"}`)))
		r.await(func() bool { return r.calls.Load() == i+1 })
	}
	r.expect(r.send(post("task_list", "")), http.StatusTooManyRequests)
	r.expect(r.send(head("GET", "/healthz", 0)), http.StatusOK)
	r.expect(r.send(head("GET", "/metrics", 0)), http.StatusOK)
	if open := r.listener.count(); open > limit {
		t.Errorf("%d connections are open", open)
	}
	close(r.release)
	for _, conn := range waiting {
		r.expect(conn, http.StatusOK)
	}
}

func TestBodiesShareABudget(t *testing.T) {
	const budget = 100 << 10
	r := newRig(t, Options{bodiesBytes: budget})
	long := strings.Repeat(" ", budget*2/3)
	r.send(head("POST", "/v1/task_list", dibs.MaxRequestBytes)) // announced, but never sent
	unfinished := r.send(head("POST", "/v1/task_list", len(long)+2) + long)
	r.await(func() bool { return r.bodyBytes.Load() == int64(len(long)) })
	r.expect(r.send(post("task_list", long)), http.StatusTooManyRequests)
	r.expect(r.send(post("task_list", "{}")), http.StatusOK)

	_, _ = io.WriteString(unfinished, "{}")
	r.expect(unfinished, http.StatusOK)
	r.await(func() bool { return r.bodyBytes.Load() == 0 })
	r.expect(r.send(post("task_list", long)), http.StatusOK)
}

func TestOversizedRequests(t *testing.T) {
	r := newRig(t, Options{})
	r.expect(r.send(head("POST", "/v1/task_list", dibs.MaxRequestBytes+1)), http.StatusRequestEntityTooLarge)
	r.expect(r.send(head("POST", "/mcp", dibs.MaxRequestBytes+1)), http.StatusRequestEntityTooLarge)
	r.expect(r.send(fmt.Sprintf("POST /v1/task_list HTTP/1.1\r\nHost: localhost\r\nTransfer-Encoding: chunked\r\n\r\n%x\r\n%s\r\n0\r\n\r\n",
		dibs.MaxRequestBytes+1, strings.Repeat(" ", dibs.MaxRequestBytes+1))), http.StatusRequestEntityTooLarge)
	r.expect(r.send(head("GET", "/"+strings.Repeat("a", 2*maxHeaderBytes), 0)), http.StatusRequestHeaderFieldsTooLarge)
}

func TestAnUnwantedBodyHoldsNoConnection(t *testing.T) {
	r := newRig(t, Options{timeout: time.Hour})
	for _, conn := range []net.Conn{r.send(head("POST", "/healthz", 9)), r.send(head("POST", "/peer/x", 9)), r.send(head("POST", "/b/!/mcp", 9))} {
		r.expectClosed(conn)
	}
}
