package actor

import "github.com/dibs/dibs"

// Authority is a caller's right to end all of a task's claims.
type Authority struct {
	From
	Token Token
	Force bool
}

// Check refuses a caller that would end a live claim without the right to. It
// returns the claim that the caller's token belongs to, if it gave one.
func (a Authority) Check(s *State) (own *Claim, err *dibs.Error) {
	if a.ByName {
		return nil, s.errGuarded()
	}
	holder := s.Holder()
	if !a.Token.IsZero() {
		if own = s.ClaimWith(a.Token); own == nil {
			return nil, s.errLost(holder)
		}
	}
	if holder == nil || a.Force || own != nil && (own == holder || holder.Aspect != dibs.WorkAspect) {
		return own, nil
	}
	return nil, s.errHeld(holder, "send that claim's token, or force to override its holder")
}

// Close completes or cancels an open task, and ends its claims.
type Close struct {
	Authority
	Status dibs.Status
	Text   string // the outcome, or the reason for cancelling
	Blanks dibs.Blanks
}

func (m *Close) apply(s *State) (*State, *dibs.Error) {
	own, err := m.Check(s)
	if err != nil {
		return nil, err
	}
	if !s.IsOpen() {
		return nil, s.errClosed()
	}
	next := s.revise(m.Now)
	next.Status, next.ResolvedAt, next.ResolvedBy, next.Claims = m.Status, next.UpdatedAt, m.Agent, nil
	ending := dibs.EndCompleted
	if m.Status == dibs.StatusCancelled {
		ending = dibs.EndCancelled
	}
	// To the dialects, a cancelled task has no outcome.
	if m.Status == dibs.StatusCompleted || !m.ByName {
		next.Outcome = m.Text
		next.Blanks |= m.Blanks & dibs.BlankOutcome
	}
	for i := range s.Claims {
		switch c := &s.Claims[i]; {
		case c == own || m.ByName && !c.Lapsed && c.Agent == m.Agent:
			next.forgiveLapse(c)
			next.recordEnd(c, m.Now, ending, "", "")
		case !c.Lapsed:
			next.recordEnd(c, m.Now, dibs.EndForced, m.Agent, "the task was "+string(m.Status))
		}
	}
	return next, nil
}

// Reopen opens a closed task with fresh attempts.
type Reopen struct {
	From
	FindingID string // for the note of its former outcome; empty for none
}

func (m *Reopen) apply(s *State) (*State, *dibs.Error) {
	if s.IsOpen() {
		return nil, s.refuse(dibs.ErrTaskNotResolved, "the task is open already")
	}
	next := s.revise(m.Now)
	next.Status, next.ResolvedAt, next.ResolvedBy, next.Outcome = dibs.StatusOpen, 0, "", ""
	next.Blanks &^= dibs.BlankOutcome
	next.Attempts = 0
	next.Park(nil)
	// A task that is full of findings can still be reopened.
	if m.FindingID != "" && len(s.Findings) < dibs.MaxFindings {
		summary := "[Reopened] It was " + string(s.Status) + "."
		if s.Outcome != "" {
			summary += " Its outcome was: " + s.Outcome
		}
		next.Findings = append(next.Findings, dibs.Finding{
			ID: m.FindingID, Agent: m.Agent, Summary: Clip(summary, dibs.MaxTextBytes), CreatedAt: m.Now,
		})
	}
	return next, nil
}
