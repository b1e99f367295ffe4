package actor

import (
	"strconv"

	"github.com/dibs/dibs"
)

// AsHolder describes c to a caller that it stands in the way of.
func (s *State) AsHolder(c *Claim) *dibs.Holder {
	return &dibs.Holder{Agent: c.Agent, TaskID: s.ID, Aspect: c.Aspect, Fence: c.Fence, ExpiresAt: c.ExpiresAt}
}

func (s *State) refuse(code dibs.Code, message string) *dibs.Error {
	return &dibs.Error{Code: code, TaskID: s.ID, Message: message}
}

// describe is not built with fmt, because losing a contended claim is a hot path.
func (c *Claim) describe() string {
	return strconv.Quote(c.Agent) + " holds the " + strconv.Quote(c.Aspect) + " claim until " + c.ExpiresAt.String()
}

func (s *State) errHeld(c *Claim, advice string) *dibs.Error {
	err := s.refuse(dibs.ErrClaimHeld, c.describe()+"; "+advice)
	err.Holder = s.AsHolder(c)
	return err
}

const onlyByToken = "only its token or a native call with force ends it"

// errGuarded is nil unless a claim that has a token is live.
func (s *State) errGuarded() *dibs.Error {
	if guarded := s.findClaim(func(c *Claim) bool { return !c.Lapsed && !c.ByName() }); guarded != nil {
		return s.errHeld(guarded, onlyByToken)
	}
	return nil
}

func (s *State) errClosed() *dibs.Error {
	return s.refuse(dibs.ErrTaskClosed, "the task is "+string(s.Status)+"; reopen it first if there is more to do")
}

// errLost names holder, who may be nil, to a caller that holds nothing.
func (s *State) errLost(holder *Claim) *dibs.Error {
	const lost = "you do not hold this claim, so stop work on the task; "
	switch {
	case holder != nil && !holder.Lapsed:
		err := s.refuse(dibs.ErrClaimLost, lost+holder.describe())
		err.Holder = s.AsHolder(holder)
		return err
	case !s.IsOpen():
		return s.refuse(dibs.ErrClaimLost, lost+"it is "+string(s.Status))
	default:
		return s.refuse(dibs.ErrClaimLost, lost+"nobody holds it now, and it can be claimed afresh")
	}
}
