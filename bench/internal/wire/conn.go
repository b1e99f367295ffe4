// Package wire has the benchmark's clients of the HTTP, MCP and Lithos front
// ends and of the command line, each as a [dibs.Backend].
//
// They share the machine with the nodes, so they are lean: one node, one
// keep-alive connection per call in flight, and no retries, so that every
// failure shows. They send real JSON and decode every reply.
package wire

import (
	"bufio"
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"net"
	"net/http"
	"strconv"
	"sync"

	"github.com/dibs/dibs"
)

// Endpoint is one node.
type Endpoint struct {
	Addr  string
	Token string
	TLS   *tls.Config
}

// pool posts JSON. It stands in for http.Client, which spends two goroutines
// and several hand-overs on each call: about what the server spends answering it.
type pool struct {
	Endpoint
	headers string // from the end of the path to the length of the body

	mu   sync.Mutex
	idle []*conn
}

type conn struct {
	net.Conn
	reader  *bufio.Reader
	body    bytes.Buffer // of the request, then of the reply
	request []byte
}

func newPool(to Endpoint, headers string) *pool {
	if to.Token != "" {
		headers += "Authorization: Bearer " + to.Token + "\r\n"
	}
	return &pool{Endpoint: to, headers: " HTTP/1.1\r\nHost: " + to.Addr + "\r\nContent-Type: application/json\r\n" + headers + "Content-Length: "}
}

// post sends what write produces, and hands read a body that it must not keep.
func (p *pool) post(ctx context.Context, path string, write func(*bytes.Buffer) error, read func(status int, body []byte) error) error {
	c, err := p.take(ctx)
	if err != nil {
		return &dibs.Error{Code: dibs.ErrUnavailable, Message: err.Error(), Cause: err}
	}
	c.body.Reset()
	if err := write(&c.body); err != nil {
		p.put(c)
		return err
	}
	c.request = append(append(append(c.request[:0], "POST "...), path...), p.headers...)
	c.request = strconv.AppendInt(c.request, int64(c.body.Len()), 10)
	c.request = append(append(c.request, "\r\n\r\n"...), c.body.Bytes()...)

	stop := context.AfterFunc(ctx, func() { c.Close() })
	status, reusable, err := c.exchange()
	if stop() && reusable {
		defer p.put(c)
	} else {
		c.Close()
	}
	if err != nil {
		return &dibs.Error{Code: dibs.ErrOutcomeUnknown, Message: err.Error(), Cause: errors.Join(err, ctx.Err())}
	}
	return read(status, c.body.Bytes())
}

func (c *conn) exchange() (status int, reusable bool, err error) {
	if _, err := c.Write(c.request); err != nil {
		return 0, false, err
	}
	resp, err := http.ReadResponse(c.reader, nil)
	if err != nil {
		return 0, false, err
	}
	defer resp.Body.Close()
	c.body.Reset()
	_, err = c.body.ReadFrom(resp.Body)
	return resp.StatusCode, err == nil && !resp.Close, err
}

func (p *pool) take(ctx context.Context) (*conn, error) {
	p.mu.Lock()
	if last := len(p.idle) - 1; last >= 0 {
		c := p.idle[last]
		p.idle = p.idle[:last]
		p.mu.Unlock()
		return c, nil
	}
	p.mu.Unlock()
	dial := new(net.Dialer).DialContext
	if p.TLS != nil {
		dial = (&tls.Dialer{Config: p.TLS}).DialContext
	}
	c, err := dial(ctx, "tcp", p.Addr)
	if err != nil {
		return nil, err
	}
	return &conn{Conn: c, reader: bufio.NewReader(c)}, nil
}

func (p *pool) put(c *conn) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.idle = append(p.idle, c)
}

// Close must follow the last call.
func (p *pool) Close() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, c := range p.idle {
		c.Close()
	}
	p.idle = nil
	return nil
}
