package cli

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dibs/dibs"
)

const shortIDLength = 8

// shortID is a prefix of id, which every command takes in its place.
func shortID(id string) string { return id[:min(len(id), shortIDLength)] }

// shortIDs cuts all of ids to one length, at which they still differ.
func shortIDs(ids []string) []string {
	length, sorted := shortIDLength, slices.Sorted(slices.Values(ids))
	for i := 1; i < len(sorted); i++ {
		for length < len(sorted[i]) && strings.HasPrefix(sorted[i-1], sorted[i][:length]) {
			length++
		}
	}
	short := make([]string, len(ids))
	for i, id := range ids {
		short[i] = id[:min(len(id), length)]
	}
	return short
}

// label names a task within a sentence.
func label(task dibs.Task) string {
	const titleColumns = 60
	return fmt.Sprintf("%s (%s)", shortID(task.ID), clip(oneLine(task.Title), titleColumns))
}

// span spells d in its two largest units, leaving out a second one that is zero.
func span(d time.Duration) string {
	d = max(d, 0).Round(time.Second)
	units := []time.Duration{24 * time.Hour, time.Hour, time.Minute, time.Second}
	for i, unit := range units[:len(units)-1] {
		if d < unit {
			continue
		}
		text := fmt.Sprintf("%d%c", d/unit, "dhms"[i])
		if rest := d % unit / units[i+1]; rest > 0 {
			text += fmt.Sprintf("%d%c", rest, "dhms"[i+1])
		}
		return text
	}
	return d.String()
}

// moment spells t in the local time zone.
func moment(t dibs.Time) string { return t.Std().Local().Format(time.DateTime) }

// timeLeft is how long a lease has to run, by the local clock.
func timeLeft(expiresAt dibs.Time) string {
	switch expiresAt {
	case 0:
		return ""
	case dibs.Never:
		return "no limit"
	}
	return span(time.Until(expiresAt.Std()))
}

func expiry(expiresAt dibs.Time) string {
	if expiresAt == dibs.Never {
		return "with no expiry"
	}
	return fmt.Sprintf("until %s (%s)", moment(expiresAt), timeLeft(expiresAt))
}

// sheet is a list of named values, of which the empty ones are left out.
type sheet struct{ strings.Builder }

const sheetIndent = "             "

// add appends a line of users' text for each value, with the name on the first.
func (s *sheet) add(name string, values ...string) {
	for _, value := range values {
		if value != "" {
			fmt.Fprintf(s, "%-*s%s\n", len(sheetIndent), name, manyLines(value, sheetIndent))
			name = ""
		}
	}
}
