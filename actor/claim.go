package actor

import (
	"time"

	"github.com/dibs/dibs"
)

// Grant asks for a claim. Its fence is the message's time.
type Grant struct {
	From
	Aspect   string
	Token    Token // zero under ByName
	TTL      time.Duration
	Takeover bool
	Attended bool // see Claim
	Endless  bool // in place of a TTL

	// Obstacle is what stands in the way outside this task, such as a blocker.
	// The task's own refusals come first.
	Obstacle *dibs.Error
}

func (m *Grant) apply(s *State) (*State, *dibs.Error) {
	if !s.IsOpen() {
		return nil, s.errClosed()
	}
	old := s.ClaimOn(m.Aspect)
	live := old != nil && !old.Lapsed
	again := live && m.ByName && old.ByName() && old.Agent == m.Agent
	mayOverride := live && m.Takeover && (!m.ByName || old.ByName())
	if live && !again && !mayOverride {
		return nil, s.errHeld(old, "wait for it or take another task")
	}
	if m.Obstacle != nil {
		return nil, m.Obstacle
	}
	next := s.draft()
	claim := Claim{Aspect: m.Aspect, Agent: m.Agent, Token: m.Token, Fence: dibs.Fence(m.Now), ExpiresAt: m.Now.Add(m.TTL), TTL: m.TTL, Attended: m.Attended}
	if m.Endless {
		claim.ExpiresAt = dibs.Never
	}
	switch {
	case again:
		claim.Fence = old.Fence
	case live:
		next.recordEnd(old, m.Now, dibs.EndTakenOver, m.Agent, "")
	case old == nil && len(s.Claims) >= dibs.MaxAspects:
		lapsed := s.findClaim(func(c *Claim) bool { return c.Lapsed })
		if lapsed == nil {
			return nil, dibs.Errorf(dibs.ErrTooLarge, "the task has %d live claims, which is the limit", dibs.MaxAspects)
		}
		next.dropClaim(lapsed.Aspect)
	}
	next.putClaim(claim)
	return next, nil
}

// Proof is how a caller shows which claim is its own: by token, or under
// ByName by its name and the aspect.
type Proof struct {
	Token  Token
	Aspect string
}

// Own returns the caller's claim, live or lapsed, or nil.
func (s *State) Own(from From, proof Proof) *Claim {
	if !from.ByName {
		return s.ClaimWith(proof.Token)
	}
	if c := s.ClaimOn(proof.Aspect); c != nil && c.ByName() && c.Agent == from.Agent {
		return c
	}
	return nil
}

// Renew restarts the caller's lease. With a token it revives a lapsed one.
type Renew struct {
	From
	Proof
	TTL    time.Duration // zero: as before
	MaxTTL time.Duration

	// Obstacle keeps a lapsed work claim from holding its paths again.
	Obstacle *dibs.Error
}

func (m *Renew) apply(s *State) (*State, *dibs.Error) {
	own := s.Own(m.From, m.Proof)
	if own == nil || own.Lapsed && m.ByName {
		return nil, s.errLost(s.Holder())
	}
	if own.Lapsed && own.Aspect == dibs.WorkAspect && m.Obstacle != nil {
		return nil, m.Obstacle
	}
	next, claim := s.draft(), *own
	next.forgiveLapse(own)
	if claim.TTL = min(claim.TTL, m.MaxTTL); m.TTL != 0 {
		claim.TTL = m.TTL
	}
	claim.ExpiresAt, claim.Lapsed = m.Now.Add(claim.TTL), false
	next.putClaim(claim)
	return next, nil
}

// Release ends the caller's claim or, with Force and no token, whoever's is on the aspect.
type Release struct {
	From
	Proof
	Force  bool
	Failed bool
	Reason string
}

// Target returns the claim that the message would end, or nil.
func (m *Release) Target(s *State) *Claim {
	if !m.overrides() {
		return s.Own(m.From, m.Proof)
	}
	if c := s.ClaimOn(m.Aspect); c != nil && (!m.ByName || c.ByName()) {
		return c
	}
	return nil
}

func (m *Release) overrides() bool { return m.Force && m.Token.IsZero() }

func (m *Release) apply(s *State) (*State, *dibs.Error) {
	claim := m.Target(s)
	if claim == nil {
		return nil, s.errLost(s.Holder())
	}
	next := s.draft()
	next.dropClaim(claim.Aspect)
	if claim.Lapsed {
		return next, nil // its expiry is in the history and the attempts already
	}
	ending, by := dibs.EndReleased, ""
	if m.Failed {
		ending = dibs.EndFailed
		if claim.countsAttempt() {
			next.Attempts++
		}
	}
	if m.overrides() {
		ending, by = dibs.EndForced, m.Agent
	}
	next.recordEnd(claim, m.Now, ending, by, m.Reason)
	return next, nil
}

// Expire lapses every live claim whose time is up.
type Expire struct{ Now dibs.Time }

func (m *Expire) apply(s *State) (*State, *dibs.Error) {
	next := s.draft()
	next.Claims = append([]Claim(nil), s.Claims...)
	for i := range next.Claims {
		if c := &next.Claims[i]; !c.Lapsed && c.ExpiresAt <= m.Now {
			c.Lapsed = true
			next.recordEnd(c, c.ExpiresAt, dibs.EndExpired, "", "")
			if c.countsAttempt() {
				next.Attempts++
			}
		}
	}
	return next, nil
}

// Void drops the claim on an aspect and leaves no trace: the claim had lapsed
// already, or its holder never learnt of it, or its cluster is gone.
type Void struct{ Aspect string }

func (m *Void) apply(s *State) (*State, *dibs.Error) {
	if s.ClaimOn(m.Aspect) == nil {
		return s, nil
	}
	next := s.draft()
	next.dropClaim(m.Aspect)
	return next, nil
}
