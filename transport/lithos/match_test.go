package lithos_test

import (
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"
)

var (
	uuidForm  = regexp.MustCompile(`^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$`)
	stampForm = regexp.MustCompile(`^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{6}\+00:00$`)
	nameForm  = regexp.MustCompile(`^\$\w+$`)
	unordered = []string{"claims", "blockers", "edges", "unblocked", "reblocked", "agents"}
)

// bindings maps what stands for an id or a stamp in an expected answer to the
// live one. A recording has its own ids and stamps there, and a script has $names.
type bindings map[string]string

// substitute returns arguments with the live values in them. An id that is
// first seen here names no task, and stands for itself from now on.
func (b bindings) substitute(v any) any {
	switch v := v.(type) {
	case string:
		if live, bound := b[v]; bound {
			return live
		} else if uuidForm.MatchString(v) {
			b[v] = v
		}
	case []any:
		for i := range v {
			v[i] = b.substitute(v[i])
		}
	case object:
		for key := range v {
			v[key] = b.substitute(v[key])
		}
	}
	return v
}

// match compares the value under key. Objects may have keys that were not expected.
func (b bindings) match(key string, want, got any) error {
	fits := reflect.DeepEqual(want, got)
	switch want := want.(type) {
	case object:
		if got, ok := got.(object); ok && key != "metadata" {
			return b.matchObject(want, got)
		}
	case []any:
		if got, ok := got.([]any); ok && len(got) == len(want) {
			return b.matchList(key, want, got)
		}
	case string:
		if got, ok := got.(string); ok {
			fits = b.matchText(key, want, got)
		}
	}
	if !fits {
		return fmt.Errorf("%s is %s, not %s", key, encode(got), encode(want))
	}
	return nil
}

func (b bindings) matchObject(want, got object) error {
	if _, expected := want["claims"]; !expected && want["id"] != nil && got["claims"] != nil {
		return fmt.Errorf("the record %v has claims", got["id"])
	}
	for _, key := range slices.Sorted(maps.Keys(want)) {
		value, present := got[key]
		if present == (want[key] == "$absent") {
			return fmt.Errorf("the key %s is present: %v", key, present)
		} else if !present {
			continue
		}
		if err := b.match(key, want[key], value); err != nil {
			return err
		}
	}
	return nil
}

func (b bindings) matchList(key string, want, got []any) error {
	if !slices.Contains(unordered, key) {
		for i := range want {
			if err := b.match(key, want[i], got[i]); err != nil {
				return err
			}
		}
		return nil
	}
	lastSeen := func(agent any) string { return agent.(object)["last_seen_at"].(string) }
	if key == "agents" && !slices.IsSortedFunc(got, func(x, y any) int { return strings.Compare(lastSeen(y), lastSeen(x)) }) {
		return fmt.Errorf("the agents are not the latest first: %s", encode(got))
	}
	left := slices.Clone(got)
	for _, item := range want {
		i := slices.IndexFunc(left, func(candidate any) bool { return maps.Clone(b).match(key, item, candidate) == nil })
		if i < 0 {
			return fmt.Errorf("%s lacks %s: %s", key, encode(item), encode(got))
		}
		_ = b.match(key, item, left[i]) // to keep its bindings
		left = slices.Delete(left, i, i+1)
	}
	return nil
}

func (b bindings) matchText(key, want, got string) bool {
	if prefix, wild := strings.CutSuffix(want, "*"); wild {
		return got != "" && strings.HasPrefix(got, prefix)
	}
	if key == "last_seen_at" && stampForm.MatchString(want) {
		return stampForm.MatchString(got)
	}
	if live, bound := b[want]; bound {
		return got == live
	}
	isNew := !slices.Contains(slices.Collect(maps.Values(b)), got)
	switch {
	case stampForm.MatchString(want):
		b[want] = got
		return stampForm.MatchString(got)
	case uuidForm.MatchString(want):
		b[want] = got
		return isNew && uuidForm.MatchString(got)
	case nameForm.MatchString(want):
		b[want] = got
		return isNew && (uuidForm.MatchString(got) || stampForm.MatchString(got))
	}
	return got == want
}
