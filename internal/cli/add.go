package cli

import (
	"github.com/spf13/cobra"

	"github.com/dibs/dibs"
)

func addCommand() *cobra.Command {
	var req dibs.CreateRequest
	cmd := &cobra.Command{
		Use:   "add TITLE",
		Short: "Add a task, and print its id",
		Example: `  dibs add "Write the parser" --key parser --path src/parse --priority 2
  dibs add "Test the parser" --after parser --tag tests
  dibs add "Legal sign-off" --type gate --meta gate_type=human
  git log -1 | dibs add "Review the last commit" --description -`,
		Args:              takes("TITLE"),
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	flags := cmd.Flags()
	flags.StringVarP(&req.Description, "description", "d", "", "the details; - reads the `TEXT` from standard input")
	flags.StringVarP(&req.Key, "key", "k", "", "your own unique `NAME` for it; if taken, nothing is added")
	flags.StringSliceVarP(&req.Tags, "tag", "t", nil, "a `TAG` (repeatable)")
	flags.IntVarP(&req.Priority, "priority", "p", 0, "higher is pulled first")
	flags.StringArrayVar(&req.Paths, "path", nil, "a `PATH` that its holder locks (repeatable)")
	flags.StringSliceVarP(&req.DependsOn, "after", "a", nil, "a `TASK` that must be completed first (repeatable)")
	flags.StringVar(&req.ParentTaskID, "parent", "", "the `TASK` that it is part of")
	flags.IntVar(&req.MaxAttempts, "max-attempts", 0, "park it after `N` failed or expired claims (default 5)")
	choiceFlag(cmd, &req.TaskType, "type", "only a task is pulled", "task", "epic", "gate")
	metadataFlag(flags, &req.Metadata, "metadata")

	return clientCommand(cmd, func(s *session, args []string) (err error) {
		req.Title = args[0]
		if req.Description, err = textArg(cmd, req.Description); err != nil {
			return err
		}
		reply, err := s.client.Create(s.ctx, req)
		if err != nil {
			return err
		}
		if !reply.Created {
			s.remark("Nothing added: the key %s belongs to %s.", req.Key, label(reply.Task))
		}
		return s.answer(reply, "%s", reply.Task.ID)
	})
}

func noteCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "note TASK TEXT",
		Short: "Leave a finding on a task",
		Example: `  dibs note parser "The grammar is ambiguous at 'else'"
  go vet ./... 2>&1 | dibs note parser -`,
		Args: takes("TASK", "TEXT"),
	}
	return clientCommand(cmd, func(s *session, args []string) error {
		summary, err := textArg(cmd, args[1])
		if err != nil {
			return err
		}
		reply, err := s.client.PostFinding(s.ctx, dibs.PostFindingRequest{TaskID: args[0], Summary: summary})
		if err != nil {
			return err
		}
		return s.answer(reply, "Noted on %s.", shortID(reply.TaskID))
	})
}
