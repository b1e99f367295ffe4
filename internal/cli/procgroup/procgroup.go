// Package procgroup runs a command together with all that it starts, so that
// none of it outlives the lease that it runs under.
//
// When [Runner.Run] returns, the command's process group (on Windows, its job)
// has been killed or is empty. The same follows if this process is killed. A
// process that leaves the group on purpose, as a daemon does, is out of reach.
package procgroup

import (
	"context"
	"errors"
	"os/exec"
	"runtime"
	"time"
)

const emptyPoll = 10 * time.Millisecond

// ErrStopped is what Run returns if it had to stop the command, whatever the
// command's exit status was then.
var ErrStopped = errors.New("the command was stopped")

// Run starts cmd and waits for it. When ctx ends, or cmd leaves processes
// behind, it asks the whole group to stop, and kills what is left after grace.
// It returns [ErrStopped], an error of cmd.Wait, or why cmd did not start.
// The streams of cmd must be files or nil.
func (r *Runner) Run(ctx context.Context, cmd *exec.Cmd, grace time.Duration) error {
	// Linux sends the parent-death signal when the starting thread ends.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()

	g, err := r.start(cmd)
	if err != nil {
		return err
	}
	defer g.close()

	exited := make(chan struct{})
	var status error
	go func() {
		status = cmd.Wait()
		close(exited)
	}()
	select {
	case <-exited:
		g.stop(grace)
		return status
	case <-ctx.Done():
		g.stop(grace)
		<-exited
		return ErrStopped
	}
}

func (g *group) stop(grace time.Duration) {
	deadline := time.Now().Add(grace)
	for asked := false; !g.empty(); asked = true {
		if !asked {
			g.askToStop()
		}
		if time.Now().After(deadline) {
			g.kill()
			return
		}
		time.Sleep(emptyPoll)
	}
}
