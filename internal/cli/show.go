package cli

import (
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/dibs/dibs"
)

func showCommand() *cobra.Command {
	return clientCommand(&cobra.Command{
		Use:     "show TASK",
		Short:   "Show a task with its blockers, findings and history",
		Long:    "Show a task. Wherever a command takes a TASK, give its id, its key, or the first\nsix or more characters of its id.",
		Example: "  dibs show parser\n  dibs show 3f2a9c --json",
		Args:    takes("TASK"),
	}, func(s *session, args []string) error {
		reply, err := s.client.Get(s.ctx, dibs.GetRequest{TaskID: args[0], History: true})
		if err != nil {
			return err
		}
		if s.flags.json {
			return printJSON(s.out, reply)
		}
		var page sheet
		page.addTask(reply.Task)
		page.addStanding(reply.Task)
		page.add("Blocked by", lines(reply.Blockers, reply.MoreBlockers, blockerLine)...)
		page.add("Findings", lines(reply.Findings, reply.MoreFindings, findingLine)...)
		page.add("History", lines(reply.History, 0, tenureLine)...)
		_, err = io.WriteString(s.out, page.String())
		return err
	})
}

// addTask adds what a worker needs to know.
func (s *sheet) addTask(task dibs.Task) {
	s.add("Task", task.ID)
	s.add("Key", task.Key)
	s.add("Title", oneLine(task.Title))
	if task.TaskType != dibs.TypeTask {
		s.add("Type", string(task.TaskType))
	}
	s.add("Priority", strconv.Itoa(task.Priority))
	s.add("Tags", strings.Join(task.Tags, ", "))
	s.add("Paths", task.Paths...)
	s.add("Parent", task.ParentTaskID)
	if task.Metadata != "{}" {
		s.add("Metadata", string(task.Metadata))
	}
	s.add("Description", task.Description)
}

// addStanding adds how far the task has come.
func (s *sheet) addStanding(task dibs.Task) {
	s.add("State", string(task.State))
	s.add("Held by", lines(task.Claims, 0, claimLine)...)
	if task.Parked != nil {
		s.add("Parked", withReason("by "+task.Parked.Agent, task.Parked.Reason))
	}
	if task.Attempts > 0 {
		s.add("Attempts", fmt.Sprintf("%d of %d", task.Attempts, task.MaxAttempts))
	}
	s.add("Created", byWhom(task.CreatedAt, task.CreatedBy))
	if task.ResolvedAt != 0 {
		s.add("Closed", byWhom(task.ResolvedAt, task.ResolvedBy))
	}
	s.add("Outcome", task.Outcome)
	s.add("Stamp", task.UpdatedAt.String())
}

// lines spells each item, and counts those that the reply left out.
func lines[T any](items []T, more int, line func(T) string) (all []string) {
	for _, item := range items {
		all = append(all, line(item))
	}
	if more > 0 {
		all = append(all, fmt.Sprintf("and %d more", more))
	}
	return all
}

func byWhom(at dibs.Time, agent string) string {
	if agent == "" {
		return moment(at)
	}
	return moment(at) + " by " + agent
}

func withReason(text, reason string) string {
	if reason == "" {
		return text
	}
	return text + ": " + reason
}

func claimLine(claim dibs.Claim) string {
	return fmt.Sprintf("%s (%s) %s", claim.Agent, claim.Aspect, expiry(claim.ExpiresAt))
}

func blockerLine(blocker dibs.Blocker) string {
	line := label(dibs.Task{ID: blocker.TaskID, Title: blocker.Title})
	if blocker.Kind == dibs.BlockerUnsatisfiable {
		line += ", cancelled: reopen it, or use dibs edit --not-after"
	}
	return line
}

func findingLine(finding dibs.Finding) string {
	return withReason(byWhom(finding.CreatedAt, finding.Agent), finding.Summary)
}

func tenureLine(tenure dibs.Tenure) string {
	line := fmt.Sprintf("%s %s held %s for %s, %s", moment(tenure.ClaimedAt), tenure.Agent, tenure.Aspect,
		span(tenure.EndedAt.Std().Sub(tenure.ClaimedAt.Std())), tenure.Ending)
	if tenure.EndedBy != "" {
		line += " by " + tenure.EndedBy
	}
	return withReason(line, tenure.Reason)
}
