package consensus

import "time"

// maxBenefitOfDoubt bounds how far a slow answer lets our own clock stand in for a member's.
const maxBenefitOfDoubt = 500 * time.Millisecond

// clockReading bounds what a member's wall clock showed at one moment of our
// monotonic clock. The zero value is no reading.
//
// The bounds matter to leases. A leader that takes a member's clock for slower
// than it is starts its term behind, and when a better reading lets it catch
// up, the leases that it has granted meanwhile lose that much.
type clockReading struct {
	at        time.Time
	low, high int64 // microseconds since 1970
}

// readClock describes a clock that showed wall at some moment between sent and received.
func readClock(wall int64, sent, received time.Time) clockReading {
	return clockReading{at: received, low: wall, high: wall + received.Sub(sent).Microseconds()}
}

func (c clockReading) carriedTo(at time.Time) clockReading {
	passed := at.Sub(c.at).Microseconds()
	return clockReading{at: at, low: c.low + passed, high: c.high + passed}
}

// narrowedBy keeps what an earlier reading knew, unless the clock has moved since.
func (c clockReading) narrowedBy(earlier clockReading) clockReading {
	if c.at.Sub(earlier.at) >= maxSampleAge {
		return c
	}
	earlier = earlier.carriedTo(c.at)
	if low, high := max(c.low, earlier.low), min(c.high, earlier.high); low <= high {
		c.low, c.high = low, high
	}
	return c
}

// estimate returns our own clock if the member's may well show the same, and
// otherwise a time that the member's has surely reached.
func (c clockReading) estimate(own int64) int64 {
	if c.low <= own && own <= min(c.high, c.low+maxBenefitOfDoubt.Microseconds()) {
		return own
	}
	return c.low
}
