package remote

import "time"

const (
	firstSilence  = 800 * time.Millisecond
	lastSilence   = 8 * firstSilence
	silenceMemory = time.Minute
)

// silence is how long a node may take to answer a ping. If one that was left
// as frozen answers a new connection at once, it was only slow, and the limit
// doubles for a while. Otherwise a client could go on repeating the very call
// that keeps the node busy.
type silence struct {
	raised   time.Duration
	raisedAt time.Time
	suspect  endpoint
	leftAt   time.Time
}

func (s *silence) limit(now time.Time) time.Duration {
	if s.raised == 0 || now.Sub(s.raisedAt) > silenceMemory {
		return firstSilence
	}
	return s.raised
}

// left notes that the node at e ran past the limit.
func (s *silence) left(e endpoint, now time.Time) { s.suspect, s.leftAt = e, now }

// reached notes that the node at e answered a new connection.
func (s *silence) reached(e endpoint, now time.Time) {
	if e == s.suspect && now.Sub(s.leftAt) < s.limit(now) {
		*s = silence{raised: min(2*s.limit(now), lastSilence), raisedAt: now}
	}
}
