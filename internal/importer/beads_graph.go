package importer

import (
	"cmp"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/dibs/dibs"
)

// In beads, a blocked parent blocks all below it and an edge can wait for a
// row's children. On a board only direct edges count, so both are spelled out
// as blocks edges.

// maxImpliedEdges bounds those edges, whose number is a product of two of the file's.
const maxImpliedEdges = 1_000_000

const parentChild = "parent-child"

// beadEdge stands on the row that waits, or on the child.
type beadEdge struct {
	IssueID     string         `json:"issue_id"`
	DependsOnID string         `json:"depends_on_id"`
	Type        string         `json:"type"`
	Metadata    jsontext.Value `json:"metadata"`
	CreatedBy   string         `json:"created_by"`
	CreatedAt   dibs.Time      `json:"created_at"`
}

// beadLink keeps, in a task's metadata, an edge that a board has no type for.
type beadLink struct {
	Type string `json:"type"`
	ID   string `json:"id"`
}

// beadGraph adds edges to a source, and keeps the first error.
type beadGraph struct {
	*Source
	waits   []beadWait
	implied int
	err     error
}

type beadWait struct {
	waiter, spawner *bead
	edge            dibs.Edge
}

func (s *Source) linkBeads(rows []*bead) error {
	g, byID := &beadGraph{Source: s}, make(map[string]*bead, len(rows))
	for _, b := range rows {
		byID[b.ID] = b
	}
	for _, b := range rows {
		for _, e := range b.Dependencies {
			e.IssueID, e.Type = cmp.Or(e.IssueID, b.ID), cmp.Or(e.Type, "blocks")
			g.translate(e, byID[e.DependsOnID], byID[e.IssueID])
		}
	}
	for _, w := range g.waits {
		g.waitForChildren(w)
	}
	for _, b := range rows {
		g.passBlockersDown(b)
	}
	return g.err
}

func (g *beadGraph) translate(e beadEdge, from, to *bead) {
	edge := dibs.Edge{FromTaskID: e.DependsOnID, ToTaskID: e.IssueID, Type: dibs.EdgeType(e.Type), CreatedBy: e.CreatedBy, CreatedAt: e.CreatedAt}
	switch {
	case from != nil && from.deleted() || to != nil && to.deleted():
		g.lost.addEdge("edges dropped: they touch a tombstone", edge)
		return
	case from == nil || to == nil:
		g.lost.addEdge(edgeWithoutTask, edge)
		return
	}
	var readable bool
	if edge.Metadata, readable = edgeMetadata(e.Metadata); !readable {
		g.lost.addEdge("edges whose metadata is no JSON object, taken as empty", edge)
	}
	switch e.Type {
	case "blocks", "conditional-blocks":
		if from.Status == "pinned" {
			g.keepAsLink("edges kept only in beads_links: a pinned row does not block", edge, to)
		} else {
			g.block(from, to, edge)
		}
	case parentChild:
		from.children = append(from.children, to)
		g.add(from, dibs.EdgeParentChild, to, edge)
	case "discovered-from":
		g.add(from, dibs.EdgeDiscoveredFrom, to, edge)
	case "waits-for":
		g.keepAsLink("waits-for edges, replaced by blocks edges from the present children", edge, to)
		g.waits = append(g.waits, beadWait{to, from, edge})
	default:
		g.keepAsLink("edges kept only in beads_links: a board has no such type", edge, to)
	}
}

// edgeMetadata reads an object, which bd puts inside a string.
func edgeMetadata(value jsontext.Value) (object dibs.JSON, readable bool) {
	if value.Kind() == '"' {
		value, _ = jsontext.AppendUnquote(nil, value) // it was read as valid JSON
	}
	if len(value) == 0 || value.Kind() == 'n' || string(value) == "{}" {
		return "", true
	}
	if value.Kind() != '{' || json.Unmarshal(value, &object) != nil {
		return "", false
	}
	return object, true
}

func (g *beadGraph) keepAsLink(why string, edge dibs.Edge, on *bead) {
	g.lost.addEdge(why, edge)
	on.links = append(on.links, beadLink{string(edge.Type), edge.FromTaskID})
}

func (g *beadGraph) add(from *bead, edgeType dibs.EdgeType, to *bead, edge dibs.Edge) {
	edge.FromTaskID, edge.Type, edge.ToTaskID = nameOf(from.ID), edgeType, nameOf(to.ID)
	g.err = cmp.Or(g.err, g.addEdge(to.place, edge))
}

func (g *beadGraph) block(from, to *bead, edge dibs.Edge) {
	if from.unfinished() && from != to {
		to.blockers = append(to.blockers, from)
	}
	g.add(from, dibs.EdgeBlocks, to, edge)
}

// mayImply counts work that the file does not spell out, and reports whether to go on.
func (g *beadGraph) mayImply(on *bead, edges int) bool {
	if g.implied += edges; g.implied > maxImpliedEdges && g.err == nil {
		g.err = faultAt(on.place, "blocked parents and waits-for edges imply more than %d edges, which is the limit", maxImpliedEdges)
	}
	return g.err == nil
}

// because is the metadata of an implied edge.
func because(key string, b *bead) dibs.JSON {
	metadata, _ := dibs.JSONOf(map[string]string{key: b.ID}) // the id was read as valid text
	return metadata
}

func (g *beadGraph) waitForChildren(w beadWait) {
	children := w.spawner.children
	if !g.mayImply(w.waiter, len(children)) {
		return
	}
	if gate, _ := w.edge.Metadata.GetString("gate"); gate == "any-children" {
		if slices.ContainsFunc(children, func(child *bead) bool { return child.Status == "closed" }) {
			return
		}
		if len(children) > 1 {
			g.lost.addEdge("waits for any one child, which now wait for all of them", w.edge)
		}
	}
	w.edge.Metadata = because("beads_waits_for", w.spawner)
	for _, child := range children {
		if child != w.waiter && child.unfinished() {
			g.block(child, w.waiter, w.edge)
		}
	}
}

// passBlockersDown makes whatever blocks top block its descendants too, through
// every parent that they have. One of them that blocks top itself could never
// become ready in beads; no edge can say that, so it is parked.
func (g *beadGraph) passBlockersDown(top *bead) {
	if !top.unfinished() || len(top.blockers) == 0 || g.err != nil {
		return
	}
	below, seen := []*bead{top}, map[*bead]bool{top: true}
	for i := 0; i < len(below); i++ {
		for _, child := range below[i].children {
			if g.mayImply(top, 1) && child.unfinished() && !seen[child] {
				below, seen[child] = append(below, child), true
			}
		}
	}
	if !g.mayImply(top, (len(below)-1)*len(top.blockers)) {
		return
	}
	isBlocker := map[*bead]bool{}
	for _, blocker := range top.blockers {
		if isBlocker[blocker] = true; seen[blocker] && blocker.stuckOn == nil {
			blocker.stuckOn = top
			g.lost.add("rows parked: they block an ancestor, which in beads blocks them in turn", "%s, below %s", blocker, top.ID)
		}
	}
	edge := dibs.Edge{Metadata: because("beads_inherited_from", top), CreatedBy: "beads"}
	for _, b := range below[1:] {
		for _, blocker := range top.blockers {
			// Two parked blockers would otherwise block each other.
			if !seen[blocker] || !isBlocker[b] {
				g.add(blocker, dibs.EdgeBlocks, b, edge)
			}
		}
	}
}
