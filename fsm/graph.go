package fsm

import (
	"iter"
	"slices"

	"github.com/tidwall/btree"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/actor"
)

// relation is an edge's type in two bits. The numbers are stored in snapshots.
type relation uint8

const (
	blocks         relation = 0
	waitsOnGate    relation = 1
	parentChild    relation = 2
	discoveredFrom relation = 3
)

var (
	edgeTypes = [...]dibs.EdgeType{dibs.EdgeBlocks, dibs.EdgeWaitsOnGate, dibs.EdgeParentChild, dibs.EdgeDiscoveredFrom}

	everyRelation = span{blocks, discoveredFrom}
	holding       = span{blocks, waitsOnGate} // the edges that can hold a task back
)

func relationOf(t dibs.EdgeType) relation { return relation(slices.Index(edgeTypes[:], t)) }

// span is a range of relations, both ends included.
type span struct{ first, last relation }

func (r relation) only() span { return span{r, r} }

// edgeKey is the seq of one end, the relation, and the seq of the other end.
type edgeKey uint64

const seqMask = 1<<31 - 1

func keyOf(near uint32, r relation, far uint32) edgeKey {
	return edgeKey(near)<<33 | edgeKey(r)<<31 | edgeKey(far)
}

func (k edgeKey) near() uint32       { return uint32(k >> 33) }
func (k edgeKey) relation() relation { return relation(k >> 31 & 3) }
func (k edgeKey) far() uint32        { return uint32(k & seqMask) }

// edgeNote is what an edge has besides its ends and type. Nothing changes it,
// so the edges that a task is created with share one.
type edgeNote struct {
	Metadata  dibs.JSON `msgpack:"m"`
	CreatedBy string    `msgpack:"b"`
	CreatedAt dibs.Time `msgpack:"a"`
}

// graph has each edge under both of its ends.
type graph struct {
	outgoing btree.Set[edgeKey]
	incoming btree.Map[edgeKey, *edgeNote]

	// openBranches are the parent_child edges to a task that is open or has an
	// open descendant, so that a walk for open ones visits nothing in vain.
	openBranches btree.Set[edgeKey]
}

// scan yields the keys of one task in a tree, for the relations of a span.
func scan(tree *btree.Set[edgeKey], t *task, s span) iter.Seq[edgeKey] {
	return func(yield func(edgeKey) bool) {
		last := keyOf(t.seq, s.last, seqMask)
		tree.Ascend(keyOf(t.seq, s.first, 0), func(k edgeKey) bool { return k <= last && yield(k) })
	}
}

func (g *graph) from(t *task, s span) iter.Seq[edgeKey] { return scan(&g.outgoing, t, s) }

func (g *graph) into(t *task, s span) iter.Seq[edgeKey] {
	return func(yield func(edgeKey) bool) {
		last := keyOf(t.seq, s.last, seqMask)
		g.incoming.Ascend(keyOf(t.seq, s.first, 0), func(k edgeKey, _ *edgeNote) bool { return k <= last && yield(k) })
	}
}

func (g *graph) note(from *task, r relation, to *task) *edgeNote {
	note, _ := g.incoming.Get(keyOf(to.seq, r, from.seq))
	return note
}

// addEdge adds an edge that closes no cycle, or replaces its note.
func (b *board) addEdge(from *task, r relation, to *task, note *edgeNote) {
	if _, existed := b.graph.incoming.Set(keyOf(to.seq, r, from.seq), note); !existed {
		b.graph.outgoing.Insert(keyOf(from.seq, r, to.seq))
		b.countEdge(from, r, to, +1)
	}
}

func (b *board) removeEdge(from *task, r relation, to *task) (existed bool) {
	if _, existed = b.graph.incoming.Delete(keyOf(to.seq, r, from.seq)); existed {
		b.graph.outgoing.Delete(keyOf(from.seq, r, to.seq))
		b.countEdge(from, r, to, -1)
	}
	return existed
}

func (b *board) countEdge(from *task, r relation, to *task, change int32) {
	switch {
	case r <= waitsOnGate:
		if from.dependents += change; from.grip()[r] {
			b.holdBack(to, change)
		}
	case r == parentChild && change > 0:
		to.parent = from
		b.refreshOpenBranch(to)
	case r == parentChild:
		to.parent = nil
		b.graph.openBranches.Delete(keyOf(from.seq, parentChild, to.seq))
		b.refreshOpenBranch(from)
	}
}

func (b *board) unlinkAll(t *task) {
	for _, k := range slices.Collect(b.graph.from(t, everyRelation)) {
		b.removeEdge(t, k.relation(), b.tasks.at(k.far()))
	}
	for _, k := range slices.Collect(b.graph.into(t, everyRelation)) {
		b.removeEdge(b.tasks.at(k.far()), k.relation(), t)
	}
}

// grip tells, by relation, whether a task's outgoing edges hold their targets back.
type grip [2]bool

func (t *task) grip() grip {
	unfinished := t.Status != dibs.StatusCompleted
	return grip{blocks: unfinished, waitsOnGate: unfinished && (!t.IsOpen() || !t.timerDue)}
}

// regrip passes a change in t's grip on to its dependents. It returns the ids
// of the open tasks that this blocked or unblocked.
func (b *board) regrip(t *task, before grip) (flipped []string) {
	for r, holds := range t.grip() {
		if holds == before[r] || t.dependents == 0 {
			continue
		}
		change := int32(-1)
		if holds {
			change = +1
		}
		for k := range b.graph.from(t, relation(r).only()) {
			if d := b.tasks.at(k.far()); b.holdBack(d, change) && d.IsOpen() && d.Type == dibs.TypeTask {
				flipped = append(flipped, d.ID)
			}
		}
	}
	return flipped
}

func (b *board) holdBack(t *task, change int32) (flipped bool) {
	was := t.heldBackBy > 0
	t.heldBackBy += change
	if flipped = was != (t.heldBackBy > 0); flipped {
		b.markBlocked(t)
		b.classify(t)
	}
	return flipped
}

// refreshOpenBranch climbs from t for as long as openBranches needs changing.
func (b *board) refreshOpenBranch(t *task) {
	for branches := &b.graph.openBranches; t.parent != nil; t = t.parent {
		open := t.IsOpen()
		for range scan(branches, t, parentChild.only()) {
			open = true
			break
		}
		key := keyOf(t.parent.seq, parentChild, t.seq)
		switch {
		case open == branches.Contains(key):
			return
		case open:
			branches.Insert(key)
		default:
			branches.Delete(key)
		}
	}
}

// blockers lists up to limit of the edges that hold t back.
func (b *board) blockers(t *task, limit int) (blockers []dibs.Blocker) {
	limit = min(limit, int(t.heldBackBy))
	for k := range b.graph.into(t, holding) {
		if len(blockers) == limit {
			break
		}
		from := b.tasks.at(k.far())
		if !from.grip()[k.relation()] {
			continue
		}
		kind := dibs.BlockerTask
		if from.Status == dibs.StatusCancelled {
			kind = dibs.BlockerUnsatisfiable
		} else if k.relation() == waitsOnGate {
			kind = dibs.BlockerGate
		}
		blockers = append(blockers, dibs.Blocker{
			Kind: kind, TaskID: from.ID, Title: actor.Clip(from.Title, actor.BriefTitleBytes),
			Type: edgeTypes[k.relation()], Status: from.Status,
		})
	}
	return blockers
}

func (b *board) edge(from *task, r relation, to *task) dibs.Edge {
	note := b.graph.note(from, r, to)
	return dibs.Edge{
		FromTaskID: from.ID, ToTaskID: to.ID, Type: edgeTypes[r],
		Metadata: note.Metadata, CreatedBy: note.CreatedBy, CreatedAt: note.CreatedAt,
	}
}
