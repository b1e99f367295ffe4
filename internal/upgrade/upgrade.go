// Package upgrade turns an HTTP/1.1 connection into a raw two-way stream, so
// that other protocols can share a node's one port.
//
// On both sides, the stream starts at the first byte after the HTTP headers,
// even if that byte arrived with them, and it carries no deadline.
package upgrade

import (
	"bufio"
	"bytes"
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"time"
)

// maxAnswerBytes bounds the headers and body that Dial reads from a server
// which may not be the one it expects.
const maxAnswerBytes = 64 << 10

// Request says where to connect and what to ask for.
type Request struct {
	Address  string      // host:port
	TLS      *tls.Config // nil for plain TCP
	Path     string      // escaped, with any query
	Protocol string      // the value of the Upgrade header
	Header   http.Header // further headers; not modified
}

// RefusedError is a server's answer other than "101 Switching Protocols".
type RefusedError struct {
	Status int
	Header http.Header
	Body   []byte
}

func (e *RefusedError) Error() string {
	return fmt.Sprintf("upgrade refused with HTTP %d: %.300q", e.Status, bytes.TrimSpace(e.Body))
}

// Dial connects and upgrades. The context bounds the connection, the TLS
// handshake and the HTTP exchange, but not the life of the stream. If the
// server declines, the error is a *RefusedError.
func Dial(ctx context.Context, r Request) (net.Conn, error) {
	conn, err := connect(ctx, r.Address, r.TLS)
	if err != nil {
		return nil, err
	}
	keep := context.AfterFunc(ctx, func() { conn.Close() })
	stream, err := ask(conn, r)
	if !keep() {
		err = fmt.Errorf("upgrade at %s: %w", r.Address, ctx.Err())
	}
	if err != nil {
		conn.Close()
		return nil, err
	}
	return stream, nil
}

func connect(ctx context.Context, address string, config *tls.Config) (net.Conn, error) {
	if config == nil {
		return new(net.Dialer).DialContext(ctx, "tcp", address)
	}
	config = config.Clone()
	config.NextProtos = []string{"http/1.1"} // HTTP/2 has no upgrade
	return (&tls.Dialer{Config: config}).DialContext(ctx, "tcp", address)
}

func ask(conn net.Conn, r Request) (net.Conn, error) {
	req, err := http.NewRequest(http.MethodGet, "http://"+r.Address+r.Path, nil)
	if err != nil {
		return nil, err
	}
	if r.Header != nil {
		req.Header = r.Header.Clone()
	}
	req.Header.Set("Connection", "Upgrade")
	req.Header.Set("Upgrade", r.Protocol)
	if err := req.Write(conn); err != nil {
		return nil, fmt.Errorf("upgrade at %s: %w", r.Address, err)
	}
	reader := bufio.NewReader(io.LimitReader(conn, maxAnswerBytes))
	resp, err := http.ReadResponse(reader, req)
	if err != nil {
		return nil, fmt.Errorf("upgrade at %s: %w", r.Address, err)
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusSwitchingProtocols {
		body, _ := io.ReadAll(resp.Body) // the status matters even if the body is cut short
		return nil, &RefusedError{Status: resp.StatusCode, Header: resp.Header, Body: body}
	}
	if got := resp.Header.Get("Upgrade"); !strings.EqualFold(got, r.Protocol) {
		return nil, fmt.Errorf("upgrade at %s: asked for %q and got %q", r.Address, r.Protocol, got)
	}
	return withUnread(conn, reader), nil
}

// Accept agrees to a request's upgrade and takes the connection over; the
// caller must close it, and may keep it after the handler returns. Headers
// already set on w go out with the answer. On an error, Accept has answered.
func Accept(w http.ResponseWriter, r *http.Request, protocol string) (net.Conn, error) {
	w.Header().Set("Connection", "Upgrade")
	w.Header().Set("Upgrade", protocol)
	if r.ProtoMajor != 1 || !strings.EqualFold(r.Header.Get("Upgrade"), protocol) {
		err := fmt.Errorf("this route needs an HTTP/1.1 upgrade to %s", protocol)
		http.Error(w, err.Error(), http.StatusUpgradeRequired)
		return nil, err
	}
	answer := bytes.NewBufferString("HTTP/1.1 101 Switching Protocols\r\n")
	_ = w.Header().Write(answer) // a bytes.Buffer takes every write
	answer.WriteString("\r\n")

	conn, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		http.Error(w, "this connection cannot be upgraded", http.StatusInternalServerError)
		return nil, fmt.Errorf("take over the connection: %w", err)
	}
	if err = conn.SetDeadline(time.Time{}); err == nil {
		_, err = answer.WriteTo(conn)
	}
	if err != nil {
		conn.Close()
		return nil, fmt.Errorf("answer the upgrade: %w", err)
	}
	return withUnread(conn, buffered.Reader), nil
}

// withUnread puts back the bytes that were read along with the headers.
func withUnread(conn net.Conn, reader *bufio.Reader) net.Conn {
	if reader.Buffered() == 0 {
		return conn
	}
	unread, _ := reader.Peek(reader.Buffered()) // they are there, so this cannot fail
	return &prefixedConn{Conn: conn, reader: io.MultiReader(bytes.NewReader(bytes.Clone(unread)), conn)}
}

type prefixedConn struct {
	net.Conn
	reader io.Reader
}

func (c *prefixedConn) Read(p []byte) (int, error) { return c.reader.Read(p) }
