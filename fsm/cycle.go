package fsm

import (
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/dibs/dibs"
)

// search is one direction of a breadth-first search.
type search struct {
	cameFrom map[uint32]uint32 // a start maps to itself
	frontier []uint32
	edges    func(*task, span) iter.Seq[edgeKey]
	looked   int // at so many edges
}

func newSearch(starts []*task, edges func(*task, span) iter.Seq[edgeKey]) *search {
	s := &search{cameFrom: map[uint32]uint32{}, edges: edges}
	for _, t := range starts {
		s.cameFrom[t.seq], s.frontier = t.seq, append(s.frontier, t.seq)
	}
	return s
}

// trail returns the way from seq back to its start.
func (s *search) trail(seq uint32) []uint32 {
	trail := []uint32{seq}
	for ; s.cameFrom[seq] != seq; seq = s.cameFrom[seq] {
		trail = append(trail, s.cameFrom[seq])
	}
	return trail
}

// reach looks at no more than budget edges. It reports a task that other has
// reached too, or else whether it has seen all that there is.
func (s *search) reach(b *board, over span, other *search, budget int) (meeting uint32, met, exhausted bool) {
	for ; len(s.frontier) > 0; s.frontier = s.frontier[1:] {
		for k := range s.edges(b.tasks.at(s.frontier[0]), over) {
			if budget--; budget < 0 {
				return 0, false, false
			}
			s.looked++
			if _, seen := s.cameFrom[k.far()]; !seen {
				s.cameFrom[k.far()], s.frontier = s.frontier[0], append(s.frontier, k.far())
				if _, met = other.cameFrom[k.far()]; met {
					return k.far(), true, false
				}
			}
		}
	}
	return 0, false, true
}

// cycleThrough refuses edges from any of sources to target if one would close
// a ring.
func (b *board) cycleThrough(sources []*task, r relation, target *task) *dibs.Error {
	_, err := b.searchCycle(sources, r, target)
	return err
}

// searchCycle searches from both ends in turns of growing length, so that adding
// to either end of a long chain, or to a wide fan, costs by the smaller side.
// The cost is the number of edges that it looked at.
func (b *board) searchCycle(sources []*task, r relation, target *task) (cost int, err *dibs.Error) {
	if slices.Contains(sources, target) {
		return 0, errCycle([]string{target.ID, target.ID})
	}
	over := holding
	if r == parentChild {
		over = parentChild.only()
	}
	if len(sources) == 0 || r == discoveredFrom {
		return 0, nil
	}
	ahead, behind := newSearch([]*task{target}, b.graph.from), newSearch(sources, b.graph.into)
	for budget, s, other := 8, ahead, behind; ; budget, s, other = budget+budget/2, other, s {
		meeting, met, exhausted := s.reach(b, over, other, budget)
		if cost = ahead.looked + behind.looked; exhausted {
			return cost, nil
		}
		if met {
			way := ahead.trail(meeting)
			slices.Reverse(way)
			var ring []string
			for _, seq := range slices.Concat(way, behind.trail(meeting)[1:], way[:1]) {
				ring = append(ring, b.tasks.at(seq).ID)
			}
			return cost, errCycle(ring)
		}
	}
}

// What a refusal tells of a long ring.
const (
	ringInMessage = 8
	ringInError   = 200
)

func errCycle(ring []string) *dibs.Error {
	shorten := func(limit int) []string {
		if len(ring) <= limit {
			return ring
		}
		return slices.Concat(ring[:limit-3], []string{"…"}, ring[len(ring)-2:])
	}
	return &dibs.Error{Code: dibs.ErrCycle, Cycle: shorten(ringInError), Message: fmt.Sprintf(
		"that would close a cycle of %d: %s; drop one of its edges", len(ring)-1, strings.Join(shorten(ringInMessage), " → "))}
}

// ringAmong returns a cycle, first node repeated last, in the graph of n nodes
// whose edges come into node i from before(i). It uses no recursion, since a
// plan may be one long chain.
func ringAmong(n int, before func(i int) []int) []int {
	const onPath, done = 1, 2
	mark, tried := make([]uint8, n), make([]int, n)
	for start := range n {
		for path := []int{start}; len(path) > 0 && mark[start] != done; {
			i := path[len(path)-1]
			mark[i] = onPath
			if tried[i] == len(before(i)) {
				mark[i], path = done, path[:len(path)-1]
				continue
			}
			next := before(i)[tried[i]]
			if tried[i]++; mark[next] == onPath {
				ring := append(path[slices.Index(path, next):], next)
				slices.Reverse(ring)
				return ring
			} else if mark[next] != done {
				path = append(path, next)
			}
		}
	}
	return nil
}
