package node

import (
	"time"

	"github.com/dibs/dibs"
)

// clock carries a reading of board time forward on the monotonic clock.
type clock struct {
	reading dibs.Time
	taken   time.Time
}

func clockAt(reading dibs.Time) clock { return clock{reading: reading, taken: time.Now()} }

func (c *clock) now() dibs.Time { return c.reading.Add(time.Since(c.taken)) }

// raise never sets the clock back.
func (c *clock) raise(to dibs.Time) {
	if to > c.now() {
		*c = clockAt(to)
	}
}
