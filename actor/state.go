package actor

import (
	"slices"
	"time"

	"github.com/dibs/dibs"
)

// Record is the part of a task that claims leave alone. The tags are the names
// in a snapshot, and are never reused.
type Record struct {
	ID          string         `msgpack:"id"`
	Key         string         `msgpack:"k"`
	Title       string         `msgpack:"t"`
	Description string         `msgpack:"d"`
	Status      dibs.Status    `msgpack:"s"`
	Type        dibs.TaskType  `msgpack:"y"`
	Tags        []string       `msgpack:"g"`
	Paths       []string       `msgpack:"p"`
	Metadata    dibs.JSON      `msgpack:"m"`
	CreatedBy   string         `msgpack:"cb"`
	CreatedAt   dibs.Time      `msgpack:"ca"`
	UpdatedAt   dibs.Time      `msgpack:"ua"`
	ResolvedAt  dibs.Time      `msgpack:"ra"`
	ResolvedBy  string         `msgpack:"rb"`
	Outcome     string         `msgpack:"o"`
	Due         dibs.Time      `msgpack:"du"` // of a timer gate
	Rare        *Rare          `msgpack:"x"`
	Findings    []dibs.Finding `msgpack:"f"` // only ever appended to, so versions share one array
	Priority    int32          `msgpack:"pr"`
	MaxAttempts int32          `msgpack:"ma"`
	Blanks      dibs.Blanks    `msgpack:"b"`
}

// State is one published version of a task. Nothing changes it.
type State struct {
	*Record  `msgpack:"r,noinline"`
	Claims   []Claim       `msgpack:"c"`
	History  []dibs.Tenure `msgpack:"h"` // shared between versions like Findings
	Attempts int           `msgpack:"a"`
}

// Claim is a lease on one aspect. Once lapsed it holds nothing back, but its
// holder can still use it until something voids it.
type Claim struct {
	Aspect    string        `msgpack:"s"`
	Agent     string        `msgpack:"a"`
	Token     Token         `msgpack:"t"` // zero: held by name
	Fence     dibs.Fence    `msgpack:"f"`
	ExpiresAt dibs.Time     `msgpack:"e"`
	TTL       time.Duration `msgpack:"l"`
	Lapsed    bool          `msgpack:"x"`
	Attended  bool          `msgpack:"n"` // each sign of life from its holder restarts it
}

// ByName reports whether the claim has no token.
func (c *Claim) ByName() bool { return c.Token.IsZero() }

// countsAttempt reports whether failing the claim counts against its task.
func (c *Claim) countsAttempt() bool { return c.Aspect == dibs.WorkAspect && !c.ByName() }

// IsOpen reports whether the task is neither completed nor cancelled.
func (r *Record) IsOpen() bool { return r.Status == dibs.StatusOpen }

// TextBytes is the size of the fields that can be large.
func (r *Record) TextBytes() int {
	return len(r.Title) + len(r.Description) + len(r.Metadata) + len(r.Outcome)
}

// ClaimOn returns the live or lapsed claim on aspect, or nil.
func (s *State) ClaimOn(aspect string) *Claim {
	return s.findClaim(func(c *Claim) bool { return c.Aspect == aspect })
}

// ClaimWith returns the live or lapsed claim that token belongs to, or nil.
func (s *State) ClaimWith(token Token) *Claim {
	return s.findClaim(func(c *Claim) bool { return !c.ByName() && c.Token.equal(token) })
}

// Holder returns the live work claim, or else any live claim, or nil.
func (s *State) Holder() *Claim {
	if work := s.Worker(); work != nil {
		return work
	}
	return s.findClaim(func(c *Claim) bool { return !c.Lapsed })
}

func (s *State) findClaim(fits func(*Claim) bool) *Claim {
	for i := range s.Claims {
		if fits(&s.Claims[i]) {
			return &s.Claims[i]
		}
	}
	return nil
}

// NextExpiry returns when the first live claim ends, or zero.
func (s *State) NextExpiry() (first dibs.Time) {
	for i := range s.Claims {
		if c := &s.Claims[i]; !c.Lapsed && c.ExpiresAt != dibs.Never && (first == 0 || c.ExpiresAt < first) {
			first = c.ExpiresAt
		}
	}
	return first
}

// OutOfAttempts reports whether failed claims have parked the task.
func (s *State) OutOfAttempts() bool { return s.Attempts >= int(s.MaxAttempts) }

// draft returns a copy whose claims and attempts may be changed.
func (s *State) draft() *State {
	next := *s
	return &next
}

// revise returns a draft with a record of its own, stamped later than the last.
func (s *State) revise(now dibs.Time) *State {
	next, record := s.draft(), *s.Record
	// An imported stamp may lie ahead of board time.
	record.UpdatedAt = max(now, record.UpdatedAt+1)
	next.Record = &record
	return next
}

// putClaim adds c to a draft, in place of any claim on the same aspect.
func (s *State) putClaim(c Claim) {
	claims := make([]Claim, 0, len(s.Claims)+1)
	for _, other := range s.Claims {
		if other.Aspect != c.Aspect {
			claims = append(claims, other)
		}
	}
	s.Claims = append(claims, c)
}

func (s *State) dropClaim(aspect string) {
	if len(s.Claims) == 1 {
		s.Claims = nil
		return
	}
	s.Claims = slices.DeleteFunc(slices.Clone(s.Claims), func(c Claim) bool { return c.Aspect == aspect })
}

// maxReasonBytes keeps a task's history small.
const maxReasonBytes = 2 << 10

// recordEnd adds the end of c to a draft's history. Appending in place is safe
// because earlier versions never look past their own length.
func (s *State) recordEnd(c *Claim, at dibs.Time, ending dibs.Ending, by, reason string) {
	if len(s.History) >= dibs.MaxHistoryKept {
		s.History = s.History[1:]
	}
	s.History = append(s.History, dibs.Tenure{
		Agent: c.Agent, Aspect: c.Aspect, Fence: c.Fence, ClaimedAt: dibs.Time(c.Fence),
		EndedAt: at, Ending: ending, EndedBy: by, Reason: Clip(reason, maxReasonBytes),
	})
}

// forgiveLapse takes back the attempt that c's expiry counted, now that its
// holder has turned out to be alive.
func (s *State) forgiveLapse(c *Claim) {
	if c.Lapsed && c.countsAttempt() && s.Attempts > 0 {
		s.Attempts--
	}
}
