package cli

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/dibs/dibs"
)

// grantFlags adds what pull and claim share, and returns the value of --env.
func grantFlags(cmd *cobra.Command, ttlSecs, waitSecs *int) (asEnv *bool) {
	secondsFlag(cmd.Flags(), ttlSecs, "ttl", "how long the claim lasts unless renewed (default: the server's, 1h)")
	secondsFlag(cmd.Flags(), waitSecs, "wait", "queue this long for it, up to 1h")
	return cmd.Flags().Bool("env", false, "print shell commands that set DIBS_TASK_ID, DIBS_CLAIM_TOKEN and DIBS_FENCE")
}

// claimEnv is how a claim is passed on to later commands.
func claimEnv(taskID string, claim dibs.Claim) []string {
	return []string{"DIBS_TASK_ID=" + taskID, "DIBS_CLAIM_TOKEN=" + claim.Token, fmt.Sprint("DIBS_FENCE=", claim.Fence)}
}

// answerGrant prints a new claim below what page says of its task.
func (s *session) answerGrant(reply any, page *sheet, taskID string, claim dibs.Claim, asEnv bool) error {
	switch {
	case asEnv:
		page.Reset()
		for _, variable := range claimEnv(taskID, claim) {
			fmt.Fprintf(page, "export '%s'\n", strings.ReplaceAll(oneLine(variable), "'", `'\''`))
		}
	case s.flags.json:
		return printJSON(s.out, reply)
	default:
		page.add("Held by", claimLine(claim))
		page.add("Fence", fmt.Sprint(claim.Fence))
		page.add("Claim token", claim.Token)
	}
	_, err := io.WriteString(s.out, page.String())
	return err
}

func pullCommand() *cobra.Command {
	var req dibs.PullRequest
	cmd := &cobra.Command{
		Use:   "pull",
		Short: "Claim the next ready task",
		Long: `Claim the ready task of highest priority, oldest first, whose paths are free.
Keep the claim token that it prints: renew, release and done need it.
With no task to give, it says why and exits with 3.`,
		Example: `  dibs pull --tag tests --wait 5m
  grant=$(dibs pull --env) && eval "$grant" && dibs done "$DIBS_TASK_ID"`,
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	cmd.Flags().StringSliceVarP(&req.Tags, "tag", "t", nil, "only a task with this `TAG` (repeatable)")
	asEnv := grantFlags(cmd, &req.TTLSecs, &req.WaitSecs)

	return clientCommand(cmd, func(s *session, _ []string) error {
		reply, err := s.client.Pull(s.ctx, req)
		switch {
		case err != nil:
			return err
		case reply.Task != nil:
			var page sheet
			page.addTask(*reply.Task)
			return s.answerGrant(reply, &page, reply.Task.ID, *reply.Claim, *asEnv)
		case s.flags.json && !*asEnv:
			return cmp.Or[error](printJSON(s.out, reply), &exitError{code: exitNothingToDo})
		}
		s.remark("Nothing to pull: %s.", shortage(reply))
		return &exitError{code: exitNothingToDo}
	})
}

func shortage(reply *dibs.PullReply) string {
	counts := cmp.Or(reply.Counts, new(dibs.Counts))
	parked := plural(counts.Parked, "task") + " parked; see dibs ls --state parked, then dibs edit TASK --unpark"
	switch reply.Reason {
	case dibs.ShortPathsHeld:
		return "others hold the paths of " + plural(counts.Ready, "ready task") + "; --wait queues for one"
	case dibs.ShortClaimed:
		return "others are at work on " + plural(counts.Claimed, "task") + "; --wait queues for what follows"
	case dibs.ShortBlocked:
		if counts.Parked > 0 {
			return plural(counts.Blocked, "task") + " blocked and " + parked
		}
		return "what is left is blocked; see dibs graph"
	case dibs.ShortParked:
		return parked
	default:
		return "no task is open"
	}
}

func claimCommand() *cobra.Command {
	var req dibs.ClaimRequest
	cmd := &cobra.Command{
		Use:     "claim TASK",
		Short:   "Claim a task of your choice",
		Example: "  dibs claim parser --ttl 30m\n  dibs claim parser --aspect review --wait 10m",
		Args:    takes("TASK"),
	}
	cmd.Flags().StringVar(&req.Aspect, "aspect", "", "the `ASPECT` to claim; different ones are held side by side (default work)")
	cmd.Flags().BoolVar(&req.Takeover, "takeover", false, "void the present holder's token, as when you lost your own")
	asEnv := grantFlags(cmd, &req.TTLSecs, &req.WaitSecs)

	return clientCommand(cmd, func(s *session, args []string) error {
		req.TaskID = args[0]
		reply, err := s.client.Claim(s.ctx, req)
		if err != nil {
			return err
		}
		var page sheet
		page.add("Task", reply.TaskID)
		return s.answerGrant(reply, &page, reply.TaskID, reply.Claim, *asEnv)
	})
}

func renewCommand() *cobra.Command {
	var req dibs.RenewRequest
	cmd := &cobra.Command{
		Use:     "renew TASK",
		Short:   "Extend your claim",
		Example: `  dibs renew parser --ttl 2h --claim-token "$token"`,
		Args:    takes("TASK"),
	}
	claimTokenFlag(cmd, &req.Token)
	secondsFlag(cmd.Flags(), &req.TTLSecs, "ttl", "how long from now (default: as before)")

	return clientCommand(cmd, func(s *session, args []string) error {
		if req.TaskID = args[0]; req.Token == "" {
			return usagef("give the claim's token, with --claim-token or in DIBS_CLAIM_TOKEN")
		}
		reply, err := s.client.Renew(s.ctx, req)
		if err != nil {
			return err
		}
		return s.answer(reply, "Renewed %s %s.", shortID(reply.TaskID), expiry(reply.Claim.ExpiresAt))
	})
}

func releaseCommand() *cobra.Command {
	var req dibs.ReleaseRequest
	cmd := &cobra.Command{
		Use:   "release TASK",
		Short: "Give a claim back",
		Example: `  dibs release parser --claim-token "$token" --failed --reason "does not build"
  dibs release parser --force`,
		Args: takes("TASK"),
	}
	holderFlags(cmd, &req.Token, &req.Force)
	cmd.Flags().StringVar(&req.Aspect, "aspect", "", "with --force: the `ASPECT` to free (default work)")
	cmd.Flags().BoolVar(&req.Failed, "failed", false, "count it as a failed attempt")
	cmd.Flags().StringVar(&req.Reason, "reason", "", "`TEXT` for the task's history")

	return clientCommand(cmd, func(s *session, args []string) error {
		if req.TaskID = args[0]; req.Token == "" && !req.Force {
			return usagef("give the claim's token, with --claim-token or in DIBS_CLAIM_TOKEN, or use --force")
		}
		reply, err := s.client.Release(s.ctx, req)
		if err != nil {
			return err
		}
		return s.answerTask(reply, "Released", reply.Task)
	})
}
