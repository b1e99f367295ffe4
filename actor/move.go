package actor

import (
	"cmp"
	"time"

	"github.com/dibs/dibs"
)

// Move edits a task and takes it to another stage by name. It is made of the
// other messages, and is refused whole if one of them is.
type Move struct {
	From
	dibs.Move

	// Silence is how long the claim of a task that it starts outlasts its
	// holder's latest sign of life. Zero is for good.
	Silence time.Duration

	// NoteID and ReopenID are for the findings that it may leave.
	NoteID, ReopenID string
}

// Overridden returns another agent's claim that the move would end, or nil.
func (m *Move) Overridden(s *State) *Claim {
	if work := s.Worker(); m.To != "" && work != nil && (work.Agent != m.Agent || !work.ByName()) {
		return work
	}
	return nil
}

func (m *Move) apply(s *State) (*State, *dibs.Error) {
	if other := m.Overridden(s); other != nil && (!other.ByName() || !m.Force) {
		err := s.errHeld(other, "force overrides it")
		if !other.ByName() {
			err = s.errHeld(other, onlyByToken)
		}
		err.CurrentUpdatedAt = s.UpdatedAt
		return nil, err
	}
	next := s
	for _, step := range m.steps(s) {
		var err *dibs.Error
		if next, err = step.apply(next); err != nil {
			return nil, err
		}
	}
	// The record is this move's own, since one of the steps is an edit. It takes one stamp for them all.
	next.UpdatedAt = max(m.Now, s.UpdatedAt+1)
	if m.To == dibs.StageCompleted {
		next.ResolvedBy = m.Agent
		if s.IsOpen() {
			next.ResolvedAt = next.UpdatedAt
		}
	}
	m.replaceFields(next.Record)
	return next, nil
}

func (m *Move) steps(s *State) (steps []Message) {
	if !s.IsOpen() && m.To != "" && m.To != dibs.StageCompleted {
		reopen := &Reopen{From: m.From}
		if s.Outcome != "" {
			reopen.FindingID = m.ReopenID
		}
		steps = append(steps, reopen)
	}
	steps = append(steps, m.edit(s))
	switch {
	case m.To == dibs.StageInProgress:
		steps = append(steps, &Grant{
			From: m.From, Aspect: dibs.WorkAspect, Takeover: true,
			TTL: m.Silence, Attended: m.Silence != 0, Endless: m.Silence == 0,
		})
	case m.To == dibs.StageCompleted && s.IsOpen():
		steps = append(steps, &Close{Authority: Authority{From: m.From}, Status: dibs.StatusCompleted})
	case m.To != "" && s.Worker() != nil:
		steps = append(steps, &Release{From: m.From, Proof: Proof{Aspect: dibs.WorkAspect}, Force: m.Overridden(s) != nil, Reason: m.Note})
	}
	if summary := m.summary(s); summary != "" {
		steps = append(steps, &Note{Finding: dibs.Finding{ID: m.NoteID, Agent: m.Agent, Summary: summary, CreatedAt: m.Now}})
	}
	return steps
}

func (m *Move) edit(s *State) *Edit {
	edit := &Edit{From: m.From, UpdateRequest: &dibs.UpdateRequest{Reason: m.Note}}
	if m.To != "" {
		edit.Parked = new(m.To == dibs.StageParked)
	}
	if m.To == dibs.StageParked {
		// It stays the task of whoever had it.
		edit.Agent = cmp.Or(s.Owner(), m.Agent)
	}
	if m.Title != nil {
		edit.Title, edit.Blanks = *m.Title, dibs.BlankTitle
	}
	if m.Description != nil {
		edit.Description, edit.Blanks = *m.Description, edit.Blanks|dibs.BlankDescription
	}
	return edit
}

func (m *Move) summary(s *State) string {
	other := m.Overridden(s)
	if other == nil {
		return m.Note
	}
	summary := "forced by " + m.Agent + ": was in progress under " + other.Agent
	if m.Note != "" {
		summary += ". " + m.Note
	}
	return Clip(summary, dibs.MaxTextBytes)
}

func (m *Move) replaceFields(r *Record) {
	if m.ActiveForm != nil {
		r.setActiveForm(*m.ActiveForm)
	}
	if m.Metadata != nil {
		r.Metadata, r.Blanks = *m.Metadata, r.Blanks&^dibs.BlankMetadata
	}
}
