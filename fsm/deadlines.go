package fsm

import (
	"github.com/tidwall/btree"

	"github.com/dibs/dibs"
)

// due is the kind of thing that a deadline belongs to.
type due uint8

const (
	dueTask   due = iota // id is its seq
	dueLock              // id is its fence
	dueMail              // of a board's oldest message
	dueWaiter            // id is its arrival; last, so that a wait ending together with a lease still gets it
)

type deadline struct {
	at    dibs.Time
	board *board
	id    uint64
	kind  due
}

// deadlines are all the moments at which time alone changes something.
type deadlines struct {
	tree *btree.BTreeG[deadline]
	next dibs.Time // the first of them, or zero
}

func newDeadlines() *deadlines {
	return &deadlines{tree: newTree(func(a, b deadline) bool {
		switch {
		case a.at != b.at:
			return a.at < b.at
		case a.kind != b.kind:
			return a.kind < b.kind
		case a.board != b.board:
			return a.board.born < b.board.born
		default:
			return a.id < b.id
		}
	})}
}

// move changes a deadline. Zero stands for none.
func (d *deadlines) move(b *board, kind due, id uint64, from, to dibs.Time) {
	if from == to {
		return
	}
	if from != 0 {
		d.tree.Delete(deadline{from, b, id, kind})
	}
	if to != 0 {
		d.tree.Set(deadline{to, b, id, kind})
	}
	first, _ := d.tree.Min()
	d.next = first.at
}

// meetDeadlines brings about all that is due by the next command's microsecond.
// A lease granted in the unfolded run cannot be among it: see MaxEntryCommands.
func (w *world) meetDeadlines() {
	for w.deadlines.next != 0 && w.deadlines.next <= w.now+1 {
		if len(w.run) > 0 {
			w.foldRun() // it may have renewed that very lease
			continue
		}
		d, _ := w.deadlines.tree.Min()
		w.now = max(w.now, d.at)
		switch d.kind {
		case dueTask:
			d.board.meetTaskDeadline(d.board.tasks.at(uint32(d.id)), w.now)
		case dueLock:
			d.board.meetLockDeadline(d.board.locks[dibs.Fence(d.id)], w.now)
		case dueMail:
			d.board.dropOldestMessage()
		case dueWaiter:
			w.timeOut(dibs.Time(d.id))
		}
		w.settle()
	}
}
