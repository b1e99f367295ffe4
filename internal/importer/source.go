package importer

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/dibs/dibs"
)

// Source is a file that has been read and checked, in the terms of a board.
type Source struct {
	format Format
	tasks  []dibs.Detail // without their edges
	edges  []dibs.Edge   // their ends are names: ids or keys
	agents []dibs.Agent
	lost   losses

	placeOf map[string]string // of each task's id and key, such as "line 3"
	linked  map[link]bool
	outside []outsider
}

type link struct {
	from, to string
	edgeType dibs.EdgeType
}

// outsider is a name that must stand for a task on the board.
type outsider struct{ name, place string }

func newSource(format Format) *Source {
	return &Source{format: format, placeOf: map[string]string{}, linked: map[link]bool{}}
}

// Records is how many tasks, edges and agents an import goes through.
func (s *Source) Records() int { return len(s.tasks) + len(s.edges) + len(s.agents) }

func faultAt(place, format string, args ...any) error {
	return dibs.Errorf(dibs.ErrInvalidInput, "%s: %s", place, fmt.Sprintf(format, args...))
}

func line(number int) string { return fmt.Sprint("line ", number) }

// check refuses now what the board would refuse later, in a request of one record.
func check(place string, req dibs.Request, rules dibs.Rules) error {
	if _, err := dibs.NewCall(dibs.Scope{Rules: rules}, req); err != nil {
		_, problem, _ := strings.Cut(err.Message, "[0].")
		return faultAt(place, "%s", cmp.Or(problem, err.Message))
	}
	return nil
}

// named keeps another tool's id as the task's key, or as its id if it is a UUID.
func named(id string) dibs.Detail {
	if dibs.IsUUID(id) {
		return dibs.Detail{Task: dibs.Task{ID: strings.ToLower(id)}}
	}
	return dibs.Detail{Task: dibs.Task{Key: id}}
}

// nameOf is what edges call the task that [named] makes of id.
func nameOf(id string) string {
	t := named(id)
	return cmp.Or(t.ID, t.Key)
}

func (s *Source) addTask(place string, t dibs.Detail) error {
	if err := check(place, &dibs.ImportRequest{Tasks: []dibs.Detail{t}}, dibs.Verbatim); err != nil {
		return err
	}
	for _, name := range []string{t.ID, t.Key} {
		if first, taken := s.placeOf[name]; taken && name != "" {
			return faultAt(place, "%q names the task of %s too", name, first)
		}
		s.placeOf[name] = place
	}
	edges := t.Edges
	t.Edges, t.Blockers = nil, nil
	s.fitRequest(place, &t)
	s.tasks = append(s.tasks, t)
	for _, e := range edges {
		if err := s.addEdge(place, e); err != nil {
			return err
		}
	}
	return nil
}

func (s *Source) has(name string) bool { return name != "" && s.placeOf[name] != "" }

func (s *Source) addEdge(place string, e dibs.Edge) error {
	if l := (link{e.FromTaskID, e.ToTaskID, e.Type}); !s.linked[l] {
		s.linked[l], s.edges = true, append(s.edges, e)
		return check(place, &dibs.ImportRequest{Edges: []dibs.Edge{e}}, dibs.Verbatim)
	}
	return nil
}

func (s *Source) addAgent(place string, a dibs.Agent) error {
	s.agents = append(s.agents, a)
	return check(place, &dibs.ImportRequest{Agents: []dibs.Agent{a}}, dibs.Verbatim)
}

// sortByAge matters because a board lists and offers tasks in their order of
// arrival. A task without a stamp will be stamped now, so it goes last.
func (s *Source) sortByAge() {
	slices.SortStableFunc(s.tasks, func(a, b dibs.Detail) int {
		return cmp.Compare(cmp.Or(a.CreatedAt, math.MaxInt64), cmp.Or(b.CreatedAt, math.MaxInt64))
	})
}
