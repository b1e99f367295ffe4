package consensus

import (
	"testing"
	"time"
)

func TestClockReadings(t *testing.T) {
	start := time.Now()
	at := func(ms int) time.Time { return start.Add(time.Duration(ms) * time.Millisecond) }
	// reading is of a clock that showed wall, between sent and received. All are in milliseconds.
	reading := func(wall, sent, received int) clockReading {
		return readClock(int64(wall)*1000, at(sent), at(received))
	}
	quick := reading(1, 0, 2)
	for name, c := range map[string]struct {
		reading   clockReading
		own, want int64 // at 3000
	}{
		"a slow answer does not make an equal clock lag":  {reading(1001, 1000, 1300), 3000, 3000},
		"a very slow answer earns no trust":               {reading(1001, 1000, 2900), 3000, 1101},
		"our clock is ahead":                              {quick, 3100, 2999},
		"our clock is behind":                             {quick, 2000, 2999},
		"a quick reading outlasts a slow one":             {reading(1001, 1000, 1300).narrowedBy(quick), 3100, 2999},
		"a clock that jumped back is believed at once":    {reading(501, 1000, 1002).narrowedBy(quick), 3000, 2499},
		"a first reading has nothing to be narrowed with": {quick.narrowedBy(clockReading{}), 9000, 2999},
	} {
		if got := c.reading.carriedTo(at(3000)).estimate(c.own*1000) / 1000; got != c.want {
			t.Errorf("%s: got %d, want %d", name, got, c.want)
		}
	}
}
