package fsm

import (
	"cmp"
	"slices"
	"strings"

	"github.com/dibs/dibs"
)

func pageLimit(given int) int { return cmp.Or(given, dibs.DefaultPageTasks) }

// pager picks a [dibs.Page] from items that come in any order, and keeps no
// more than two pages of them.
type pager[T any] struct {
	page  dibs.Page
	key   func(T) (dibs.Time, string)
	kept  []T
	total int // on the page and after it
}

func newPager[T any](page dibs.Page, key func(T) (at dibs.Time, id string)) *pager[T] {
	page.Limit = pageLimit(page.Limit)
	return &pager[T]{page: page, key: key}
}

func (p *pager[T]) offer(item T) {
	if at, id := p.key(item); p.page.Before != 0 && (at > p.page.Before || at == p.page.Before && id >= p.page.BeforeID) {
		return
	}
	p.total++
	if p.kept = append(p.kept, item); len(p.kept) == 2*p.page.Limit {
		p.kept = p.rows()
	}
}

func (p *pager[T]) rows() []T {
	slices.SortFunc(p.kept, func(a, b T) int {
		atA, idA := p.key(a)
		atB, idB := p.key(b)
		return cmp.Or(cmp.Compare(atB, atA), strings.Compare(idB, idA))
	})
	return p.kept[:min(len(p.kept), p.page.Limit)]
}
