package cli

import (
	"time"

	"github.com/spf13/cobra"

	"github.com/dibs/dibs"
)

func doneCommand() *cobra.Command {
	var req dibs.CompleteRequest
	cmd := &cobra.Command{
		Use:     "done TASK",
		Short:   "Complete a task",
		Long:    "Complete a task. While it is claimed, that takes the claim's token or --force.",
		Example: `  dibs done parser --claim-token "$token" --outcome "merged as 4f1c2e"`,
		Args:    takes("TASK"),
	}
	holderFlags(cmd, &req.Token, &req.Force)
	cmd.Flags().StringVarP(&req.Outcome, "outcome", "o", "", "what came of it; - reads the `TEXT` from standard input")

	return clientCommand(cmd, func(s *session, args []string) (err error) {
		req.TaskID = args[0]
		if req.Outcome, err = textArg(cmd, req.Outcome); err != nil {
			return err
		}
		reply, err := s.client.Complete(s.ctx, req)
		if err != nil {
			return err
		}
		return s.answer(reply, "Completed %s%s.", label(reply.Task), sideEffect("unblocked", reply.Unblocked))
	})
}

func sideEffect(verb string, taskIDs []string) string {
	if len(taskIDs) == 0 {
		return ""
	}
	return ", which " + verb + " " + plural(len(taskIDs), "task")
}

func cancelCommand() *cobra.Command {
	var req dibs.CancelRequest
	cmd := &cobra.Command{
		Use:     "cancel TASK",
		Short:   "Close a task as not done",
		Long:    "Close a task as not done. The tasks that wait for it stay blocked.",
		Example: `  dibs cancel parser --reason "using a library" --force`,
		Args:    takes("TASK"),
	}
	holderFlags(cmd, &req.Token, &req.Force)
	cmd.Flags().StringVar(&req.Reason, "reason", "", "the `TEXT` that says why")

	return clientCommand(cmd, func(s *session, args []string) error {
		req.TaskID = args[0]
		reply, err := s.client.Cancel(s.ctx, req)
		if err != nil {
			return err
		}
		return s.answer(reply, "Cancelled %s.", label(reply.Task))
	})
}

func reopenCommand() *cobra.Command {
	return clientCommand(&cobra.Command{
		Use:     "reopen TASK",
		Short:   "Open a completed or cancelled task again",
		Example: "  dibs reopen parser",
		Args:    takes("TASK"),
	}, func(s *session, args []string) error {
		reply, err := s.client.Reopen(s.ctx, dibs.ReopenRequest{TaskID: args[0]})
		if err != nil {
			return err
		}
		return s.answer(reply, "Reopened %s%s.", label(reply.Task), sideEffect("blocked", reply.Reblocked))
	})
}

func rmCommand() *cobra.Command {
	var (
		req    dibs.DeleteRequest
		before string
	)
	cmd := &cobra.Command{
		Use:     "rm [TASK]",
		Short:   "Delete a task, or all that were closed long ago",
		Long:    "Delete tasks for good, with their edges, findings and history.",
		Example: "  dibs rm parser\n  dibs rm --closed-before 2026-01-01\n  dibs rm --closed-before 720h",
		Args:    cobra.MaximumNArgs(1),
	}
	holderFlags(cmd, &req.Token, &req.Force)
	cmd.Flags().StringVar(&before, "closed-before", "", "delete all closed before this `TIME` (UTC unless it has a zone), or longer ago than this duration")

	return clientCommand(cmd, func(s *session, args []string) (err error) {
		if (len(args) == 0) == (before == "") {
			return usagef("give either TASK or --closed-before")
		}
		if len(args) == 1 {
			req.TaskID = args[0]
		} else if age, err := time.ParseDuration(before); err == nil && age >= 0 {
			req.ResolvedBefore = dibs.TimeOf(time.Now().Add(-age))
		} else if req.ResolvedBefore, err = dibs.ParseTime(before); err != nil {
			return usagef("--closed-before: %w, or give an age such as 720h", err)
		}
		reply, err := s.client.Delete(s.ctx, req)
		if err != nil {
			return err
		}
		return s.answer(reply, "Deleted %s.", plural(reply.Deleted, "task"))
	})
}
