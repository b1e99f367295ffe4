package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/internal/cli/procgroup"
)

const guardName = "__guard"

// guardCommand is the second process that work and lock start.
func guardCommand() *cobra.Command {
	return &cobra.Command{
		Use: guardName, Hidden: true, Args: cobra.NoArgs,
		Run: func(cmd *cobra.Command, _ []string) { procgroup.Guard(cmd.InOrStdin()) },
	}
}

// child is the user's command, which work and lock run under a lease.
type child struct {
	*procgroup.Runner
	argv []string
	env  []string
	ttl  time.Duration
}

// leaseFlag adds --ttl to a command that renews by itself.
func leaseFlag(cmd *cobra.Command) (ttlSecs *int) {
	ttlSecs = new(dibs.Seconds(dibs.DefaultWorkTTL))
	secondsFlag(cmd.Flags(), ttlSecs, "ttl", "the lease, which is renewed while the command runs")
	return ttlSecs
}

// commandAfterDash checks that "--" and a command end the arguments.
func commandAfterDash(cmd *cobra.Command, args []string) error {
	if dash := cmd.ArgsLenAtDash(); dash < 0 || dash == len(args) {
		return errors.New("end with -- and the command to run")
	}
	return nil
}

// newChild finds a missing program before anything is claimed for it.
func newChild(s *session, argv []string, ttlSecs int) (*child, error) {
	if ttlSecs == 0 {
		return nil, usagef("--ttl must be at least 1s")
	}
	if _, err := exec.LookPath(argv[0]); err != nil {
		return nil, &exitError{exitCannotRun, err}
	}
	runner, err := procgroup.New(guardName)
	if err != nil {
		return nil, fmt.Errorf("start the guard process: %w", err)
	}
	return &child{runner, argv, append(os.Environ(), s.flags.environ()...), time.Duration(ttlSecs) * time.Second}, nil
}

// run runs the command once. A lease at risk leaves a quarter of the TTL, so
// the command has a sixth to stop before it is killed.
func (c *child) run(ctx context.Context, input *os.File, env ...string) error {
	cmd := exec.Command(c.argv[0], c.argv[1:]...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = input, os.Stdout, os.Stderr
	cmd.Env = slices.Concat(c.env, env)
	err := c.Run(ctx, cmd, c.ttl/6)
	if _, exited := errors.AsType[*exec.ExitError](err); err != nil && !exited && !errors.Is(err, procgroup.ErrStopped) {
		return &exitError{exitCannotRun, err}
	}
	return err
}

// shellStatus is the number that a shell would give for exit.
func shellStatus(exit *exec.ExitError) int {
	const signalBase = 128
	if status, ok := exit.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return signalBase + int(status.Signal())
	}
	return exit.ExitCode()
}
