package actor

import (
	"fmt"

	"github.com/dibs/dibs"
)

// HasCard reports whether callers that move tasks by stage see this one.
func (r *Record) HasCard() bool { return r.Type == dibs.TypeTask && r.Status != dibs.StatusCancelled }

// Worker returns the live work claim, or nil.
func (s *State) Worker() *Claim {
	if work := s.ClaimOn(dibs.WorkAspect); work != nil && !work.Lapsed {
		return work
	}
	return nil
}

// Stage returns the stage of a task that has a card.
func (s *State) Stage() dibs.Stage {
	switch {
	case !s.IsOpen():
		return dibs.StageCompleted
	case s.Worker() != nil:
		return dibs.StageInProgress
	case s.IsParked() || s.OutOfAttempts():
		return dibs.StageParked
	default:
		return dibs.StagePending
	}
}

// Owner returns who works on the task, or left it parked or completed.
func (s *State) Owner() string {
	switch stage := s.Stage(); {
	case stage == dibs.StageCompleted:
		return s.ResolvedBy
	case stage == dibs.StageInProgress:
		return s.Worker().Agent
	case s.IsParked():
		return s.Rare.Parked.Agent
	case stage == dibs.StageParked && len(s.History) > 0:
		return s.History[len(s.History)-1].Agent
	default:
		return ""
	}
}

// CardMetadata tells metadata that is unset, "", from that which is empty on purpose.
func (r *Record) CardMetadata() dibs.JSON {
	switch {
	case len(r.Metadata) > len("{}"):
		return r.Metadata
	case r.Blanks&dibs.BlankMetadata != 0:
		return "{}"
	default:
		return ""
	}
}

// Card returns the task's card, without its edges and findings.
func (s *State) Card() dibs.Card {
	card := dibs.Card{
		ID: s.ID, Title: s.Title, Description: s.Description, ActiveForm: s.Extra().ActiveForm,
		Stage: s.Stage(), Owner: s.Owner(), Priority: int(s.Priority), Paths: dibs.SpellRegions(s.Regions()),
		Metadata: s.CardMetadata(), CreatedBy: s.CreatedBy, CreatedAt: s.CreatedAt, UpdatedAt: s.UpdatedAt,
	}
	if card.Stage == dibs.StageParked {
		if card.Reason = fmt.Sprintf("%d attempts failed", s.Attempts); s.IsParked() {
			card.Reason = s.Rare.Parked.Reason
		}
	}
	return card
}
