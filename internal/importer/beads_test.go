package importer

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/dibs/dibs"
)

// unblockedOpen returns the keys of the rows that were open in beads and have no blocker.
func (b board) unblockedOpen() (keys []string, blocked int) {
	for _, task := range b.query(dibs.ListRequest{MetadataMatch: `{"beads_status":"open"}`}) {
		if len(task.Blockers) == 0 {
			keys = append(keys, task.Key)
		} else {
			blocked++
		}
	}
	return keys, blocked
}

func TestRealBeadsExports(t *testing.T) {
	for name, want := range map[string]struct {
		tasks, completed, ready, blocked, bdReady, liveEdges int
		lost                                                 map[string]int
	}{
		"beads-large.jsonl.gz":    {2122, 2017, 80, 10, 63, 753, map[string]int{"are tombstones": 342, "touch a tombstone": 251, "a parent already": 4, "missing": 0}},
		"beads-dangling.jsonl.gz": {704, 403, 56, 235, 13, 715, map[string]int{"tombstone": 0, "missing": 30}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b := newBoard(t)
			report := b.load(realFile(t, name))
			ready, blocked := b.unblockedOpen()
			same(t, "tasks, completed, ready, blocked", []int{report.Tasks.Added, b.stats().Counts.Completed, len(ready), blocked},
				[]int{want.tasks, want.completed, want.ready, want.blocked})
			same(t, "edges between live rows", report.Edges.Added+report.lost("a parent already")+report.lost("beads_links"), want.liveEdges)
			for words, n := range want.lost {
				same(t, words, report.lost(words), n)
			}
			// bd ready lists epics, which pulls do not get, and hides ephemeral rows, which they do.
			bdReady := slices.DeleteFunc(ready, func(key string) bool {
				task := b.get(key).Task
				offered := task.State == dibs.StateReady || task.Metadata.Get("beads_type") == `"epic"`
				return !offered || task.Metadata.Get("beads_ephemeral") == "true"
			})
			same(t, "what bd ready lists", len(bdReady), want.bdReady)
		})
	}
}

func TestBeadsFields(t *testing.T) {
	b := newBoard(t)
	b.load("testdata/beads.jsonl").expectLost(t, map[string]int{
		"not issues": 1, "are tombstones": 1, "touch a tombstone": 1, "missing": 1, "no such type": 1, `"colour"`: 1,
	})
	lexer := b.get("x-2")
	same(t, "a taken row", lexer.Task, dibs.Task{
		ID: lexer.Task.ID, Key: "x-2", Title: "Write the lexer", Description: "Für alle Wörter", Status: "open", State: "ready",
		TaskType: "task", Priority: 3, Tags: []string{"core"}, ParentTaskID: b.get("x-1").Task.ID, MaxAttempts: 5,
		CreatedAt: at("2026-03-02T18:00:00.123456Z"), UpdatedAt: at("2026-03-03"),
		Metadata: `{"n":9007199254740993,"beads_assignee":"ana","beads_links":[{"type":"related","id":"x-3"}],` +
			`"beads_notes":"see the grammar","beads_status":"in_progress","beads_type":"feature"}`,
	})
	same(t, "comments", lexer.Findings, []dibs.Finding{{ID: lexer.Findings[0].ID, Agent: "bo", Summary: "half done", CreatedAt: at("2026-03-02T20:00:00Z")}})
	var got []string
	for _, task := range b.query(dibs.ListRequest{}) {
		got = append(got, fmt.Sprint(task.Key, " ", task.State, " ", task.Priority, " ", task.Outcome, task.Description))
	}
	same(t, "oldest first", got, []string{"x-3 completed 4 MIT", "x-1 waiting 2 ", "x-2 ready 3 Für alle Wörter", "x-5 blocked 1 After the lexer"})
	same(t, "closed_at", b.get("x-3").Task.ResolvedAt, at("2026-02-02"))
}

// beadsOf spells rows as "ID STATUS TYPE:TARGET...". A word with a quote is more JSON.
func beadsOf(rows ...string) string {
	var text strings.Builder
	for _, row := range rows {
		words := strings.Fields(row)
		var edges []string
		fmt.Fprintf(&text, `{"id":%q,"title":"t","status":%q`, words[0], words[1])
		for _, word := range words[2:] {
			switch kind, target, _ := strings.Cut(word, ":"); {
			case word[0] == '"':
				text.WriteString("," + word)
			case kind == "any":
				edges = append(edges, fmt.Sprintf(`{"depends_on_id":%q,"type":"waits-for","metadata":"{\"gate\":\"any-children\"}"}`, target))
			default:
				edges = append(edges, fmt.Sprintf(`{"depends_on_id":%q,"type":%q}`, target, strings.Replace(kind, "parent", parentChild, 1)))
			}
		}
		fmt.Fprintf(&text, ",\"dependencies\":[%s]}\n", strings.Join(edges, ","))
	}
	return text.String()
}

func TestBeadsStates(t *testing.T) {
	for name, c := range map[string]struct {
		rows   []string
		states string
		lost   map[string]int
	}{
		"by hand": {[]string{"a blocked", "b deferred", "c pinned", "d review", `e open "pinned":true`, `f open "defer_until":"2999-01-01"`,
			`g open "defer_until":"2001-01-01"`, "h hooked"}, "parked parked parked parked parked parked ready ready", nil},
		"not work": {[]string{`a open "issue_type":"gate"`, `b open "issue_type":"molecule"`, `c open "issue_type":"spike"`, "d open blocks:a"},
			"waiting waiting ready blocked", nil},
		"other case":        {[]string{"a Closed", "b OPEN", `c open "issue_type":"Epic"`}, "completed ready waiting", nil},
		"a pinned blocker":  {[]string{"a pinned", "b open blocks:a"}, "parked ready", map[string]int{"pinned row": 1}},
		"conditional":       {[]string{"a deferred", "b open conditional-blocks:a"}, "parked blocked", nil},
		"a closed ancestor": {[]string{"a open", "b open blocks:a", "c closed parent:b", "d open parent:c"}, "ready blocked completed ready", nil},
		"a blocked second parent": {[]string{"a open", "b open blocks:a", "c open parent:a parent:b", "d open parent:c"},
			"ready blocked blocked blocked", map[string]int{"a parent already": 1}},
		"a ring":            {[]string{"a open blocks:b", "b open blocks:a", "c open blocks:c"}, "blocked ready ready", map[string]int{"cycle": 2}},
		"a ring of parents": {[]string{"a open parent:b blocks:c", "b open parent:a", "c open"}, "blocked blocked ready", map[string]int{"cycle": 1}},
		"a parent that waits for its children": {[]string{"a open blocks:b blocks:c", "b open parent:a", "c open parent:a", "d open parent:a"},
			"blocked parked parked blocked", map[string]int{"block an ancestor": 2}},
		"waits-for": {[]string{"a open", "b open parent:a", "c closed parent:a", "d open waits-for:a", "e open any:a", "f open waits-for:b"},
			"ready ready completed blocked ready ready", map[string]int{"waits-for": 3}},
		"any of two":    {[]string{"a open", "b open parent:a", "c open parent:a", "d open any:a"}, "ready ready ready blocked", map[string]int{"waits-for": 1, "any one child": 1}},
		"a repeated id": {[]string{`a closed "updated_at":"2026-01-02"`, `a open "updated_at":"2026-01-01"`, "b open", "b closed"}, "completed completed", map[string]int{"same id": 2}},
	} {
		t.Run(name, func(t *testing.T) {
			b, want := newBoard(t), map[string]dibs.State{}
			b.load(saved(t, beadsOf(c.rows...))).expectLost(t, c.lost)
			for i, state := range strings.Fields(c.states) {
				want[string(rune('a'+i))] = dibs.State(state)
			}
			same(t, "states", b.states(), want)
		})
	}
}

// The rule of beads, worked out apart from the importer on random graphs
// without cycles, must give the board's ready set, also as work gets done.
func TestReadinessAgreesWithBeads(t *testing.T) {
	const size = 25
	for seed := range uint64(40) {
		random := rand.New(rand.NewPCG(seed, 0))
		status, blockers, parents := make([]string, size), make([][]int, size), make([][]int, size)
		var rows []string
		for i := range size {
			status[i] = []string{"open", "open", "open", "open", "closed", "pinned", "hooked", "deferred"}[random.IntN(8)]
			row := fmt.Sprint("r", i, " ", status[i])
			for range random.IntN(min(i, 3) + 1) {
				if other := random.IntN(i); random.IntN(3) == 0 {
					blockers[i], row = append(blockers[i], other), fmt.Sprint(row, " blocks:r", other)
				} else {
					parents[i], row = append(parents[i], other), fmt.Sprint(row, " parent:r", other)
				}
			}
			rows = append(rows, row)
		}
		live := func(i int) bool { return status[i] != "closed" && status[i] != "pinned" }
		var blocked func(int) bool
		blocked = func(i int) bool {
			return live(i) && (slices.ContainsFunc(blockers[i], live) || slices.ContainsFunc(parents[i], blocked))
		}
		b := newBoard(t)
		b.load(saved(t, beadsOf(rows...)))
		for {
			states, next := b.states(), -1
			for i := range size {
				ready := (status[i] == "open" || status[i] == "hooked") && !blocked(i)
				if got := states[fmt.Sprint("r", i)]; ready != (got == dibs.StateReady) {
					t.Fatalf("seed %d: r%d is %s, but ready is %v in\n%s", seed, i, got, ready, strings.Join(rows, "\n"))
				} else if ready {
					next = i
				}
			}
			if next < 0 {
				break
			}
			status[next] = "closed"
			ok(b.Complete(t.Context(), dibs.CompleteRequest{TaskID: fmt.Sprint("r", next)}))(t)
		}
	}
}

func TestRowsWithoutIDsOrWithUUIDs(t *testing.T) {
	const id = "AAAAAAAA-0000-4000-8000-000000000000"
	b := newBoard(t)
	report := b.load(saved(t, `{"title":"a"}`+"\n"+`{"title":"a"}`+"\n"+beadsOf(id+" open", "b open blocks:"+id)))
	same(t, "tasks", report.Tasks.Added, 4)
	same(t, "the blocker", b.get("b").Blockers[0].TaskID, strings.ToLower(id))
}

func TestWhatIsTooLargeIsCutAndReported(t *testing.T) {
	b, long := newBoard(t), strings.Repeat("é", dibs.MaxTextBytes)
	b.load(saved(t, fmt.Sprintf(`{"id":"a","title":%q,"description":%[1]q,"notes":%[1]q,"labels":[%[1]q]}`, long))).expectLost(t, map[string]int{pastLimit: 4})
	task := b.get("a").Task
	same(t, "metadata", task.Metadata, `{"beads_status":"open","beads_type":"task"}`)
	same(t, "the description's beginning", task.Description[:1000], long[:1000])
}

func TestTooManyImpliedEdgesAreRefused(t *testing.T) {
	rows := []string{"top open"}
	for i := range 1001 {
		rows[0] += fmt.Sprint(" blocks:b", i)
		rows = append(rows, fmt.Sprint("b", i, " open"), fmt.Sprint("c", i, " open parent:top"))
	}
	if _, err := readText([]byte(beadsOf(rows...)), ""); err == nil || !strings.Contains(err.Error(), "line 1: blocked parents") {
		t.Errorf("got %v", err)
	}
}
