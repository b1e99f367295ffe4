package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/dibs/dibs"
)

func watchCommand() *cobra.Command {
	var (
		after uint64
		types []string
		limit uint
	)
	cmd := &cobra.Command{
		Use:   "watch [TASK]",
		Short: "Follow the board's events, or one task's",
		Long: `Print each event once and in order, through failovers and outages.
With --json it prints one object a line.`,
		Example: "  dibs watch\n  dibs watch --after 0 --json\n  dibs watch parser --type task.completed -n 1",
		Args:    cobra.MaximumNArgs(1),
	}
	cmd.Flags().Uint64Var(&after, "after", 0, "begin after the event numbered `N`; 0 is the board's beginning (default: now)")
	cmd.Flags().StringSliceVar(&types, "type", nil, "only events of this `TYPE`, such as task.completed (repeatable)")
	cmd.Flags().UintVarP(&limit, "limit", "n", 0, "exit after `N` events")

	return clientCommand(cmd, func(s *session, args []string) error {
		if !cmd.Flags().Changed("after") {
			stats, err := s.client.Stats(s.ctx)
			if err != nil {
				return err
			}
			after = stats.LastEvent
		}
		taskID := ""
		if len(args) == 1 {
			got, err := s.client.Get(s.ctx, dibs.GetRequest{TaskID: args[0]})
			if err != nil {
				return err
			}
			taskID = got.Task.ID
		}
		var printed uint
		for event, err := range s.client.Watch(s.ctx, after) {
			if err != nil {
				return err
			}
			if taskID != "" && event.TaskID != taskID || len(types) > 0 && !slices.Contains(types, string(event.Type)) {
				continue
			}
			if err := s.answer(event, "%s", eventLine(event)); err != nil {
				return err
			}
			if printed++; printed == limit {
				break
			}
		}
		return nil
	})
}

func eventLine(event dibs.Event) string {
	const detailColumns = 200
	var details []string
	if event.Aspect != "" && event.Aspect != dibs.WorkAspect {
		details = append(details, event.Aspect)
	}
	if d := event.Detail; d != nil {
		details = append(append(details, d.Title, string(d.EdgeType), shortID(d.FromTaskID), d.AgentID), d.Paths...)
		for _, text := range []*string{d.Outcome, d.Reason} {
			if text != nil {
				details = append(details, *text)
			}
		}
	}
	detail := strings.Join(slices.DeleteFunc(details, dibs.IsBlank), " ")
	return fmt.Sprintf("%-6d %s  %-16s %-*s  %s", event.Seq, moment(event.At), event.Type, shortIDLength, shortID(event.TaskID),
		withReason(event.Agent, clip(oneLine(detail), detailColumns)))
}
