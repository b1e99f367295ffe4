package fsm

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/tidwall/btree"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/actor"
)

// hold is one path of a path lock, or of a task that has a work claim.
type hold struct {
	path string
	task *task
	lock dibs.Fence // when task is nil
}

// owner orders the holds on one path.
func (h hold) owner() uint64 {
	if h.task != nil {
		return 1<<63 | uint64(h.task.seq)
	}
	return uint64(h.lock)
}

// holds are sorted by path, which puts all that is below a folder together.
type holds struct{ *btree.BTreeG[hold] }

func newHolds() holds {
	return holds{newTree(func(a, b hold) bool {
		return cmp.Or(strings.Compare(a.path, b.path), cmp.Compare(a.owner(), b.owner())) < 0
	})}
}

// zone is a place where holds can stand in a path's way: on one path, or
// anywhere below it.
type zone struct {
	path  string
	below bool
}

// folders yields the folders above path, outermost first.
func folders(path string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for i := range len(path) {
			if path[i] == '/' && !yield(path[:i]) {
				return
			}
		}
	}
}

// in visits the holds in z until visit returns false, which it then returns too.
func (hs holds) in(z zone, visit func(hold, zone) bool) (more bool) {
	start := z.path
	if z.below {
		start += "/"
	}
	more = true
	hs.Ascend(hold{path: start}, func(h hold) bool {
		if h.path != start && (!z.below || !strings.HasPrefix(h.path, start)) {
			return false
		}
		more = visit(h, z)
		return more
	})
	return more
}

func (hs holds) covers(z zone) bool { return !hs.in(z, func(hold, zone) bool { return false }) }

// overlapping yields each hold that overlaps path, with the zone that it is in.
func (hs holds) overlapping(path string) iter.Seq2[hold, zone] {
	return func(yield func(hold, zone) bool) {
		if hs.Len() == 0 {
			return
		}
		for folder := range folders(path) {
			if !hs.in(zone{path: folder}, yield) {
				return
			}
		}
		_ = hs.in(zone{path: path}, yield) && hs.in(zone{path: path, below: true}, yield)
	}
}

// firstConflict finds a hold that overlaps one of paths and is not own's.
func (hs holds) firstConflict(paths []string, own *task) (hold, zone, bool) {
	for _, path := range paths {
		for h, z := range hs.overlapping(path) {
			if own == nil || h.task != own {
				return h, z, true
			}
		}
	}
	return hold{}, zone{}, false
}

// pathObstacle says who holds one of paths, and notes where the job could wait for them.
func (j *job) pathObstacle(paths []string, own *task) *dibs.Error {
	h, z, conflict := j.board.held.firstConflict(paths, own)
	if !conflict {
		return nil
	}
	j.stall.topics = append(j.stall.topics, topic{zone: z})
	holder := j.board.holderOf(h)
	return &dibs.Error{Code: dibs.ErrPathLocked, Holder: holder, Message: fmt.Sprintf(
		"%q holds %q until %s; wait for it or work on other files", holder.Agent, h.path, holder.ExpiresAt)}
}

func (b *board) holderOf(h hold) (holder *dibs.Holder) {
	if h.task != nil {
		holder = h.task.AsHolder(h.task.ClaimOn(dibs.WorkAspect))
	} else {
		l := b.locks[h.lock]
		holder = &dibs.Holder{Agent: l.Agent, Fence: l.Fence, ExpiresAt: l.ExpiresAt}
	}
	holder.Path = h.path
	return holder
}

// workHold is what a task's work claim does to paths: it holds them while it
// is live, and after lapsing has a token that a grant of them would void.
type workHold struct {
	paths []string
	fence dibs.Fence
	live  bool
}

func workHoldOf(s *actor.State) workHold {
	if len(s.Paths) > 0 {
		if c := s.ClaimOn(dibs.WorkAspect); c != nil && (!c.Lapsed || !c.ByName()) {
			return workHold{paths: s.Paths, fence: c.Fence, live: !c.Lapsed}
		}
	}
	return workHold{}
}

func (w workHold) equal(other workHold) bool {
	return w.fence == other.fence && w.live == other.live && slices.Equal(w.paths, other.paths)
}

func (b *board) addHolds(paths []string, h hold, live bool) {
	tree := b.lapsed
	if live {
		tree = b.held
	}
	for _, h.path = range paths {
		tree.Set(h)
	}
}

func (b *board) dropHolds(paths []string, h hold, live bool) {
	for _, h.path = range paths {
		if !live {
			b.lapsed.Delete(h)
			continue
		}
		b.held.Delete(h)
		b.free(zone{path: h.path})
		for folder := range folders(h.path) {
			b.free(zone{path: folder, below: true})
		}
	}
}

// free tells the tasks and waiters behind a zone that it has lost a hold.
func (b *board) free(z zone) {
	for o, l := range b.ready.lanes[z] {
		b.letOut(o, l)
	}
	b.wake(topic{zone: z})
}

// voidLapsedOn ends for good the lapsed claims and locks that overlap paths
// which have just been granted.
func (b *board) voidLapsedOn(paths []string) {
	for _, path := range paths {
		for {
			h, _, found := b.lapsed.firstConflict([]string{path}, nil)
			if !found {
				break
			}
			if h.task != nil {
				b.tell(h.task, &actor.Void{Aspect: dibs.WorkAspect})
			} else {
				b.replaceLock(b.locks[h.lock], nil)
			}
		}
	}
}
