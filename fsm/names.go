package fsm

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/btree"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/actor"
)

// names finds a task by what callers call it.
type names struct {
	byID, byKey map[string]*task
	byIDHead    btree.Set[uint64] // the id's first eight digits, then the seq
	unsorted    []uint64          // takes its place while a snapshot is loaded
}

const (
	idLength        = 36
	idHeadDigits    = 8
	shownCandidates = 5
)

func newNames() names { return names{byID: map[string]*task{}, byKey: map[string]*task{}} }

func idHead(t *task, id string) uint64 {
	head, _ := strconv.ParseUint(id[:idHeadDigits], 16, 32)
	return head<<32 | uint64(t.seq)
}

func (n *names) reindex(t *task, before, next *actor.Record) {
	if before.ID == "" {
		n.byID[next.ID] = t
		if n.unsorted != nil {
			n.unsorted = append(n.unsorted, idHead(t, next.ID))
		} else {
			n.byIDHead.Insert(idHead(t, next.ID))
		}
	} else if next.ID == "" {
		delete(n.byID, before.ID)
		n.byIDHead.Delete(idHead(t, before.ID))
	}
	if before.Key != next.Key {
		if delete(n.byKey, before.Key); next.Key != "" {
			n.byKey[next.Key] = t
		}
	}
}

// expectTasks prepares for many tasks at once. No prefix finds them until sortNames.
func (n *names) expectTasks(tasks int) {
	n.byID, n.unsorted = make(map[string]*task, tasks), make([]uint64, 0, tasks)
}

// sortNames builds the tree in order, which is several times faster than at random.
func (n *names) sortNames() {
	slices.Sort(n.unsorted)
	for _, item := range n.unsorted {
		n.byIDHead.Load(item)
	}
	n.unsorted = nil
}

// exactly returns the task that has ref as its id or key, or nil.
func (n *names) exactly(ref string, rules dibs.Rules) *task {
	if t := n.byID[ref]; t != nil || rules&dibs.IDsOnly != 0 {
		return t
	}
	return n.byKey[ref]
}

// resolve returns the id that ref stands for. A whole id that no task has is
// no error here, since some refusals come before that one.
func (b *board) resolve(ref string, rules dibs.Rules) (string, *dibs.Error) {
	if t := b.exactly(ref, rules); t != nil {
		return t.ID, nil
	}
	prefix := strings.ToLower(strings.TrimSpace(ref))
	whole := dibs.IsUUID(prefix)
	if rules&dibs.IDsOnly != 0 {
		length := len([]rune(ref))
		if prefix, whole = ref, length >= idLength; length < dibs.MinIDPrefix {
			err := dibs.Invalid("task_id", "%q is too short; give at least %d characters of the id", ref, dibs.MinIDPrefix)
			err.TaskID = ref
			return "", err
		}
	}
	if whole {
		return prefix, nil
	}
	var matches []*task
	if len(prefix) >= dibs.MinIDPrefix {
		matches = b.withIDPrefix(prefix, func(*task) bool { return true })
	}
	switch len(matches) {
	case 0:
		return "", errNoTask(ref)
	case 1:
		return matches[0].ID, nil
	default:
		return "", errAmbiguous(ref, matches)
	}
}

// withIDPrefix returns the first few tasks that are wanted and whose id begins so, in id order.
func (b *board) withIDPrefix(prefix string, wanted func(*task) bool) (matches []*task) {
	// Imported ids may share their first digits by the thousand.
	if t := b.byID[prefix]; t != nil && wanted(t) {
		return []*task{t}
	}
	digits := prefix[:min(len(prefix), idHeadDigits)]
	low, err := strconv.ParseUint(digits, 16, 32)
	if err != nil {
		return nil
	}
	free := 4 * (idHeadDigits - len(digits))
	var lastHead uint64
	b.byIDHead.Ascend(low<<free<<32, func(item uint64) bool {
		head := item >> 32
		if head>>free != low || len(matches) >= shownCandidates && head != lastHead {
			return false
		}
		if t := b.tasks.at(uint32(item)); strings.HasPrefix(t.ID, prefix) && wanted(t) {
			matches = append(matches, t)
		}
		lastHead = head
		return true
	})
	slices.SortFunc(matches, func(a, b *task) int { return strings.Compare(a.ID, b.ID) })
	return matches[:min(len(matches), shownCandidates)]
}

// find returns the task that ref stands for.
func (b *board) find(ref string, rules dibs.Rules) (*task, *dibs.Error) {
	if t := b.exactly(ref, rules); t != nil {
		return t, nil
	}
	tasks, err := b.findAll([]string{ref}, rules)
	if err != nil {
		return nil, err
	}
	return tasks[0], nil
}

func (b *board) resolveAll(refs []string, rules dibs.Rules) (ids []string, err *dibs.Error) {
	ids = make([]string, len(refs))
	for i, ref := range refs {
		if ids[i], err = b.resolve(ref, rules); err != nil {
			return nil, err
		}
	}
	return ids, nil
}

// findAll resolves every ref before it looks for any task.
func (b *board) findAll(refs []string, rules dibs.Rules) ([]*task, *dibs.Error) {
	ids, err := b.resolveAll(refs, rules)
	if err != nil {
		return nil, err
	}
	tasks := make([]*task, len(ids))
	for i, id := range ids {
		if tasks[i] = b.byID[id]; tasks[i] == nil {
			return nil, errNoTask(refs[i])
		}
	}
	return tasks, nil
}

func errNoTask(ref string) *dibs.Error {
	return &dibs.Error{Code: dibs.ErrTaskNotFound, TaskID: ref, Message: fmt.Sprintf(
		"no task on this board has %.80q as its id, its key, or the first %d or more characters of its id", ref, dibs.MinIDPrefix)}
}

func errAmbiguous(ref string, matches []*task) *dibs.Error {
	err := &dibs.Error{Code: dibs.ErrAmbiguousID, TaskID: ref, Message: fmt.Sprintf("%q begins several ids; give more of the one you mean", ref)}
	for _, t := range matches {
		err.Candidates = append(err.Candidates, dibs.Candidate{ID: t.ID, Title: t.Title})
	}
	return err
}
