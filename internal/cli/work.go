package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"

	"github.com/spf13/cobra"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/internal/cli/procgroup"
)

func workCommand() *cobra.Command {
	var opts dibs.WorkOptions
	cmd := &cobra.Command{
		Use:   "work [flags] -- COMMAND [ARG...]",
		Short: "Run a command for each ready task",
		Long: `Pull tasks and run COMMAND for each, with no shell between, renewing the claim
meanwhile. Exit status 0 completes the task, and any other is a failed attempt.

COMMAND gets the task as JSON on standard input, and in DIBS_TASK_ID,
DIBS_TASK_KEY, DIBS_TASK_TITLE, DIBS_TASK_ATTEMPT, DIBS_FENCE and DIBS_CLAIM_TOKEN.
What it writes to $DIBS_OUTCOME_FILE becomes the outcome, or the failure's reason.

If the claim is lost or about to lapse, or dibs is interrupted, COMMAND and all
that it started get SIGTERM, then SIGKILL a sixth of the TTL later.`,
		Example: `  dibs work -j 4 --tag tests -- ./do-task.sh
  dibs work --drain -- sh -c 'echo "doing $DIBS_TASK_TITLE"'`,
		Args: func(cmd *cobra.Command, args []string) error {
			if cmd.ArgsLenAtDash() > 0 {
				return fmt.Errorf("%q belongs after --", args[0])
			}
			return commandAfterDash(cmd, args)
		},
	}
	cmd.Flags().IntVarP(&opts.Concurrency, "jobs", "j", 1, "run `N` commands at once")
	cmd.Flags().StringSliceVarP(&opts.Tags, "tag", "t", nil, "only tasks with this `TAG` (repeatable)")
	cmd.Flags().BoolVar(&opts.Drain, "drain", false, "exit when no task is ready and none is at work; with 1 if any is left blocked or parked")
	ttlSecs := leaseFlag(cmd)

	return clientCommand(cmd, func(s *session, args []string) error {
		if opts.Concurrency < 1 || opts.Concurrency > dibs.MaxWaiters {
			return usagef("--jobs must be between 1 and %d", dibs.MaxWaiters)
		}
		command, err := newChild(s, args, *ttlSecs)
		if err != nil {
			return err
		}
		defer command.Close()
		opts.TTL = command.ttl
		return runWorker(s, opts, command)
	})
}

func runWorker(s *session, opts dibs.WorkOptions, command *child) error {
	var completed, failed atomic.Int64
	opts.OnOutage = func(err error) { s.remark("dibs: %v; still trying", err) }
	opts.OnEnd = func(job dibs.Job, ending dibs.Ending, err error) {
		if err == nil {
			completed.Add(1)
			s.remark("dibs: completed %s", label(job.Task))
			return
		}
		if ending == dibs.EndFailed {
			failed.Add(1)
		} else if ending != dibs.EndReleased {
			ending = "lost"
		}
		const reasonColumns = 300
		s.remark("dibs: %s %s: %s", ending, label(job.Task), clip(err.Error(), reasonColumns))
	}

	ctx, abort := context.WithCancelCause(s.ctx)
	defer abort(nil)
	err := s.client.Work(ctx, opts, func(jobCtx context.Context, job dibs.Job) (string, error) {
		s.remark("dibs: started %s", label(job.Task))
		outcome, err := runJob(jobCtx, command, job)
		if _, exited := errors.AsType[*exec.ExitError](err); exited && outcome != "" {
			err = fmt.Errorf("%w: %s", err, outcome)
		} else if err != nil && !exited && !errors.Is(err, procgroup.ErrStopped) {
			abort(err) // the fault is this machine's, and would use up every task's attempts
		}
		return outcome, err
	})
	s.remark("dibs: %d completed, %s", completed.Load(), plural(int(failed.Load()), "failed attempt"))
	switch {
	case s.ctx.Err() != nil:
		return nil // the usual way to stop a worker
	case err != nil:
		return cmp.Or(context.Cause(ctx), err)
	}
	return checkDrained(s, opts.Tags)
}

func runJob(ctx context.Context, command *child, job dibs.Job) (outcome string, err error) {
	dir, err := os.MkdirTemp("", "dibs-work-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(dir)
	// Unlike a pipe, a file takes a long task whether or not the command reads it.
	input, err := os.Create(filepath.Join(dir, "task.json"))
	if err != nil {
		return "", err
	}
	defer input.Close()
	if err := printJSON(input, job.Task); err != nil {
		return "", err
	}
	if _, err := input.Seek(0, io.SeekStart); err != nil {
		return "", err
	}

	outcomePath := filepath.Join(dir, "outcome")
	err = command.run(ctx, input, append(claimEnv(job.Task.ID, job.Claim),
		"DIBS_TASK_KEY="+oneLine(job.Task.Key),
		"DIBS_TASK_TITLE="+oneLine(job.Task.Title),
		fmt.Sprint("DIBS_TASK_ATTEMPT=", job.Task.Attempts+1),
		"DIBS_OUTCOME_FILE="+outcomePath)...)
	outcome, _ = readTextFile(outcomePath) // no outcome, or one cut short, beats failing finished work
	return outcome, err
}

// checkDrained fails if tasks are left that no worker will get.
func checkDrained(s *session, tags []string) error {
	var left []string
	for _, state := range []dibs.State{dibs.StateParked, dibs.StateBlocked} {
		page, err := s.client.List(s.ctx, dibs.ListRequest{State: state, Tags: tags, Limit: 1})
		if err != nil {
			return err
		}
		if page.Total > 0 {
			left = append(left, plural(page.Total, "task")+" "+string(state))
		}
	}
	if len(left) > 0 {
		return fmt.Errorf("left %s; see dibs ls", strings.Join(left, " and "))
	}
	return nil
}
