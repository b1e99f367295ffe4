package cli

import (
	"reflect"
	"strings"

	"github.com/spf13/cobra"

	"github.com/dibs/dibs"
)

func editCommand() *cobra.Command {
	var (
		req          dibs.UpdateRequest
		priority     int
		park, unpark bool
		clear        []string
		stamp        string
	)
	cmd := &cobra.Command{
		Use:   "edit TASK",
		Short: "Change a task",
		Long: `Change a task. What is left out or empty stays as it is, so that an unset shell
variable erases nothing; erase with --clear.`,
		Example: `  dibs edit parser --priority 5 --tag urgent
  dibs edit parser --park --reason "waiting for the spec"
  dibs edit parser --unpark --clear description`,
		Args: takes("TASK"),
	}
	flags := cmd.Flags()
	flags.StringVar(&req.Title, "title", "", "the new `TITLE`")
	flags.StringVarP(&req.Description, "description", "d", "", "the new details; - reads the `TEXT` from standard input")
	flags.StringVarP(&req.Key, "key", "k", "", "the new unique `NAME`")
	flags.StringSliceVarP(&req.AddTags, "tag", "t", nil, "add a `TAG` (repeatable)")
	flags.StringSliceVar(&req.RemoveTags, "untag", nil, "remove a `TAG` (repeatable)")
	flags.IntVarP(&priority, "priority", "p", 0, "higher is pulled first")
	flags.StringArrayVar(&req.Paths, "path", nil, "replace its paths with this `PATH` (repeatable)")
	flags.StringSliceVarP(&req.AddDependsOn, "after", "a", nil, "add a `TASK` that must be completed first (repeatable)")
	flags.StringSliceVar(&req.RemoveDependsOn, "not-after", nil, "stop waiting for a `TASK` (repeatable)")
	flags.StringVar(&req.ParentTaskID, "parent", "", "the `TASK` that it is part of")
	flags.IntVar(&req.MaxAttempts, "max-attempts", 0, "park it after `N` failed or expired claims")
	metadataFlag(flags, &req.Metadata, "metadata to merge in (null deletes a key)")
	flags.BoolVar(&park, "park", false, "hide it from pulls")
	flags.BoolVar(&unpark, "unpark", false, "offer it again, with fresh attempts")
	flags.StringVar(&req.Reason, "reason", "", "with --park: the `TEXT` that says why")
	erasable := []string{"description", "tags", "metadata", "paths", "depends_on", "parent_task_id", "key"}
	flags.StringSliceVar(&clear, "clear", nil, "erase a `FIELD`: "+strings.Join(erasable, ", "))
	completeFlag(cmd, "clear", erasable...)
	flags.StringVar(&stamp, "if-stamp", "", "refuse unless its `STAMP` is still the one that show printed")
	cmd.MarkFlagsMutuallyExclusive("park", "unpark")

	return clientCommand(cmd, func(s *session, args []string) (err error) {
		if req.Description, err = textArg(cmd, req.Description); err != nil {
			return err
		}
		if flags.Changed("priority") {
			req.Priority = &priority
		}
		if park || unpark {
			req.Parked = &park
		}
		for _, field := range clear {
			req.Clear = append(req.Clear, dibs.Field(field))
		}
		if req.Reason != "" && !park {
			return usagef("--reason goes with --park")
		}
		if reflect.ValueOf(req).IsZero() {
			return usagef("nothing to change")
		}
		// An empty stamp from an unset variable must not turn the check off.
		if req.ExpectedUpdatedAt, err = dibs.ParseTime(stamp); err != nil || flags.Changed("if-stamp") && req.ExpectedUpdatedAt == 0 {
			return usagef("--if-stamp %q is not a stamp as dibs show prints it", stamp)
		}
		req.TaskID = args[0]
		reply, err := s.client.Update(s.ctx, req)
		if err != nil {
			return err
		}
		return s.answerTask(reply, "Updated", reply.Task)
	})
}
