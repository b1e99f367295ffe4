package chaos

import (
	"bufio"
	"bytes"
	"context"
	"io"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/dibs/dibs/internal/consensus"
)

// flow is one direction of one connection.
type flow struct {
	dialer string // a node's name, or empty for a client
	target string
	reply  bool // from the target to the dialer
}

func (f flow) ends() (from, to string) {
	if f.reply {
		return f.target, f.dialer
	}
	return f.dialer, f.target
}

// crosses reports whether the flow is between the named node and another node.
func (f flow) crosses(node string) bool {
	return f.dialer != "" && (f.dialer == node || f.target == node)
}

// weather says how long the bytes of each flow are held up.
type weather func(flow) time.Duration

// severed holds bytes until the weather changes, as TCP does when packets are lost.
const severed = never

func fair(flow) time.Duration { return 0 }

// severing cuts the flows that match.
func severing(match func(flow) bool) weather {
	return func(f flow) time.Duration {
		if match(f) {
			return severed
		}
		return 0
	}
}

// network is a TCP proxy in front of each node. It is safe for concurrent use.
type network struct {
	ctx     context.Context
	cancel  context.CancelFunc
	running sync.WaitGroup

	mu      sync.Mutex
	weather weather
	changed chan struct{} // closed when the weather changes
	delayed int           // writes that this weather has held up
	conns   map[net.Conn]flow
}

func newNetwork() *network {
	n := &network{weather: fair, changed: make(chan struct{}), conns: map[net.Conn]flow{}}
	n.ctx, n.cancel = context.WithCancel(context.Background())
	return n
}

// proxy starts to serve the named node, and returns the address that stands for it.
func (n *network) proxy(name, addr string) (string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	context.AfterFunc(n.ctx, func() { listener.Close() })
	n.running.Go(func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			n.running.Go(func() { n.serve(conn, name, addr) })
		}
	})
	return listener.Addr().String(), nil
}

func (n *network) close() {
	n.cancel()
	n.running.Wait()
}

func (n *network) set(w weather) {
	n.mu.Lock()
	defer n.mu.Unlock()
	close(n.changed)
	n.weather, n.changed, n.delayed = w, make(chan struct{}), 0
}

// bit reports whether the present weather has held anything up.
func (n *network) bit() bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.delayed > 0
}

// dropSevered closes the connections that are cut either way, losing what they hold.
func (n *network) dropSevered() {
	n.mu.Lock()
	defer n.mu.Unlock()
	for conn, out := range n.conns {
		back := out
		back.reply = true
		if n.weather(out) == severed || n.weather(back) == severed {
			conn.Close()
		}
	}
}

func (n *network) serve(caller net.Conn, name, addr string) {
	defer caller.Close()
	defer context.AfterFunc(n.ctx, func() { caller.Close() })()
	var head bytes.Buffer
	request, err := http.ReadRequest(bufio.NewReader(io.TeeReader(caller, &head)))
	if err != nil {
		return
	}
	callee, err := net.Dial("tcp", addr)
	if err != nil {
		return
	}
	defer callee.Close()
	defer context.AfterFunc(n.ctx, func() { callee.Close() })()

	out := flow{dialer: request.Header.Get(consensus.SenderHeader), target: name}
	n.mu.Lock()
	n.conns[caller], n.conns[callee] = out, out
	n.mu.Unlock()

	var replies sync.WaitGroup
	replies.Go(func() { n.carry(flow{out.dialer, name, true}, caller, callee) })
	n.carry(out, callee, io.MultiReader(&head, caller))
	replies.Wait()

	n.mu.Lock()
	defer n.mu.Unlock()
	delete(n.conns, caller)
	delete(n.conns, callee)
}

// carry copies one flow. The end of a stream is held up like its bytes.
func (n *network) carry(f flow, to net.Conn, from io.Reader) {
	defer to.Close()
	buffer := make([]byte, 16<<10)
	for {
		size, err := from.Read(buffer)
		if !n.holdUp(f) || err != nil {
			return
		}
		if _, err := to.Write(buffer[:size]); err != nil {
			return
		}
	}
}

// holdUp reports false if the network closed meanwhile.
func (n *network) holdUp(f flow) bool {
	for {
		n.mu.Lock()
		delay, changed := n.weather(f), n.changed
		if delay > 0 {
			n.delayed++
		}
		n.mu.Unlock()
		if delay != severed {
			return delay == 0 || sleep(n.ctx, delay)
		}
		select {
		case <-changed:
		case <-n.ctx.Done():
			return false
		}
	}
}
