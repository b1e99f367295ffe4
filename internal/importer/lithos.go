package importer

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"slices"

	"github.com/go-json-experiment/json"

	"github.com/dibs/dibs"
)

// lithosFile is a coordination.db of any age.
type lithosFile struct {
	tasks, edges, claims, findings, agents table
}

func readLithos(ctx context.Context, path string) (*Source, error) {
	s := newSource(FormatLithos)
	file, err := s.loadLithos(ctx, path)
	if err != nil {
		return nil, cmp.Or(ctx.Err(), error(dibs.Errorf(dibs.ErrInvalidInput, "this cannot be read as a Lithos coordination.db: %v", err)))
	}
	if err := s.addLithosTasks(file); err != nil {
		return nil, err
	}
	for _, r := range file.edges.rows {
		err = cmp.Or(err, s.addLithosEdge(r.place, dibs.Edge{
			FromTaskID: nameOf(r.text("from_task_id")), ToTaskID: nameOf(r.text("to_task_id")), Type: dibs.EdgeType(r.text("type")),
			Metadata: r.object("metadata"), CreatedBy: r.text("created_by"), CreatedAt: r.time("created_at"),
		}))
	}
	if !slices.Contains(file.tasks.present, "task_type") {
		err = cmp.Or(err, s.addMetadataEdges())
	}
	for _, r := range file.agents.rows {
		err = cmp.Or(err, s.addAgent(r.place, dibs.Agent{
			ID: r.text("id"), Name: r.optional("name"), Type: r.optional("type"), Metadata: r.object("metadata"),
			FirstSeenAt: r.time("first_seen_at"), LastSeenAt: r.time("last_seen_at"), ArchivedAt: r.time("archived_at"),
		}))
	}
	if err != nil {
		return nil, err
	}
	s.sortByAge()
	return s, nil
}

// loadLithos reads in one transaction, so the tables agree even if Lithos is running.
func (s *Source) loadLithos(ctx context.Context, path string) (*lithosFile, error) {
	db, err := openReadOnly(path)
	if err != nil {
		return nil, err
	}
	defer db.Close()
	tx, err := db.BeginTx(ctx, &sql.TxOptions{ReadOnly: true})
	if err != nil {
		return nil, err
	}
	defer func() { _ = tx.Rollback() }() // nothing was written
	read := func(name string, columns ...string) (t table) {
		if err == nil {
			t, err = s.readTable(ctx, tx, name, columns...)
		}
		return t
	}
	file := &lithosFile{
		tasks: read("tasks", "id", "title", "description", "status", "task_type", "created_by", "created_at",
			"tags", "metadata", "outcome", "resolved_at", "completed_at", "updated_at"),
		edges:    read("task_edges", "id", "from_task_id", "to_task_id", "type", "metadata", "created_by", "created_at"),
		claims:   read("claims", "id", "task_id", "agent", "aspect", "claimed_at", "expires_at"),
		findings: read("findings", "id", "task_id", "agent", "summary", "knowledge_id", "created_at"),
		agents:   read("agents", "id", "name", "type", "first_seen_at", "last_seen_at", "metadata", "archived_at"),
	}
	for _, column := range []string{"id", "title", "status", "created_by"} {
		if err == nil && !slices.Contains(file.tasks.present, column) {
			err = errors.New("it has no table tasks with a column " + column)
		}
	}
	return file, err
}

func (s *Source) addLithosTasks(file *lithosFile) error {
	tasks, byID := make([]dibs.Detail, len(file.tasks.rows)), map[string]*dibs.Detail{}
	for i, r := range file.tasks.rows {
		tasks[i] = s.lithosTask(r)
		byID[r.text("id")] = &tasks[i]
	}
	for _, r := range file.findings.rows {
		t := byID[r.text("task_id")]
		if t == nil {
			s.lost.add("findings dropped: their task is missing", "%s, on %s", r.place, r.text("task_id"))
			continue
		}
		t.Findings = append(t.Findings, dibs.Finding{
			ID: r.text("id"), Agent: r.text("agent"), Summary: r.text("summary"),
			KnowledgeID: r.optional("knowledge_id"), CreatedAt: r.time("created_at"),
		})
	}
	for _, r := range file.claims.rows {
		t := byID[r.text("task_id")]
		if t == nil || t.Status != dibs.StatusOpen {
			s.lost.add("claims dropped: their task is missing or closed", "%s, on %s", r.place, r.text("task_id"))
			continue
		}
		t.Claims = append(t.Claims, dibs.Claim{
			Agent: r.text("agent"), Aspect: r.text("aspect"),
			Fence: dibs.Fence(max(r.time("claimed_at"), 0)), ExpiresAt: r.time("expires_at"),
		})
	}
	for i, r := range file.tasks.rows {
		// The latest come last, and so stay if there are too many.
		slices.SortStableFunc(tasks[i].Claims, func(a, b dibs.Claim) int { return cmp.Compare(a.ExpiresAt, b.ExpiresAt) })
		s.fit(r.place, &tasks[i])
		if err := s.addTask(r.place, tasks[i]); err != nil {
			return err
		}
	}
	return nil
}

func (s *Source) lithosTask(r tableRow) dibs.Detail {
	t := named(r.text("id"))
	if t.ID == "" {
		s.lost.add("ids that are no UUID, kept as keys beside new ids", "%s", r.place)
	}
	t.Title, t.Description, t.Outcome = r.text("title"), r.text("description"), r.text("outcome")
	t.Blanks = r.blank("description", dibs.BlankDescription) | r.blank("outcome", dibs.BlankOutcome)
	t.Tags, t.Metadata, t.CreatedBy = r.list("tags"), r.object("metadata"), r.text("created_by")
	t.CreatedAt, t.UpdatedAt = r.time("created_at"), r.time("updated_at")
	t.ResolvedAt = cmp.Or(r.time("resolved_at"), r.time("completed_at"))

	switch t.Status = cmp.Or(dibs.Status(r.text("status")), dibs.StatusOpen); t.Status {
	case dibs.StatusOpen, dibs.StatusCompleted, dibs.StatusCancelled:
	default:
		s.lost.add("statuses that are not known, taken as open and parked", "%s: %.40q", r.place, t.Status)
		t.Status, t.Parked = dibs.StatusOpen, &dibs.Parking{Reason: "its status in Lithos was " + string(t.Status)}
	}
	switch t.TaskType = dibs.TaskType(r.text("task_type")); t.TaskType {
	case "", dibs.TypeTask, dibs.TypeEpic:
	case dibs.TypeGate:
		if _, _, err := dibs.CheckGate(t.Metadata); err != nil {
			s.lost.add("gates with a bad gate_type or ready_at, taken as human ones", "%s", r.place)
			t.Metadata = t.Metadata.Merge(`{"gate_type":"human"}`)
		}
	default:
		s.lost.add("types that are not known, taken as task", "%s: %.40q", r.place, t.TaskType)
		t.TaskType = dibs.TypeTask
	}
	return t
}

var edgeTypes = []dibs.EdgeType{dibs.EdgeBlocks, dibs.EdgeWaitsOnGate, dibs.EdgeParentChild, dibs.EdgeDiscoveredFrom}

func (s *Source) addLithosEdge(place string, e dibs.Edge) error {
	switch {
	case !slices.Contains(edgeTypes, e.Type):
		s.lost.addEdge("edges dropped: their type is not known", e)
	case !s.has(e.FromTaskID) || !s.has(e.ToTaskID):
		s.lost.addEdge(edgeWithoutTask, e)
	default:
		s.fitMetadata(place, &e.Metadata)
		return s.addEdge(place, e)
	}
	return nil
}

// addMetadataEdges reads dependencies from where Lithos kept them before it had edges.
func (s *Source) addMetadataEdges() (err error) {
	for _, t := range s.tasks {
		name := cmp.Or(t.ID, t.Key)
		for key, value := range t.Metadata.Members() {
			if t.Status != dibs.StatusOpen || key != "depends_on" && key != "blocked_on" || value == "null" {
				continue
			}
			if value[0] != '[' {
				value = "[" + value + "]"
			}
			var items []any
			_ = json.Unmarshal([]byte(value), &items) // it is valid JSON, and a list
			for _, item := range items {
				id, isText := item.(string)
				if !isText {
					s.lost.add("dependencies in metadata that are no id", "%s: %v", s.placeOf[name], item)
					continue
				}
				err = cmp.Or(err, s.addLithosEdge(s.placeOf[name],
					dibs.Edge{FromTaskID: nameOf(id), ToTaskID: name, Type: dibs.EdgeBlocks, CreatedBy: t.CreatedBy}))
			}
		}
	}
	return err
}
