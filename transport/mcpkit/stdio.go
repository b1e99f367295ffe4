package mcpkit

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/transport/httpkit"
)

// lastCallsGrace lets the calls of a script that closes its output at once be
// answered. A call that takes longer is waiting, for a client that has gone.
const lastCallsGrace = time.Second

// Stdio serves set to one client, a message to a line, until in ends, ctx ends
// or a write fails. It returns after every call has; the end of in is no error.
// If it returns first, one goroutine reads on until the caller closes in.
func Stdio(ctx context.Context, set Toolset, client *dibs.Client, in io.Reader, out io.Writer) error {
	ctx, stop := context.WithCancelCause(httpkit.WithClient(ctx, client))
	defer stop(nil)
	var writing sync.Mutex
	s := newServer(set).newSession(ctx, func(reply []byte) {
		writing.Lock()
		defer writing.Unlock()
		if _, err := out.Write(append(reply, '\n')); err != nil {
			stop(fmt.Errorf("write to the MCP client: %w", err))
		}
	})
	defer s.close()

	lines, ended := make(chan []byte), make(chan error, 1)
	go func() { ended <- readLines(ctx, in, lines) }()
	for {
		select {
		case line := <-lines:
			if len(line) > dibs.MaxRequestBytes {
				s.send(encodeError(nil, mcp.INVALID_REQUEST, fmt.Sprintf("%v: a message may have %d bytes", dibs.ErrTooLarge, dibs.MaxRequestBytes)))
			} else if line = bytes.TrimSpace(withoutByteOrderMark(line)); len(line) > 0 {
				s.receive(line)
			}
		case err := <-ended:
			defer time.AfterFunc(lastCallsGrace, func() { stop(nil) }).Stop()
			s.close()
			return err
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// readLines sends each line of in, cut just past the limit on a request.
func readLines(ctx context.Context, in io.Reader, lines chan<- []byte) error {
	reader := bufio.NewReaderSize(in, 64<<10)
	var line []byte
	for {
		part, more, err := reader.ReadLine()
		if len(line) <= dibs.MaxRequestBytes {
			line = append(line, part...)
		}
		if more {
			continue
		}
		select {
		case lines <- line:
			line = nil
		case <-ctx.Done():
			return context.Cause(ctx)
		}
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return fmt.Errorf("read from the MCP client: %w", err)
		}
	}
}
