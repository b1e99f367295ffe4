package dibs

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// JSON is the text of a JSON object, kept exactly: large integers keep every
// digit and keys keep their order. Empty means {}.
type JSON string

// JSONOf encodes v, usually a struct or a map.
func JSONOf(v any) (JSON, error) {
	text, err := json.Marshal(v, json.Deterministic(true))
	return JSON(text), err
}

// Decode stores the object in v, as json.Unmarshal does.
func (j JSON) Decode(v any) error {
	text, _ := j.MarshalJSON()
	return json.Unmarshal(text, v, json.MatchCaseInsensitiveNames(true))
}

// MarshalJSON implements json.Marshaler.
func (j JSON) MarshalJSON() ([]byte, error) {
	if j == "" {
		return []byte("{}"), nil
	}
	return []byte(j), nil
}

// UnmarshalJSON keeps the text without its white space. Null gives "".
func (j *JSON) UnmarshalJSON(data []byte) error {
	if string(data) == "null" {
		*j = ""
		return nil
	}
	value := jsontext.Value(bytes.Clone(data))
	if err := value.Compact(); err != nil {
		return err
	}
	*j = JSON(value)
	return nil
}

// Members yields each top-level key with the JSON text of its value, in order.
func (j JSON) Members() iter.Seq2[string, string] {
	return func(yield func(key, value string) bool) {
		if len(j) <= len("{}") {
			return
		}
		dec := jsontext.NewDecoder(bytes.NewBuffer([]byte(j)), jsontext.AllowDuplicateNames(true))
		if open, err := dec.ReadToken(); err != nil || open.Kind() != '{' {
			return
		}
		for dec.PeekKind() == '"' {
			name, err := dec.ReadToken()
			if err != nil {
				return
			}
			key := name.String()
			value, err := dec.ReadValue()
			if err != nil {
				return
			}
			end := int(dec.InputOffset())
			if !yield(key, string(j[end-len(value):end])) {
				return
			}
		}
	}
}

// Get returns the JSON text of a top-level key's value, or "" if it is absent.
func (j JSON) Get(key string) string {
	for k, value := range j.Members() {
		if k == key {
			return value
		}
	}
	return ""
}

// GetString returns a top-level key's value if that is a string.
func (j JSON) GetString(key string) (text string, ok bool) {
	value := j.Get(key)
	return text, strings.HasPrefix(value, `"`) && json.Unmarshal([]byte(value), &text) == nil
}

// Merge applies patch one level deep: null deletes a key, any other value
// replaces it whole.
func (j JSON) Merge(patch JSON) JSON { return j.combine(patch, true) }

// Overlay is like Merge, but stores a null like any other value.
func (j JSON) Overlay(patch JSON) JSON { return j.combine(patch, false) }

func (j JSON) combine(patch JSON, nullDeletes bool) JSON {
	changes := map[string]string{}
	for key, value := range patch.Members() {
		changes[key] = value
	}
	if len(changes) == 0 {
		return j
	}
	var out object
	for key, value := range j.Members() {
		if changed, ok := changes[key]; ok {
			delete(changes, key)
			if value = changed; nullDeletes && value == "null" {
				continue
			}
		}
		out.add(key, value)
	}
	for key, value := range patch.Members() {
		if _, isNew := changes[key]; isNew && (!nullDeletes || value != "null") {
			out.add(key, value)
		}
	}
	return out.close()
}

// Pick returns an object of just the named keys.
func (j JSON) Pick(keys []string) JSON {
	var out object
	wanted := setOf(keys)
	for key, value := range j.Members() {
		if wanted[key] {
			out.add(key, value)
		}
	}
	return out.close()
}

// object builds the text of a JSON object.
type object []byte

func (o *object) add(key, value string) {
	text, _ := jsontext.AppendQuote(append(*o, ','), key)
	*o = append(append(text, ':'), value...)
}

func (o object) close() JSON {
	if len(o) == 0 {
		return ""
	}
	o[0] = '{'
	return JSON(append(o, '}'))
}

// CheckObject reports why j is not one JSON object within the depth limit.
func (j JSON) CheckObject() error {
	dec := jsontext.NewDecoder(bytes.NewBuffer([]byte(j)))
	if dec.PeekKind() != '{' {
		return errors.New(`must be a JSON object, such as {"project":"atlas"}`)
	}
	for {
		if _, err := dec.ReadToken(); err != nil {
			return fmt.Errorf("is not valid JSON: %w", err)
		}
		if depth := dec.StackDepth(); depth > MaxMetadataDepth {
			return fmt.Errorf("is nested more than %d deep", MaxMetadataDepth)
		} else if depth == 0 {
			break
		}
	}
	if _, err := dec.ReadToken(); !errors.Is(err, io.EOF) {
		return errors.New("has more text after the object")
	}
	return nil
}

func setOf(items []string) map[string]bool {
	set := make(map[string]bool, len(items))
	for _, item := range items {
		set[item] = true
	}
	return set
}
