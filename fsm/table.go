package fsm

import (
	"iter"
	"slices"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/actor"
)

const pageSize = 256

// table holds a board's tasks by seq. Its pages are copied on write, so that a
// snapshot of a million tasks starts by copying a few thousand pointers.
type table struct {
	pages []*page // nil once all of a page's tasks are deleted
	next  uint32  // the seq of the next task
}

type page struct {
	tasks  []*task
	states []*actor.State // parallel to tasks; nil where there is none
	shared bool           // a snapshot is reading states
	count  int
	newest dibs.Time // no task of the page was created later
}

func (tb *table) at(seq uint32) *task {
	if i := int(seq / pageSize); i < len(tb.pages) && tb.pages[i] != nil && int(seq%pageSize) < len(tb.pages[i].tasks) {
		return tb.pages[i].tasks[seq%pageSize]
	}
	return nil
}

// stateAt spares a scan the visit to each task.
func (tb *table) stateAt(seq uint32) *actor.State { return tb.pages[seq/pageSize].states[seq%pageSize] }

// insert adds a task whose seq is above all others.
func (tb *table) insert(t *task, createdAt dibs.Time) {
	for int(t.seq/pageSize) >= len(tb.pages) {
		tb.pages = append(tb.pages, nil)
	}
	if tb.pages[t.seq/pageSize] == nil {
		tb.pages[t.seq/pageSize] = &page{}
	}
	p := tb.writable(t.seq)
	for int(t.seq%pageSize) >= len(p.tasks) {
		p.tasks, p.states = append(p.tasks, nil), append(p.states, nil)
	}
	p.tasks[t.seq%pageSize] = t
	p.count++
	p.newest = max(p.newest, createdAt)
	tb.next = t.seq + 1
}

func (tb *table) setState(seq uint32, state *actor.State) {
	tb.writable(seq).states[seq%pageSize] = state
}

func (tb *table) delete(seq uint32) {
	p := tb.writable(seq)
	p.tasks[seq%pageSize], p.states[seq%pageSize] = nil, nil
	if p.count--; p.count == 0 {
		tb.pages[seq/pageSize] = nil
	}
}

func (tb *table) writable(seq uint32) *page {
	p := tb.pages[seq/pageSize]
	if p.shared {
		p.states, p.shared = slices.Clone(p.states), false
	}
	return p
}

// freeze returns every page's states, which later writes leave alone.
func (tb *table) freeze() [][]*actor.State {
	frozen := make([][]*actor.State, len(tb.pages))
	for i, p := range tb.pages {
		if p != nil {
			frozen[i], p.shared = p.states, true
		}
	}
	return frozen
}

// createdSince yields the tasks created at or after since, by seq.
func (tb *table) createdSince(since dibs.Time) iter.Seq[*task] {
	return func(yield func(*task) bool) {
		for _, p := range tb.pages {
			if p == nil || p.newest < since {
				continue
			}
			for _, t := range p.tasks {
				if t != nil && t.CreatedAt >= since && !yield(t) {
					return
				}
			}
		}
	}
}

func (tb *table) all() iter.Seq[*task] { return tb.createdSince(-1 << 63) }
