package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/internal/cli/procgroup"
)

// unlockPatience is short, since a lock that is not ended lapses by itself.
const unlockPatience = 5 * time.Second

func lockCommand() *cobra.Command {
	var req dibs.LockRequest
	cmd := &cobra.Command{
		Use:   "lock [flags] PATH... -- COMMAND [ARG...]",
		Short: "Run a command while holding files or folders",
		Long: `Lock all of the paths or none, run COMMAND with no shell between, and unlock.
Give paths from the project's root; a folder covers all below it. COMMAND finds the
lock's fence in DIBS_FENCE, and its exit status becomes that of dibs.

If the lock is lost or about to lapse, or dibs is interrupted, COMMAND and all
that it started get SIGTERM, then SIGKILL a sixth of the TTL later.`,
		Example: "  dibs lock go.mod go.sum -- go mod tidy\n  dibs lock deploy --wait 10m -- make deploy",
		Args: func(cmd *cobra.Command, args []string) error {
			if cmd.ArgsLenAtDash() == 0 {
				return errors.New("PATH is missing")
			}
			return commandAfterDash(cmd, args)
		},
	}
	secondsFlag(cmd.Flags(), &req.WaitSecs, "wait", "queue this long if a path is held, up to 1h")
	cmd.Flags().StringVar(&req.Reason, "reason", "", "`TEXT` for others to see in dibs locks")
	ttlSecs := leaseFlag(cmd)

	return clientCommand(cmd, func(s *session, args []string) error {
		req.Paths, req.TTLSecs = args[:cmd.ArgsLenAtDash()], *ttlSecs
		command, err := newChild(s, args[len(req.Paths):], req.TTLSecs)
		if err != nil {
			return err
		}
		defer command.Close()
		return runLocked(s, req, command)
	})
}

func runLocked(s *session, req dibs.LockRequest, command *child) error {
	sent := time.Now()
	reply, err := s.client.Lock(s.ctx, req)
	if err != nil {
		return err
	}
	status := procgroup.ErrStopped
	interruption := s.client.LockLease(reply.Lock, command.ttl, sent).Hold(s.ctx, func(ctx context.Context) {
		status = command.run(ctx, os.Stdin, fmt.Sprint("DIBS_FENCE=", reply.Lock.Fence))
	})

	ctx, cancel := context.WithTimeout(context.WithoutCancel(s.ctx), unlockPatience)
	defer cancel()
	_, err = s.client.Unlock(ctx, dibs.UnlockRequest{Token: reply.Lock.Token})
	switch stopped := errors.Is(status, procgroup.ErrStopped); {
	case stopped && s.ctx.Err() != nil:
		return s.ctx.Err()
	case stopped && errors.Is(interruption, dibs.ErrLeaseAtRisk):
		return &exitError{exitUnreachable, fmt.Errorf("%w, as the lock could not be renewed in time", status)}
	case stopped:
		return fmt.Errorf("%w: %w", status, interruption)
	case errors.Is(err, dibs.ErrClaimLost):
		return fmt.Errorf("the lock was lost before the command ended: %w", err)
	case err != nil:
		s.remark("dibs: could not unlock, so the lock will lapse within %s: %v", span(command.ttl), err)
	}
	if exit, ok := errors.AsType[*exec.ExitError](status); ok {
		return &exitError{code: shellStatus(exit)}
	}
	return status
}

func readLocks(s *session, path string) (*dibs.LocksReply, error) {
	all := new(dibs.LocksReply)
	for req := (dibs.ListLocksRequest{Path: path}); ; {
		page, err := s.client.ListLocks(s.ctx, req)
		if err != nil {
			return nil, err
		}
		all.Locks = append(all.Locks, page.Locks...)
		if req.After = page.NextAfter; req.After == 0 {
			return all, nil
		}
	}
}

func locksCommand() *cobra.Command {
	cmd := clientCommand(&cobra.Command{
		Use:     "locks [PATH]",
		Short:   "List the path locks, or free one",
		Example: "  dibs locks src\n  dibs locks free 1798911234000001",
		Args:    cobra.MaximumNArgs(1),
	}, func(s *session, args []string) error {
		reply, err := readLocks(s, cmp.Or(args...))
		if err != nil {
			return err
		}
		t := newTable("FENCE", "HOLDER", "LEFT", "REASON", "PATHS")
		for _, lock := range reply.Locks {
			t.add(fmt.Sprint(lock.Fence), lock.Agent, timeLeft(lock.ExpiresAt), lock.Reason, strings.Join(lock.Paths, " "))
		}
		return s.answerTable(reply, t)
	})
	cmd.AddCommand(clientCommand(&cobra.Command{
		Use:     "free FENCE",
		Short:   "End someone else's path lock",
		Example: "  dibs locks free 1798911234000001",
		Args:    takes("FENCE"),
	}, func(s *session, args []string) error {
		fence, err := strconv.ParseUint(args[0], 10, 64)
		if err != nil || fence == 0 {
			return usagef("%q is not a fence as dibs locks prints it", args[0])
		}
		reply, err := s.client.Unlock(s.ctx, dibs.UnlockRequest{Fence: dibs.Fence(fence), Force: true})
		if err != nil {
			return err
		}
		return s.answer(reply, "Freed %s, which %s held.", strings.Join(reply.Lock.Paths, " "), reply.Lock.Agent)
	}))
	return cmd
}
