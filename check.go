package dibs

import (
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"
)

// checker validates a request's fields and keeps the first fault.
type checker struct {
	scope   *Scope
	anchors bool // paths are read as regions
	err     *Error
}

func (c *checker) fail(err *Error) {
	if c.err == nil {
		c.err = err
	}
}

func (c *checker) invalidIf(bad bool, field, problem string) {
	if bad {
		c.fail(Invalid(field, "%s", problem))
	}
}

func (c *checker) atMost(field string, size, limit int, unit string) {
	if size > limit {
		c.fail(&Error{Code: ErrTooLarge, Field: field,
			Message: fmt.Sprintf("%s has %d %s; the limit is %d", field, size, unit, limit)})
	}
}

func (c *checker) text(field, value string, limit int) {
	c.atMost(field, len(value), limit, "bytes")
	c.invalidIf(!utf8.ValidString(value), field, "is not valid UTF-8")
}

func (c *checker) name(field, value string) { c.text(field, value, MaxNameBytes) }

func (c *checker) required(field, value string, limit int) {
	c.invalidIf(c.scope.Rules&Verbatim == 0 && IsBlank(value), field, "is required")
	c.text(field, value, limit)
}

func (c *checker) taskID(field, value string) { c.required(field, value, MaxTitleBytes) }

func (c *checker) taskIDs(field string, values []string) {
	c.atMost(field, len(values), MaxDependencies, "items")
	for _, value := range values {
		c.taskID(field, value)
	}
}

// holder requires the agent of a call whose effect others will see under its name.
func (c *checker) holder() {
	c.invalidIf(c.scope.Rules&Verbatim == 0 && IsBlank(c.scope.Agent), "agent", "is required: say who is asking")
}

func (c *checker) token(value string, required bool) {
	c.invalidIf(required && value == "", "token", "is required: send the one that came with the grant")
	c.name("token", value)
}

func (c *checker) tags(field string, values []string) {
	c.atMost(field, len(values), MaxTags, "items")
	for _, value := range values {
		c.invalidIf(c.scope.Rules&Verbatim == 0 && IsBlank(value), field, "has a blank item")
		c.name(field, value)
	}
}

func (c *checker) paths(field string, values []string) {
	if _, err := ReadRegions(values, c.anchors); err != nil {
		err.Field = field
		c.fail(err)
	}
}

func (c *checker) object(field string, value JSON) {
	c.atMost(field, len(value), MaxMetadataBytes, "bytes")
	if value != "" && c.err == nil {
		if err := value.CheckObject(); err != nil {
			c.fail(Invalid(field, "%v", err))
		}
	}
}

func (c *checker) between(field string, value, low, high int) {
	if value < low || value > high {
		c.fail(Invalid(field, "is %d; it must be from %d to %d", value, low, high))
	}
}

// ttl leaves the upper limit, which is a setting of the leader, to the FSM.
func (c *checker) ttl(secs int) { c.between("ttl_secs", secs, 0, 1<<31-1) }

func (c *checker) wait(secs int) { c.between("wait_secs", secs, 0, int(MaxWait/time.Second)) }

// oneOf accepts the empty value too.
func oneOf[T ~string](c *checker, field string, value T, allowed ...T) {
	if value != "" && !slices.Contains(allowed, value) {
		c.fail(Invalid(field, "is %.40q; it must be one of %q", value, allowed))
	}
}

// IsBlank reports whether text is empty or only white space.
func IsBlank(text string) bool { return strings.TrimSpace(text) == "" }
