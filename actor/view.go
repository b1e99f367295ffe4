package actor

import (
	"slices"
	"unicode/utf8"

	"github.com/dibs/dibs"
)

// Derive returns the task's state, given whether an edge holds it back.
func (s *State) Derive(blocked bool) dibs.State {
	switch {
	case s.Status == dibs.StatusCompleted:
		return dibs.StateCompleted
	case s.Status == dibs.StatusCancelled:
		return dibs.StateCancelled
	case s.Type != dibs.TypeTask:
		return dibs.StateWaiting
	case s.Holder() != nil:
		return dibs.StateClaimed
	case s.IsParked() || s.OutOfAttempts():
		return dibs.StateParked
	case blocked:
		return dibs.StateBlocked
	default:
		return dibs.StateReady
	}
}

// View returns the task as readers see it, in memory that the caller may change.
func (s *State) View(blocked bool, parentID string) dibs.Task {
	task := dibs.Task{
		ID: s.ID, Key: s.Key, Title: s.Title, Description: s.Description,
		Status: s.Status, State: s.Derive(blocked), TaskType: s.Type, Priority: int(s.Priority),
		Tags: slices.Clone(s.Tags), Metadata: s.Metadata, Paths: slices.Clone(s.Paths), ParentTaskID: parentID,
		CreatedBy: s.CreatedBy, CreatedAt: s.CreatedAt, UpdatedAt: s.UpdatedAt,
		ResolvedAt: s.ResolvedAt, ResolvedBy: s.ResolvedBy, Outcome: s.Outcome,
		Attempts: s.Attempts, MaxAttempts: int(s.MaxAttempts), Blanks: s.Blanks,
	}
	if rare := s.Rare; rare != nil {
		if task.ActiveForm, task.Regions = rare.ActiveForm, dibs.SpellRegions(rare.Regions); rare.Parked != nil {
			task.Parked = new(*rare.Parked)
		}
	}
	for i := range s.Claims {
		if c := &s.Claims[i]; !c.Lapsed {
			task.Claims = append(task.Claims, c.Public())
		}
	}
	return task
}

// What a brief keeps of a task.
const (
	BriefTitleBytes = 160
	briefTags       = 8
)

// Brief returns the task as a list shows it.
func (s *State) Brief(blocked bool) dibs.Brief {
	brief := dibs.Brief{
		ID: s.ID, Key: s.Key, Title: Clip(s.Title, BriefTitleBytes), State: s.Derive(blocked),
		Priority: int(s.Priority), Tags: slices.Clone(s.Tags[:min(len(s.Tags), briefTags)]), UpdatedAt: s.UpdatedAt,
	}
	if s.Type != dibs.TypeTask {
		brief.TaskType = s.Type
	}
	if holder := s.Holder(); holder != nil {
		brief.HeldBy, brief.ExpiresAt = holder.Agent, holder.ExpiresAt
	}
	return brief
}

// Public returns the claim as anyone may see it.
func (c *Claim) Public() dibs.Claim {
	return dibs.Claim{Aspect: c.Aspect, Agent: c.Agent, Fence: c.Fence, ExpiresAt: c.ExpiresAt}
}

// Granted returns the claim as its holder sees it.
func (c *Claim) Granted() dibs.Claim {
	claim := c.Public()
	claim.Token = c.Token.Reveal()
	return claim
}

// Clip cuts text to at most limit bytes, between characters, and marks the cut.
func Clip(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	const mark = "…"
	end := limit - len(mark)
	for end > 0 && !utf8.RuneStart(text[end]) {
		end--
	}
	return text[:end] + mark
}

// Given returns text, or nil if it is empty and blank does not say that it is so on purpose.
func Given(text string, blank dibs.Blanks) *string {
	if text == "" && blank == 0 {
		return nil
	}
	return &text
}
