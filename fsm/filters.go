package fsm

import (
	"slices"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/tidwall/btree"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/actor"
)

// class is a task's state in one byte.
type class uint8

const (
	classNone class = iota
	classReady
	classClaimed
	classBlocked
	classParked
	classWaiting
	classCompleted
	classCancelled
	classes
)

var stateOfClass = [classes]dibs.State{
	"", dibs.StateReady, dibs.StateClaimed, dibs.StateBlocked,
	dibs.StateParked, dibs.StateWaiting, dibs.StateCompleted, dibs.StateCancelled,
}

func classOf(state dibs.State) class { return class(slices.Index(stateOfClass[:], state)) }

// filters has, for each thing that a list can ask for, the seqs of the tasks that have it.
type filters struct {
	every, open        *roaring.Bitmap
	blocked, unblocked *roaring.Bitmap // of the open tasks of type task
	byClass            [classes]*roaring.Bitmap

	tags, metadata, creators, types, holders postings
	priorities                               btree.Map[int32, posting]
	resolved                                 *btree.BTreeG[resolution]
}

type resolution struct {
	at  dibs.Time
	seq uint32
}

func newFilters() filters {
	f := filters{
		every: roaring.New(), open: roaring.New(), blocked: roaring.New(), unblocked: roaring.New(),
		tags: postings{}, metadata: postings{}, creators: postings{}, types: postings{}, holders: postings{},
		resolved: newTree(func(a, b resolution) bool { return a.at < b.at || a.at == b.at && a.seq < b.seq }),
	}
	for c := range f.byClass {
		f.byClass[c] = roaring.New()
	}
	return f
}

// newTree returns a tree without locks of its own: the FSM's covers it.
func newTree[T any](less func(a, b T) bool) *btree.BTreeG[T] {
	return btree.NewBTreeGOptions(less, btree.Options{NoLocks: true})
}

func (f *filters) reindex(seq uint32, before, next *actor.Record) {
	was, is := before.ID != "", next.ID != ""
	if !was {
		f.every.Add(seq)
		f.creators.add(next.CreatedBy, seq)
		f.types.add(string(next.Type), seq)
	} else if !is {
		f.every.Remove(seq)
		f.creators.remove(before.CreatedBy, seq)
		f.types.remove(string(before.Type), seq)
	}
	setMember(f.open, seq, next.IsOpen())
	if !slices.Equal(before.Tags, next.Tags) {
		f.tags.replace(seq, before.Tags, next.Tags)
	}
	if before.Metadata != next.Metadata {
		gone, come := changedTerms(before.Metadata, next.Metadata)
		f.metadata.replace(seq, gone, come)
	}
	if was != is || before.Priority != next.Priority {
		if p, _ := f.priorities.Get(before.Priority); was && p.remove(seq) {
			f.priorities.Delete(before.Priority)
		}
		if is {
			p, found := f.priorities.Get(next.Priority)
			if p.add(seq, found) {
				f.priorities.Set(next.Priority, p)
			}
		}
	}
	if before.ResolvedAt != next.ResolvedAt {
		if before.ResolvedAt != 0 {
			f.resolved.Delete(resolution{before.ResolvedAt, seq})
		}
		if next.ResolvedAt != 0 {
			f.resolved.Set(resolution{next.ResolvedAt, seq})
		}
	}
}

func (f *filters) markBlocked(t *task) {
	isWork := t.IsOpen() && t.Type == dibs.TypeTask
	setMember(f.blocked, t.seq, isWork && t.heldBackBy > 0)
	setMember(f.unblocked, t.seq, isWork && t.heldBackBy == 0)
}

func setMember(set *roaring.Bitmap, seq uint32, member bool) {
	if member {
		set.Add(seq)
	} else {
		set.Remove(seq)
	}
}

// counts tallies the tasks that have all of the tags.
func (f *filters) counts(tags []string) dibs.Counts {
	count := func(c class) int { return int(f.byClass[c].GetCardinality()) }
	if len(tags) > 0 {
		tagged := overlapOf(f.tags.sets(tags)...).all()
		count = func(c class) int { return int(f.byClass[c].AndCardinality(tagged)) }
	}
	return dibs.Counts{
		Ready: count(classReady), Blocked: count(classBlocked), Claimed: count(classClaimed), Parked: count(classParked),
		Waiting: count(classWaiting), Completed: count(classCompleted), Cancelled: count(classCancelled),
	}
}

// posting is a set of seqs that is never empty. Most terms, such as a
// metadata value, belong to one task, and then it costs no bitmap.
type posting struct {
	many *roaring.Bitmap
	one  uint32
}

// add reports whether p has to be stored again.
func (p *posting) add(seq uint32, exists bool) (changed bool) {
	switch {
	case !exists:
		p.one = seq
	case p.many != nil:
		p.many.Add(seq)
		return false
	case p.one != seq:
		p.many = roaring.BitmapOf(p.one, seq)
	}
	return true
}

// remove reports whether p has to be deleted.
func (p posting) remove(seq uint32) (empty bool) {
	if p.many == nil {
		return p.one == seq
	}
	p.many.Remove(seq)
	return p.many.IsEmpty()
}

func (p posting) set() *roaring.Bitmap {
	if p.many == nil {
		return roaring.BitmapOf(p.one)
	}
	return p.many
}

type postings map[string]posting

func (ps postings) add(term string, seq uint32) {
	if p, exists := ps[term]; p.add(seq, exists) {
		ps[term] = p
	}
}

func (ps postings) remove(term string, seq uint32) {
	if p, exists := ps[term]; exists && p.remove(seq) {
		delete(ps, term)
	}
}

func (ps postings) replace(seq uint32, before, next []string) {
	for _, term := range before {
		ps.remove(term, seq)
	}
	for _, term := range next {
		ps.add(term, seq)
	}
}

func (ps postings) set(term string) *roaring.Bitmap {
	if p, exists := ps[term]; exists {
		return p.set()
	}
	return roaring.New()
}

func (ps postings) sets(terms []string) (sets []*roaring.Bitmap) {
	for _, term := range terms {
		sets = append(sets, ps.set(term))
	}
	return sets
}
