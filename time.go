package dibs

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

// Time is a moment of board time, in microseconds since 1970. Zero means
// "none" and is null in JSON.
type Time int64

// Never is the expiry of a claim that has none: the last second of the year 9999.
const Never Time = 253402300799_000_000

// TimeOf converts t, dropping what is finer than a microsecond.
func TimeOf(t time.Time) Time { return Time(t.UnixMicro()) }

// Std returns t as a time.Time in UTC.
func (t Time) Std() time.Time { return time.UnixMicro(int64(t)).UTC() }

// Add returns t moved by d.
func (t Time) Add(d time.Duration) Time { return t + Time(d.Microseconds()) }

// String spells t as 2027-01-02T15:04:05.000001+00:00.
func (t Time) String() string { return string(t.appendTo(make([]byte, 0, 32))) }

func (t Time) appendTo(b []byte) []byte {
	// The standard library has a fast path for RFC 3339 only.
	std := t.Std()
	b = std.AppendFormat(b, time.RFC3339)
	dot := len(b) - len("Z")
	b = strconv.AppendInt(b[:dot], int64(1e6+std.Nanosecond()/1e3), 10)
	b[dot] = '.' // replaces the 1 that kept the leading zeros
	return append(b, "+00:00"...)
}

// MarshalJSON implements json.Marshaler.
func (t Time) MarshalJSON() ([]byte, error) { return t.AppendJSON(make([]byte, 0, 34)), nil }

// AppendJSON appends what MarshalJSON returns to b.
func (t Time) AppendJSON(b []byte) []byte {
	if t == 0 {
		return append(b, "null"...)
	}
	return append(t.appendTo(append(b, '"')), '"')
}

// UnmarshalJSON accepts what [ParseTime] does, and null.
func (t *Time) UnmarshalJSON(data []byte) (err error) {
	if string(data) == "null" {
		*t = 0
		return nil
	}
	text, err := strconv.Unquote(string(data))
	if err != nil {
		return fmt.Errorf("%.40s is not a time; send text such as \"2027-01-02T15:04:05Z\"", data)
	}
	*t, err = ParseTime(text)
	return err
}

var timeLayouts = []string{
	time.RFC3339, "2006-01-02T15:04:05", "2006-01-02T15:04:05Z0700", "2006-01-02T15:04:05Z07",
	"2006-01-02T15:04Z07:00", "2006-01-02T15:04", time.DateOnly, "20060102T150405Z0700", "20060102T150405", "20060102",
}

// ParseTime reads an ISO 8601 time: with Z, an offset or no zone (UTC), with T
// or a space, with or without a fraction, or a bare date. Empty text gives zero.
func ParseTime(text string) (Time, error) {
	clean := strings.ToUpper(strings.Replace(strings.TrimSpace(text), " ", "T", 1))
	if clean == "" {
		return 0, nil
	}
	for _, layout := range timeLayouts {
		if t, err := time.Parse(layout, clean); err == nil && t.UTC().Year() <= 9999 && t.UTC().Year() >= 0 {
			return TimeOf(t), nil
		}
	}
	return 0, fmt.Errorf("%.40q is not a time; write it as 2027-01-02T15:04:05Z or 2027-01-02", text)
}
