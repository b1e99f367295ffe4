package transport

import (
	"crypto/tls"
	"math"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"
)

// writeChunkBytes must be read within the write timeout, so that a long reply
// may be slow but not stuck.
const writeChunkBytes = 64 << 10

// listener caps the open connections. At the cap, the one that has been idle
// longest makes room, so that silent callers cannot lock others out.
type listener struct {
	net.Listener
	limit        int
	writeTimeout time.Duration

	mu    sync.Mutex
	conns map[*conn]struct{}
}

func (l *listener) Accept() (net.Conn, error) {
	for {
		accepted, err := l.Listener.Accept()
		if err != nil {
			return nil, err
		}
		if l.count() >= l.limit && !l.closeIdlest() {
			accepted.Close()
			continue
		}
		c := &conn{Conn: accepted, listener: l}
		c.idleSince.Store(time.Now().UnixNano())
		l.mu.Lock()
		l.conns[c] = struct{}{}
		l.mu.Unlock()
		return c, nil
	}
}

func (l *listener) count() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return len(l.conns)
}

func (l *listener) closeIdlest() bool {
	var idlest *conn
	earliest := int64(busy)
	l.mu.Lock()
	for c := range l.conns {
		if since := c.idleSince.Load(); since < earliest {
			idlest, earliest = c, since
		}
	}
	l.mu.Unlock()
	if idlest != nil {
		idlest.Close()
	}
	return idlest != nil
}

// closeIdle also closes connections that have sent nothing yet, for which
// http.Server.Shutdown would wait five seconds.
func (l *listener) closeIdle() {
	var idle []*conn
	l.mu.Lock()
	for c := range l.conns {
		if c.idleSince.Load() != busy {
			idle = append(idle, c)
		}
	}
	l.mu.Unlock()
	for _, c := range idle {
		c.Close()
	}
}

// busy is the idleSince of a connection that has a request or was upgraded.
const busy = math.MaxInt64

// conn gives each write its own deadline. One deadline for a whole response
// would break waits and streams.
type conn struct {
	net.Conn
	listener  *listener
	idleSince atomic.Int64 // Unix nanoseconds
	upgraded  atomic.Bool  // its new owner sets the deadlines
}

// noteState is the http.Server's ConnState hook.
func noteState(served net.Conn, state http.ConnState) {
	if secure, ok := served.(*tls.Conn); ok {
		served = secure.NetConn()
	}
	switch c := served.(*conn); state {
	case http.StateActive:
		c.idleSince.Store(busy)
	case http.StateIdle:
		c.idleSince.Store(time.Now().UnixNano())
	case http.StateHijacked:
		c.upgraded.Store(true)
	}
}

func (c *conn) Write(p []byte) (written int, err error) {
	if c.upgraded.Load() {
		return c.Conn.Write(p)
	}
	for written < len(p) && err == nil {
		var n int
		if err = c.SetWriteDeadline(time.Now().Add(c.listener.writeTimeout)); err == nil {
			n, err = c.Conn.Write(p[written:min(len(p), written+writeChunkBytes)])
		}
		written += n
	}
	return written, err
}

// CloseWrite lets net/http finish a refusal before it drops an unread body.
func (c *conn) CloseWrite() error {
	if tcp, ok := c.Conn.(*net.TCPConn); ok {
		return tcp.CloseWrite()
	}
	return nil
}

func (c *conn) Close() error {
	c.listener.mu.Lock()
	delete(c.listener.conns, c)
	c.listener.mu.Unlock()
	return c.Conn.Close()
}
