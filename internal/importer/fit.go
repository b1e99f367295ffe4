package importer

import (
	"cmp"
	"slices"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/actor"
	"github.com/dibs/dibs/internal/codec"
)

// Other tools allow more than a board does. What is too large is cut and
// reported, since one long text should not keep a whole backlog out.

const pastLimit = "cut down to the board's limits"

func (s *Source) fit(place string, t *dibs.Detail) {
	s.fitText(place, "title", &t.Title, dibs.MaxTitleBytes)
	s.fitText(place, "description", &t.Description, dibs.MaxTextBytes)
	s.fitText(place, "outcome", &t.Outcome, dibs.MaxTextBytes)
	s.fitText(place, "created_by", &t.CreatedBy, dibs.MaxNameBytes)
	s.fitMetadata(place, &t.Metadata)
	fitList(s, place, "tags", &t.Tags, dibs.MaxTags)
	for i := range t.Tags {
		s.fitText(place, "a tag", &t.Tags[i], dibs.MaxNameBytes)
	}
	fitList(s, place, "claims", &t.Claims, dibs.MaxAspects)
	fitList(s, place, "findings", &t.Findings, dibs.MaxFindings)
	for i := range t.Findings {
		s.fitText(place, "a finding", &t.Findings[i].Summary, dibs.MaxTextBytes)
	}
}

func (s *Source) fitText(place, field string, text *string, limit int) {
	if len(*text) > limit {
		s.lost.add(pastLimit, "%s: %s, from %d bytes to %d", place, field, len(*text), limit)
		*text = actor.Clip(*text, limit)
	}
}

// fitList keeps the last items, which are the latest.
func fitList[T any](s *Source, place, field string, items *[]T, limit int) {
	if over := len(*items) - limit; over > 0 {
		s.lost.add(pastLimit, "%s: the first %d of %d %s are left out", place, over, len(*items), field)
		*items = (*items)[over:]
	}
}

// fitMetadata keeps the smallest keys that fit together.
func (s *Source) fitMetadata(place string, metadata *dibs.JSON) {
	if len(*metadata) <= dibs.MaxMetadataBytes {
		return
	}
	var keys []string
	sizes := map[string]int{}
	for key, value := range metadata.Members() {
		keys, sizes[key] = append(keys, key), len(key)*len(`\u0000`)+len(`"":,`)+len(value)
	}
	slices.SortStableFunc(keys, func(a, b string) int { return cmp.Compare(sizes[a], sizes[b]) })
	room := dibs.MaxMetadataBytes - len("{}")
	*metadata = metadata.Pick(slices.DeleteFunc(keys, func(key string) bool {
		if room -= sizes[key]; room < 0 {
			s.lost.add(pastLimit, "%s: the metadata key %.60q is left out", place, key)
		}
		return room < 0
	}))
}

// maxFindingsBytes leaves room in one request for all else that a task can have.
const maxFindingsBytes = dibs.MaxRequestBytes - 2<<20

// fitRequest keeps the latest findings that can travel with their task.
func (s *Source) fitRequest(place string, t *dibs.Detail) {
	room, kept := maxFindingsBytes, 0
	for i := range slices.Backward(t.Findings) {
		if room -= wireSize(&t.Findings[i]); room >= 0 {
			kept++
		}
	}
	fitList(s, place, "findings", &t.Findings, kept)
}

// itemBytes is added for each item of a task's lists, since a request is
// limited in items as well as in bytes.
const itemBytes = 32

func wireSize(record any) int {
	size := len(codec.Append(nil, record))
	if t, isTask := record.(*dibs.Detail); isTask {
		size += itemBytes * (len(t.Tags) + len(t.Paths) + len(t.Claims) + len(t.Findings) + len(t.History))
	}
	return size
}
