package fsm

import (
	"cmp"
	"slices"

	"github.com/dibs/dibs"
)

// maxImportSearch bounds the edges that one import's searches for cycles look
// at, since every board waits for them.
const maxImportSearch = 1 << 21

var errSearchedOut = dibs.Errorf(dibs.ErrTooLarge, "too many edges before it close cycles for this one to be checked; remove those and import again")

// edgeImport adds the edges of one import in order, and drops those that a link would refuse.
type edgeImport struct {
	*job
	reply    *dibs.ImportReply
	searched int // edges looked at
}

func (im *edgeImport) addAll(edges []dibs.Edge) {
	entangled, cost := im.board.entangledBy(edges)
	limit := im.searched + cost
	for i, edge := range edges {
		if rest := edges[i:]; im.searched > limit && im.searched < maxImportSearch {
			// One late edge can entangle all before it, and a half that lacks it needs no search.
			im.addAll(rest[:len(rest)/2])
			im.addAll(rest[len(rest)/2:])
			return
		}
		if err := im.add(edge, entangled); err != nil {
			im.reply.Dropped = append(im.reply.Dropped, dibs.DroppedEdge{Edge: edge, Code: err.Code, Reason: err.Message})
		}
	}
}

func (im *edgeImport) add(edge dibs.Edge, entangled map[uint32]int) *dibs.Error {
	b := im.board
	from, r, to := b.exactly(edge.FromTaskID, 0), relationOf(edge.Type), b.exactly(edge.ToTaskID, 0)
	switch {
	case from == nil:
		return errNoTask(edge.FromTaskID)
	case to == nil:
		return errNoTask(edge.ToTaskID)
	case b.graph.note(from, r, to) != nil:
		im.reply.Edges.Present++
		return nil
	}
	err := checkEnds(from, r, to)
	mayCloseRing := from == to || r == parentChild || r <= waitsOnGate && entangled[from.seq] > 0 && entangled[to.seq] > 0
	if err == nil && mayCloseRing {
		err = im.checkCycle(from, r, to)
	}
	if err != nil {
		return err
	}
	b.addEdge(from, r, to, &edgeNote{Metadata: edge.Metadata, CreatedBy: edge.CreatedBy, CreatedAt: cmp.Or(edge.CreatedAt, to.CreatedAt)})
	im.emitEdge(dibs.EventLinked, from, r, to)
	im.reply.Edges.Added++
	return nil
}

func (im *edgeImport) checkCycle(from *task, r relation, to *task) *dibs.Error {
	if im.searched >= maxImportSearch {
		return errSearchedOut
	}
	cost, err := im.board.searchCycle([]*task{from}, r, to)
	im.searched += cost
	return err
}

// entangledBy has a count above zero for each task that would be on a ring, or
// downstream of one, if all of the edges that hold tasks back were added. Only
// edges among those need a search each, which in a dense graph would be quadratic.
// The cost is the number of edges that it looked at.
func (b *board) entangledBy(edges []dibs.Edge) (blockers map[uint32]int, cost int) {
	blockers, cost = map[uint32]int{}, len(edges)
	var reached []uint32
	reach := func(seq uint32, by int) {
		if _, seen := blockers[seq]; !seen {
			reached = append(reached, seq)
		}
		blockers[seq] += by
	}
	dependents := map[uint32][]uint32{}
	for _, edge := range edges {
		from, r, to := b.exactly(edge.FromTaskID, 0), relationOf(edge.Type), b.exactly(edge.ToTaskID, 0)
		if from != nil && to != nil && r <= waitsOnGate && b.graph.note(from, r, to) == nil {
			dependents[from.seq] = append(dependents[from.seq], to.seq)
			reach(to.seq, 0)
		}
	}
	for i := 0; i < len(reached); i++ {
		seq := reached[i]
		for k := range b.graph.from(b.tasks.at(seq), holding) {
			dependents[seq] = append(dependents[seq], k.far())
			cost++
		}
		for _, dependent := range dependents[seq] {
			reach(dependent, 1)
		}
	}
	for free := slices.DeleteFunc(reached, func(seq uint32) bool { return blockers[seq] > 0 }); len(free) > 0; free = free[1:] {
		for _, dependent := range dependents[free[0]] {
			if blockers[dependent]--; blockers[dependent] == 0 {
				free = append(free, dependent)
			}
		}
	}
	return blockers, cost
}
