package importer

import (
	"cmp"
	"database/sql"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/transport/lithos"
	"github.com/dibs/dibs/transport/mcpkit"
)

func TestARealLithosDatabase(t *testing.T) {
	type claim struct {
		TaskID    string    `json:"task_id"`
		Agent     string    `json:"agent"`
		Aspect    string    `json:"aspect"`
		ExpiresAt dibs.Time `json:"expires_at"`
	}
	type record = map[string]jsontext.Value
	type facts struct {
		Stats    map[string]int      `json:"stats"`
		Counts   map[string]int      `json:"counts"`
		ByStatus map[string]int      `json:"tasks_by_status"`
		ByType   map[string]int      `json:"tasks_by_type"`
		Edges    map[string]int      `json:"edges_by_type"`
		Findings map[string]int      `json:"findings_per_task"`
		Ready    []string            `json:"ready_ids"`
		Blocked  []string            `json:"blocked_ids"`
		Kinds    map[string][]string `json:"blocker_kinds"`
		Claims   []claim             `json:"live_claims"`
		Samples  []record            `json:"sample_tasks"`
	}
	var want facts
	ok(0, json.Unmarshal(ok(os.ReadFile(realFile(t, "lithos-coordination.expected.json")))(t), &want))(t)
	b := newBoard(t)
	report := b.load(realFile(t, "lithos-coordination.db"))
	report.expectLost(t, nil)

	s := b.stats()
	got := facts{
		Stats:    map[string]int{"agents": s.Agents, "active_tasks": s.Open, "open_claims": s.LiveClaims, "expired_claims": s.LapsedClaims},
		Counts:   map[string]int{"tasks": s.Tasks, "edges": s.Edges, "claims": s.LiveClaims + s.LapsedClaims, "agents": report.Agents.Added},
		ByStatus: map[string]int{}, ByType: map[string]int{}, Edges: map[string]int{}, Findings: map[string]int{}, Kinds: map[string][]string{},
	}
	for _, task := range b.query(dibs.ListRequest{}) {
		got.ByStatus[string(task.Status)]++
		got.ByType[string(task.TaskType)]++
		for _, e := range task.Edges {
			got.Edges[string(e.Type)]++
		}
		for range task.Findings {
			got.Findings[task.ID]++
			got.Counts["findings"]++
		}
		for _, c := range task.Claims {
			got.Claims = append(got.Claims, claim{task.ID, c.Agent, c.Aspect, c.ExpiresAt})
		}
	}
	for _, task := range b.query(dibs.ListRequest{Blocked: new(false), Order: dibs.NewestFirst}) {
		got.Ready = append(got.Ready, task.ID)
	}
	for _, task := range b.query(dibs.ListRequest{Blocked: new(true), Order: dibs.NewestFirst}) {
		got.Blocked = append(got.Blocked, task.ID)
		for _, blocker := range task.Blockers {
			got.Kinds[task.ID] = append(got.Kinds[task.ID], string(blocker.Kind))
		}
		slices.Sort(got.Kinds[task.ID])
	}
	tools := lithos.Tools().Tools
	get := tools[slices.IndexFunc(tools, func(tool mcpkit.Tool) bool { return tool.Name == "lithos_task_get" })].Handler
	for _, sample := range want.Samples {
		var answer map[string]record
		ok(0, json.Unmarshal(get(t.Context(), b.Client, []byte(`{"task_id":`+string(sample["id"])+`}`)).Structured, &answer))(t)
		delete(answer["task"], "updated_at") // which that Lithos did not have
		for key, value := range sample {
			sample[key] = ok(json.Marshal(value))(t)
		}
		got.Samples = append(got.Samples, answer["task"])
	}
	for _, claims := range [][]claim{got.Claims, want.Claims} {
		slices.SortFunc(claims, func(a, b claim) int { return cmp.Compare(a.ExpiresAt, b.ExpiresAt) })
	}
	same(t, "the board", got, want)
}

// ids spells @A to @E as UUIDs.
var ids = strings.NewReplacer("@A", uuid("a"), "@B", uuid("b"), "@C", uuid("c"), "@D", uuid("d"), "@E", uuid("e"))

func uuid(digit string) string { return strings.Repeat(digit, 8) + "-0000-4000-8000-000000000000" }

func database(t *testing.T, script string) string {
	dir := t.TempDir()
	db := ok(sql.Open("sqlite", filepath.Join(dir, "new.db")))(t)
	ok(db.Exec(ids.Replace(script)))(t)
	ok(0, db.Close())(t)
	path := filepath.Join(dir, "100% a#b.db")
	ok(0, os.Rename(filepath.Join(dir, "new.db"), path))(t)
	return path
}

func TestTheOldestLithosDatabase(t *testing.T) {
	path := database(t, `
		CREATE TABLE tasks (title, id, status, created_by, created_at TIMESTAMP, description, tags JSON, metadata JSON, completed_at TIMESTAMP);
		INSERT INTO tasks VALUES
			('b', '@B', 'open', 'ana', '2025-01-02 03:04:05', '', '["x"', '{"depends_on": ["@A", "@E", 7]}', NULL),
			('a', '@A', 'open', 'ana', '2025-01-01T00:00:00+00:00', NULL, NULL, '{"blocked_on": "@B"}', NULL),
			('c', '@C', 'completed', 'ana', '2025-01-03T00:00:00', NULL, '["x"]', '{"depends_on": "@A"}', '2025-01-04T00:00:00.5+00:00'),
			('d', '@D', 'cancelled', 'ana', '2025-01-05T00:00:00', NULL, 'null', '[1]', NULL);
		CREATE TABLE findings (id, task_id, agent, summary, knowledge_id, created_at);
		INSERT INTO findings VALUES ('f1', '@E', 'bo', 'orphan', NULL, '2025-01-01'), ('f2', '@A', 'bo', 'kept', 'k', '2025-01-01');`)
	before := ok(os.ReadFile(path))(t)
	b := newBoard(t)
	b.load(path).expectLost(t, map[string]int{"cannot be read": 2, "findings dropped": 1, "no id": 1, "one end is missing": 1, "cycle": 1})
	same(t, "the file", ok(os.ReadFile(path))(t), before)
	tasks := b.query(dibs.ListRequest{})
	same(t, "b", tasks[1].Task, dibs.Task{
		ID: uuid("b"), Title: "b", Status: "open", State: "blocked", TaskType: "task", CreatedBy: "ana", MaxAttempts: 5, Blanks: dibs.BlankDescription,
		CreatedAt: at("2025-01-02T03:04:05Z"), UpdatedAt: at("2025-01-02T03:04:05Z"), Metadata: dibs.JSON(ids.Replace(`{"depends_on":["@A","@E",7]}`)),
	})
	closed := at("2025-01-04T00:00:00.5Z")
	same(t, "the stamps of c and d", []dibs.Time{tasks[2].ResolvedAt, tasks[2].UpdatedAt, tasks[3].ResolvedAt, tasks[3].UpdatedAt}, []dibs.Time{closed, closed, 0, at("2025-01-05")})
	same(t, "findings", tasks[0].Findings, []dibs.Finding{{ID: "f2", Agent: "bo", Summary: "kept", KnowledgeID: new("k"), CreatedAt: at("2025-01-01")}})
	same(t, "edges", b.stats().Edges, 1)
}

func TestTheNewestLithosDatabaseWithDamage(t *testing.T) {
	b := newBoard(t)
	b.load(database(t, `
		PRAGMA journal_mode = WAL;
		CREATE TABLE tasks (id, title, status, task_type, created_by, created_at, updated_at, metadata, outcome, resolved_at, colour);
		INSERT INTO tasks VALUES
			('@A', '', 'open', 'task', '', '2025-01-01', '2025-02-01', '{"depends_on":["@C"]}', NULL, NULL, 1),
			('@B', 'b', 'completed', 'epic', 'ana', '2025-01-02', '2025-02-02', NULL, '', '2025-01-09', 1),
			('@C', 'c', 'open', 'gate', 'ana', '2025-01-03', 'never', '{}', NULL, NULL, 1),
			('old-1', 'd', 'paused', 'subtask', 'ana', '2025-01-04', NULL, NULL, NULL, NULL, 1);
		CREATE TABLE task_edges (id INTEGER PRIMARY KEY, from_task_id, to_task_id, type, metadata, created_by, created_at);
		INSERT INTO task_edges VALUES (1, '@B', '@A', 'parent_child', '{"w": 1}', 'bo', '2025-01-05'), (2, '@C', '@A', 'parent_child', NULL, 'bo', NULL),
			(3, '@A', '@B', 'likes', NULL, 'bo', NULL), (4, '@A', '@C', 'waits_on_gate', NULL, 'bo', NULL), (5, '@C', 'old-1', 'waits_on_gate', NULL, 'bo', NULL);
		CREATE TABLE claims (id INTEGER PRIMARY KEY, task_id, agent, aspect, claimed_at, expires_at);
		INSERT INTO claims VALUES (1, '@A', 'bo', 'code', '2025-01-06', '2999-01-01'), (2, '@A', 'cy', 'docs', '2025-01-06', '2025-01-07'),
			(3, '@B', 'bo', 'code', '2025-01-06', '2999-01-01');
		CREATE TABLE agents (id, name, type, first_seen_at, last_seen_at, metadata, archived_at);
		INSERT INTO agents VALUES ('bo', '', NULL, '2025-01-01', '2025-01-02', '{"m": 1}', '2025-01-03');`,
	)).expectLost(t, map[string]int{
		"columns": 1, "cannot be read": 1, "gates with": 1, "no UUID": 1, "statuses": 1, "types that": 1,
		"claims dropped": 1, "their type": 1, "a parent already": 1, "start at a gate": 1,
	})
	a := b.query(dibs.ListRequest{})[0]
	same(t, "updated_at", a.UpdatedAt, at("2025-02-01"))
	same(t, "live claims", a.Claims, []dibs.Claim{{Aspect: "code", Agent: "bo", Fence: dibs.Fence(at("2025-01-06")), ExpiresAt: at("2999-01-01")}})
	same(t, "lapsed claims", b.stats().LapsedClaims, 1)
	same(t, "edges", a.Edges, []dibs.Edge{{FromTaskID: uuid("b"), ToTaskID: a.ID, Type: "parent_child", Metadata: `{"w":1}`, CreatedBy: "bo", CreatedAt: at("2025-01-05")}})
	same(t, "an empty outcome", b.get(uuid("b")).Task.Blanks, dibs.BlankOutcome)
	same(t, "an unknown status", b.get("old-1").Task.State, dibs.StateParked)
	same(t, "the agent", ok(b.GetAgent(t.Context(), dibs.GetAgentRequest{ID: "bo"}))(t).Agent, dibs.Agent{
		ID: "bo", Name: new(""), Metadata: `{"m":1}`, FirstSeenAt: at("2025-01-01"), LastSeenAt: at("2025-01-02"), ArchivedAt: at("2025-01-03"),
	})
}

func TestOtherDatabasesAreRefused(t *testing.T) {
	other := database(t, `CREATE TABLE issues (id); CREATE TABLE tasks (id, title, status)`)
	cut := saved(t, string(ok(os.ReadFile(other))(t)[:200]))
	for _, path := range []string{other, cut, "testdata/plan.json"} {
		if _, err := readPath(t, path, FormatLithos); err == nil || !strings.Contains(err.Error(), "cannot be read as a Lithos") {
			t.Errorf("%s: %v", path, err)
		}
	}
}
