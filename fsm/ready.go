package fsm

import (
	"fmt"
	"math"
	"slices"

	"github.com/tidwall/btree"
)

// readyQueue has the ready tasks in the order of pulls, once for each set of
// tags that pullers ask for. So a pull never passes over a task that it does
// not want, and tags that nobody asks for cost nothing.
//
// All of it is a cache: which queues and lanes exist affects no outcome.
type readyQueue struct {
	untagged *offers
	byKey    map[string]*offers
	byTag    map[string][]*offers // each is filed under one of its tags
	lanes    map[zone]map[*offers]*lane
}

// maxIdleOffers bounds the queues that are kept with nobody waiting on them.
const maxIdleOffers = 256

// offers are the ready tasks that have all of some tags.
type offers struct {
	key    string
	tags   []string
	ranks  btree.Set[rank]
	laneOf map[rank]*lane // the lane that a task waits in, or was let out of
}

// lane has the tasks that a pull found behind the same held paths. They stay
// out of the way until those are freed, and then return one at a time, since
// the first one granted is likely to hold the paths again.
//
// While its zone is free and it has tasks, one that was let out of it, and
// that ranks before them all, is in the queue.
type lane struct {
	zone  zone
	ranks btree.Set[rank]
}

// rank orders tasks by priority, highest first, and then by seq.
type rank uint64

func rankOf(priority int32, seq uint32) rank {
	return rank(math.MaxInt32-int64(priority))<<32 | rank(seq)
}

func (r rank) seq() uint32     { return uint32(r) }
func (r rank) priority() int32 { return int32(math.MaxInt32 - int64(r>>32)) }
func (t *task) rank() rank     { return rankOf(t.Priority, t.seq) }

func newReadyQueue() readyQueue {
	return readyQueue{
		untagged: &offers{laneOf: map[rank]*lane{}},
		byKey:    map[string]*offers{}, byTag: map[string][]*offers{}, lanes: map[zone]map[*offers]*lane{},
	}
}

// eachOffers visits the queues that want t.
func (q *readyQueue) eachOffers(t *task, visit func(*offers)) {
	visit(q.untagged)
	if len(q.byKey) == 0 {
		return
	}
	for i, tag := range t.Tags {
		if slices.Contains(t.Tags[:i], tag) {
			continue
		}
		for _, o := range q.byTag[tag] {
			if !slices.ContainsFunc(o.tags, func(wanted string) bool { return !slices.Contains(t.Tags, wanted) }) {
				visit(o)
			}
		}
	}
}

func (b *board) offer(t *task) {
	b.ready.eachOffers(t, func(o *offers) {
		o.ranks.Insert(t.rank())
		b.wake(topic{offers: o})
	})
}

func (b *board) withdraw(t *task) {
	b.ready.eachOffers(t, func(o *offers) { b.leave(o, t.rank()) })
}

// leave takes a task out of the queue or its lane.
func (b *board) leave(o *offers, r rank) {
	o.ranks.Delete(r)
	if l := o.laneOf[r]; l != nil {
		delete(o.laneOf, r)
		l.ranks.Delete(r)
		b.letOut(o, l)
	}
}

// letOut returns a lane's first task to the queue, if the lane's zone is free.
func (b *board) letOut(o *offers, l *lane) {
	if l.ranks.Len() > 0 && !b.held.covers(l.zone) {
		first, _ := l.ranks.PopMin()
		o.ranks.Insert(first)
		b.wake(topic{offers: o})
	}
	if l.ranks.Len() == 0 && b.ready.lanes[l.zone][o] == l {
		b.ready.closeLane(l.zone, o)
	}
}

func (q *readyQueue) closeLane(z zone, o *offers) {
	if delete(q.lanes[z], o); len(q.lanes[z]) == 0 {
		delete(q.lanes, z)
	}
}

// bestOffer returns the first task whose paths are free, or nil.
func (b *board) bestOffer(o *offers) *task {
	for {
		r, ok := o.ranks.Min()
		if !ok {
			return nil
		}
		t := b.tasks.at(r.seq())
		_, z, conflict := b.held.firstConflict(t.Paths, nil)
		if !conflict {
			return t
		}
		b.leave(o, r)
		if b.ready.lanes[z] == nil {
			b.ready.lanes[z] = map[*offers]*lane{}
		}
		if b.ready.lanes[z][o] == nil {
			b.ready.lanes[z][o] = &lane{zone: z}
		}
		l := b.ready.lanes[z][o]
		l.ranks.Insert(r)
		o.laneOf[r] = l
	}
}

// offersFor returns the queue for a set of tags, building it on first use.
func (b *board) offersFor(tags []string) *offers {
	q := &b.ready
	if len(tags) == 0 {
		return q.untagged
	}
	tags = slices.Compact(slices.Sorted(slices.Values(tags)))
	key := fmt.Sprintf("%q", tags)
	if o := q.byKey[key]; o != nil {
		return o
	}
	if len(q.byKey) >= maxIdleOffers+2*b.waiting {
		b.dropIdleOffers()
	}
	o := &offers{key: key, tags: tags, laneOf: map[rank]*lane{}}
	for seq := range overlapOf(b.tags.sets(tags)...).and(b.byClass[classReady]).upFrom(0) {
		o.ranks.Insert(rankOf(b.tasks.stateAt(seq).Priority, seq))
	}
	q.file(o)
	return o
}

func (q *readyQueue) file(o *offers) {
	// Under the least used tag, so that one tag shared by all does not make
	// every new task visit every queue.
	tag := slices.MinFunc(o.tags, func(a, b string) int { return len(q.byTag[a]) - len(q.byTag[b]) })
	q.byKey[o.key], q.byTag[tag] = o, append(q.byTag[tag], o)
}

func (b *board) dropIdleOffers() {
	q, all := &b.ready, b.ready.byKey
	q.byKey, q.byTag = map[string]*offers{}, map[string][]*offers{}
	for _, o := range all {
		if len(b.sleepers[topic{offers: o}]) > 0 {
			q.file(o)
			continue
		}
		for _, l := range o.laneOf {
			q.closeLane(l.zone, o)
		}
	}
}
