package localcluster

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"
)

const (
	pollInterval = 10 * time.Millisecond
	logTailBytes = 2 << 10
)

// Command describes a child process: a node, or any other server.
type Command struct {
	Path    string
	Args    []string
	Env     []string // added to this process's environment, less its DIBS_ settings
	LogPath string   // standard output and error are appended here
}

// Process is a child that dies with its parent.
type Process struct {
	cmd     *exec.Cmd
	logPath string
	exited  chan struct{}
	exitErr error // set before exited closes
}

// Start starts the command.
func (c Command) Start() (*Process, error) {
	log, err := os.OpenFile(c.LogPath, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	p := &Process{cmd: exec.Command(c.Path, c.Args...), logPath: c.LogPath, exited: make(chan struct{})}
	p.cmd.Stdout, p.cmd.Stderr = log, log
	// The user's own settings are meant for the user's own cluster.
	inherited := slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "DIBS_") })
	p.cmd.Env = append(inherited, c.Env...)

	started := make(chan error)
	go func() {
		// Linux ties a child to the thread that started it, so that thread must last.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		defer close(p.exited)
		untie, err := startTied(p.cmd)
		if started <- err; err == nil {
			p.exitErr = p.cmd.Wait()
			untie()
		}
	}()
	if err := <-started; err != nil {
		return nil, err
	}
	return p, nil
}

// PID is the process's id.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Running reports whether the process has yet to exit.
func (p *Process) Running() bool {
	select {
	case <-p.exited:
		return false
	default:
		return true
	}
}

// Kill sends SIGKILL and waits until the process is gone.
func (p *Process) Kill() {
	_ = p.cmd.Process.Kill() // fails only if it has exited
	<-p.exited
}

// Terminate sends SIGTERM, then does as Wait.
func (p *Process) Terminate(ctx context.Context) error {
	_ = p.cmd.Process.Signal(syscall.SIGTERM) // Wait reports an earlier exit
	return p.Wait(ctx)
}

// Wait waits for the process to exit. It fails unless the status is 0.
func (p *Process) Wait(ctx context.Context) error {
	select {
	case <-ctx.Done():
		return p.explain(fmt.Errorf("still running: %w", ctx.Err()))
	case <-p.exited:
		if p.exitErr != nil {
			return p.explain(p.exitErr)
		}
		return nil
	}
}

// Await is [Poll] that gives up as soon as the process exits.
func (p *Process) Await(ctx context.Context, try func() error) error {
	var exit error
	err := Poll(ctx, func() error {
		if !p.Running() {
			exit = fmt.Errorf("ended early (%v)", p.cmd.ProcessState)
			return nil
		}
		return try()
	})
	if exit != nil {
		err = exit
	}
	if err != nil {
		return p.explain(err)
	}
	return nil
}

// LogTail returns the end of the process's log.
func (p *Process) LogTail() string {
	log, err := os.ReadFile(p.logPath)
	if err != nil {
		return err.Error()
	}
	return strings.TrimSpace(string(log[max(0, len(log)-logTailBytes):]))
}

func (p *Process) explain(err error) error {
	return fmt.Errorf("%s: %w; its log ends:\n%s", p.cmd, err, p.LogTail())
}

// Poll calls try until it succeeds. If ctx ends first, the error has the last failure.
func Poll(ctx context.Context, try func() error) error {
	for {
		err := try()
		if err == nil {
			return nil
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("%w: %w", ctx.Err(), err)
		case <-time.After(pollInterval):
		}
	}
}
