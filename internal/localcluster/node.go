package localcluster

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"sync"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/dibs/dibs"
)

// probeTimeout keeps one stuck node from hiding the others.
const probeTimeout = 5 * time.Second

// Node is one "dibs serve". Changes to its fields take effect at its next Start.
type Node struct {
	ID      string
	Addr    string
	DataDir string
	LogPath string   // standard output and error of all its runs
	Peers   string   // the value of --peers, if not empty
	Join    string   // the value of --join, if not empty
	Flags   []string // further flags
	Env     []string // further environment, as NAME=value

	cluster *Cluster

	mu      sync.Mutex
	process *Process // the latest run
	stopped bool     // on purpose, unlike a crash
	paused  bool
}

// Start starts a node that is not running, and does not wait until it is ready.
func (n *Node) Start() error {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.process != nil && n.process.Running() {
		return fmt.Errorf("node %s is running already", n.ID)
	}
	args := []string{"serve", "--id", n.ID, "--listen", n.Addr, "--data", n.DataDir}
	if n.Peers != "" {
		args = append(args, "--peers", n.Peers)
	}
	if n.Join != "" {
		args = append(args, "--join", n.Join)
	}
	process, err := Command{Path: n.cluster.opts.Binary, Args: append(args, n.Flags...), Env: n.Env, LogPath: n.LogPath}.Start()
	if err != nil {
		return fmt.Errorf("start node %s: %w", n.ID, err)
	}
	n.process, n.stopped, n.paused = process, false, false
	return nil
}

// Restart kills the node if it runs, starts it and waits until it is ready.
func (n *Node) Restart(ctx context.Context) error {
	n.Kill()
	if err := n.Start(); err != nil {
		return err
	}
	return n.WaitReady(ctx)
}

// Process returns the node's latest run, or nil if it was never started.
func (n *Node) Process() *Process {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.process
}

// Running reports whether the node's process exists, paused or not.
func (n *Node) Running() bool {
	process := n.Process()
	return process != nil && process.Running()
}

// awake reports whether the node ought to answer.
func (n *Node) awake() bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.process != nil && !n.stopped && !n.paused
}

func (n *Node) markStopped() *Process {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.stopped = true
	return n.process
}

// Kill sends SIGKILL, if the node runs, and waits until it is gone.
func (n *Node) Kill() {
	if process := n.markStopped(); process != nil {
		process.Kill()
	}
}

// Terminate sends SIGTERM and waits. It fails unless the node exits with status 0.
func (n *Node) Terminate(ctx context.Context) error {
	if process := n.markStopped(); process != nil {
		return process.Terminate(ctx)
	}
	return nil
}

// Pause sends SIGSTOP.
func (n *Node) Pause() error { return n.setPaused(true) }

// Resume sends SIGCONT.
func (n *Node) Resume() error { return n.setPaused(false) }

func (n *Node) setPaused(paused bool) error {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.process == nil {
		return fmt.Errorf("node %s was never started", n.ID)
	}
	n.paused = paused
	return setPaused(n.process.cmd.Process, paused)
}

// WaitReady waits until /readyz succeeds. It fails at once, quoting the log,
// if the process exits.
func (n *Node) WaitReady(ctx context.Context) error {
	process := n.Process()
	if process == nil {
		return fmt.Errorf("node %s was never started", n.ID)
	}
	return process.Await(ctx, func() error {
		_, err := n.Get(ctx, "/readyz")
		return err
	})
}

// Status returns the node's own view of the cluster.
func (n *Node) Status(ctx context.Context) (*dibs.NodeStatus, error) {
	body, err := n.Get(ctx, "/v1/status")
	if err != nil {
		return nil, err
	}
	status := new(dibs.NodeStatus)
	return status, json.Unmarshal(body, status)
}

// URL is the node's address with its scheme.
func (n *Node) URL() string {
	if n.cluster.opts.TLS != nil {
		return "https://" + n.Addr
	}
	return "http://" + n.Addr
}

// Get fetches a path such as /metrics. Any status but 200 is an error.
func (n *Node) Get(ctx context.Context, path string) ([]byte, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, n.URL()+path, nil)
	if err != nil {
		return nil, err
	}
	if token := n.cluster.opts.Token; token != "" {
		req.Header.Set("Authorization", "Bearer "+token)
	}
	resp, err := n.cluster.probe.Do(req)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	if err == nil && resp.StatusCode != http.StatusOK {
		err = fmt.Errorf("node %s: GET %s: %s: %.200q", n.ID, path, resp.Status, body)
	}
	return body, err
}
