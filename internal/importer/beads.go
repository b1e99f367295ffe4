package importer

import (
	"fmt"

	"github.com/dibs/dibs"
)

func (s *Source) readBeads(text []byte) error {
	rows, err := s.parseBeads(text)
	if err != nil {
		return err
	}
	if err := s.linkBeads(rows); err != nil {
		return err
	}
	for _, b := range rows {
		if b.deleted() {
			s.lost.add("rows skipped: they are tombstones of deleted issues", "%s", b)
			continue
		}
		t, err := s.beadTask(b)
		if err != nil {
			return faultAt(b.place, "%s", explain(err))
		}
		s.fit(b.String(), &t)
		if err := s.addTask(b.place, t); err != nil {
			return err
		}
	}
	s.sortByAge()
	return nil
}

// parseBeads returns one row for each id. A merge can leave several, of which
// the one updated last counts.
func (s *Source) parseBeads(text []byte) (rows []*bead, err error) {
	indexOf, twins := map[string]int{}, map[string]int{}
	for place, row := range lines(text) {
		var kind struct {
			Type string `json:"_type"`
		}
		if err := decodeLine(place, row, &kind); err != nil {
			return nil, err
		}
		if kind.Type != "" && kind.Type != "issue" {
			s.lost.add("lines skipped: they are not issues", "%s (%.40s)", place, kind.Type)
			continue
		}
		b := &bead{place: place, text: dibs.JSON(row)}
		if err := decodeLine(place, row, b); err != nil {
			return nil, err
		}
		if err := b.settle(); err != nil {
			return nil, faultAt(place, "%v", err)
		}
		if b.ID == "" {
			id := b.contentID()
			twins[id]++
			b.ID = fmt.Sprint(id, "-", twins[id])
		}
		i, repeated := indexOf[b.ID]
		if !repeated {
			indexOf[b.ID], rows = len(rows), append(rows, b)
			continue
		}
		if b.UpdatedAt >= rows[i].UpdatedAt {
			b, rows[i] = rows[i], b
		}
		s.lost.add("rows skipped: a newer one has the same id", "%s", b)
	}
	return rows, nil
}
