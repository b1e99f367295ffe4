package fsm

import (
	"fmt"
	"iter"
	"strings"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/actor"
)

// idPrefix spells any beginning of a UUID as ids are stored.
func idPrefix(ref string) string {
	var prefix []byte
	for _, digit := range []byte(strings.ReplaceAll(strings.TrimSpace(ref), "-", "")) {
		if n := len(prefix); n == 8 || n == 13 || n == 18 || n == 23 {
			prefix = append(prefix, '-')
		}
		if 'A' <= digit && digit <= 'Z' {
			digit += 'a' - 'A'
		}
		prefix = append(prefix, digit)
	}
	return string(prefix)
}

// findCard returns the one task with a card whose id begins with ref. A refusal names field.
func (b *board) findCard(field, ref string) (*task, *dibs.Error) {
	matches := b.withIDPrefix(idPrefix(ref), (*task).HasCard)
	if len(matches) == 1 {
		return matches[0], nil
	}
	err := &dibs.Error{Code: dibs.ErrTaskNotFound, TaskID: ref, Message: fmt.Sprintf("no task has an id that begins with %.80q", ref)}
	if len(matches) > 1 {
		err = errAmbiguous(ref, matches)
	}
	err.Field = field
	return nil, err
}

// findDependencies finds, without repeats, cards other than own.
func (b *board) findDependencies(refs []string, own *task) (tasks []*task, err *dibs.Error) {
	seen := map[*task]bool{}
	for _, ref := range refs {
		t, err := b.findCard("depends_on", ref)
		switch {
		case err != nil:
			return nil, err
		case t == own:
			return nil, errCycle([]string{t.ID, t.ID})
		case !seen[t]:
			tasks, seen[t] = append(tasks, t), true
		}
	}
	return tasks, nil
}

// cardSource is the tasks and edges of a board, as they are or as they were frozen.
type cardSource struct {
	stateAt func(seq uint32) *actor.State
	graph   *graph
}

func (b *board) cards() cardSource { return cardSource{b.tasks.stateAt, &b.graph} }

func (b *board) card(t *task) *dibs.Card { return new(b.cards().card(t.seq)) }

// card shares its findings with the task.
func (c cardSource) card(seq uint32) dibs.Card {
	s, t := c.stateAt(seq), &task{seq: seq}
	card := s.Card()
	card.Findings, card.DependsOn, card.Dependents = s.Findings, c.farIDs(c.graph.into(t, blocks.only())), c.farIDs(c.graph.from(t, blocks.only()))
	return card
}

func (c cardSource) farIDs(edges iter.Seq[edgeKey]) (ids []string) {
	for k := range edges {
		if far := c.stateAt(k.far()); far.HasCard() {
			ids = append(ids, far.ID)
		}
	}
	return ids
}

// listCards freezes the board and leaves the search, which has no index, to
// whoever wants the answer. It needs the write lock.
func (b *board) listCards(filter *dibs.CardFilter) func(*dibs.SurveyReply) {
	pages := b.tasks.freeze()
	frozen := cardSource{
		stateAt: func(seq uint32) *actor.State { return pages[seq/pageSize][seq%pageSize] },
		graph:   &graph{outgoing: *b.graph.outgoing.Copy(), incoming: *b.graph.incoming.Copy()},
	}
	return func(reply *dibs.SurveyReply) {
		p := newPager(filter.Page, func(seq uint32) (dibs.Time, string) { return frozen.stateAt(seq).UpdatedAt, frozen.stateAt(seq).ID })
		for page, states := range pages {
			for i, s := range states {
				if s != nil && s.HasCard() && (filter.Stage == "" || s.Stage() == filter.Stage) && (filter.Owner == "" || s.Owner() == filter.Owner) {
					p.offer(uint32(page*pageSize + i))
				}
			}
		}
		for _, seq := range p.rows() {
			reply.Cards = append(reply.Cards, frozen.card(seq))
		}
		reply.TotalCards = p.total
	}
}

// countCards counts the tasks of type task in some classes.
func (b *board) countCards(classes ...class) (count int) {
	work := b.types.set(string(dibs.TypeTask))
	for _, c := range classes {
		count += int(b.byClass[c].AndCardinality(work))
	}
	return count
}

func (b *board) openCards() int {
	return b.countCards(classReady, classBlocked, classClaimed, classParked)
}
