package cli

import (
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/dibs/dibs"
)

const defaultListed = 100

func lsCommand() *cobra.Command {
	var (
		req   = dibs.ListRequest{Order: dibs.ByPriority}
		all   bool
		limit uint
	)
	cmd := &cobra.Command{
		Use:     "ls",
		Aliases: []string{"list"},
		Short:   "List the open tasks, in the order of pulls",
		Example: `  dibs ls --state ready --tag tests
  dibs ls --all --search parser --json`,
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	flags := cmd.Flags()
	flags.BoolVar(&all, "all", false, "completed and cancelled tasks too")
	choiceFlag(cmd, &req.State, "state", "only in this state", "ready", "blocked", "claimed", "parked", "waiting", "completed", "cancelled")
	choiceFlag(cmd, &req.TaskType, "type", "only of this type", "task", "epic", "gate")
	flags.StringSliceVarP(&req.Tags, "tag", "t", nil, "only with this `TAG` (repeatable)")
	metadataFlag(flags, &req.MetadataMatch, "only with this metadata")
	flags.StringVar(&req.HeldBy, "held-by", "", "only those that this `AGENT` holds")
	flags.StringVar(&req.ParentTaskID, "parent", "", "only the children of this `TASK`")
	flags.StringVarP(&req.Text, "search", "s", "", "only with this `TEXT` in the title, description or key")
	choiceFlag(cmd, &req.Order, "order", "what comes first", "priority", "oldest", "newest")
	flags.UintVarP(&limit, "limit", "n", defaultListed, "list at most `N`; 0 for no limit")

	return clientCommand(cmd, func(s *session, _ []string) error {
		if !all && req.State == "" {
			req.Status = dibs.StatusOpen
		}
		var list dibs.ListReply
		var err error
		list.Tasks, list.Total, err = readPages(s, req, limit, func(req dibs.ListRequest) ([]dibs.Brief, int, string, error) {
			page, err := s.client.List(s.ctx, req)
			if err != nil {
				return nil, 0, "", err
			}
			return page.Tasks, page.Total, page.NextCursor, nil
		})
		switch {
		case err != nil:
			return err
		case s.flags.json:
			return printJSON(s.out, list)
		case len(list.Tasks) == 0:
			s.remark("No task fits.")
			return nil
		}
		return taskTable(list.Tasks).print(s.out)
	})
}

// readPages gathers up to limit tasks, or all if that is zero, and remarks on
// any that it leaves out.
func readPages[T any](s *session, req dibs.ListRequest, limit uint,
	read func(dibs.ListRequest) (tasks []T, total int, cursor string, err error),
) (tasks []T, total int, err error) {
	const pageTasks = 1000 // of the longest kind, these still fit in one reply
	wanted := dibs.MaxTasksEver
	if limit > 0 {
		wanted = int(min(limit, dibs.MaxTasksEver))
	}
	bar := newProgress(s.errOut, "Reading", -1)
	for more := true; more && err == nil; more = req.Cursor != "" && len(tasks) < wanted {
		if req.Cursor != "" {
			bar.ChangeMax(max(min(total, wanted), len(tasks)))
			_ = bar.Set(len(tasks))
		}
		req.Limit = min(pageTasks, wanted-len(tasks))
		var page []T
		page, total, req.Cursor, err = read(req)
		tasks = append(tasks, page...)
	}
	_ = bar.Close()
	if err == nil && req.Cursor != "" && len(tasks) < total {
		s.remark("Showing %d of %d tasks; --limit 0 shows all.", len(tasks), total)
	}
	return tasks, total, err
}

func briefIDs(tasks []dibs.Brief) []string {
	ids := make([]string, len(tasks))
	for i, task := range tasks {
		ids[i] = task.ID
	}
	return shortIDs(ids)
}

func taskTable(tasks []dibs.Brief) *table {
	t := newTable("ID", "KEY", "STATE", "PRI", "HOLDER", "LEFT", "TAGS", "TITLE")
	for i, id := range briefIDs(tasks) {
		task := tasks[i]
		if task.TaskType != "" {
			task.Title = "[" + string(task.TaskType) + "] " + task.Title
		}
		t.add(id, task.Key, string(task.State), strconv.Itoa(task.Priority), task.HeldBy, timeLeft(task.ExpiresAt),
			strings.Join(task.Tags, ","), task.Title)
	}
	return t
}
