package tirith

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/dibs/dibs"
)

const maxPageRows = 200

// paging is the arguments that the three lists share.
type paging struct {
	Limit  int64  `json:"limit" default:"20" doc:"Rows on a page, at most 200"`
	Before string `json:"before" doc:"next_before of the page before, or a time"`
}

func (p *paging) page() (page dibs.Page, fault *dibs.Error) {
	page.Limit = int(min(max(p.Limit, 1), maxPageRows))
	if dibs.IsBlank(p.Before) {
		return page, nil
	}
	at, id, hasID := strings.Cut(strings.TrimSpace(p.Before), "|")
	var exact, valid bool
	if page.Before, exact, valid = parseTime(at); !valid || hasID && !dibs.IsUUID(id) {
		return dibs.Page{}, dibs.Invalid("before", "must be the next_before of a page, or an RFC 3339 time")
	}
	if exact {
		page.BeforeID = strings.ToLower(id)
	}
	return page, nil
}

// parseTime rounds up to board time's microsecond, which keeps both "older
// than" and "since" true to the time given. It never returns zero, which is no time.
func parseTime(text string) (at dibs.Time, exact, valid bool) {
	parsed, err := time.Parse(time.RFC3339, strings.TrimSpace(text))
	at = dibs.TimeOf(parsed)
	if exact = at.Std().Equal(parsed); !exact {
		at++
	}
	return cmp.Or(at, 1), exact, err == nil
}

// paged is what the three lists' results share.
type paged struct {
	outcome
	Count      int    `json:"count"`
	Total      int    `json:"total"`
	Truncated  bool   `json:"truncated"`
	NextBefore string `json:"next_before,omitzero"`
}

func pageOf[Row any](noun string, rows []Row, total int, key func(Row) (dibs.Time, string)) paged {
	page := paged{outcome: ok(fmt.Sprint(len(rows), " ", noun)), Count: len(rows), Total: total, Truncated: total > len(rows)}
	if page.Truncated {
		at, id := key(rows[len(rows)-1])
		page.NextBefore = full.time(at) + "|" + id
	}
	return page
}
