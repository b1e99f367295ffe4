package lithos_test

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/internal/server"
	"github.com/dibs/dibs/internal/testcluster"
)

// expect runs script lines, in which each %[1]q and so on is one of args.
func (p *peer) expect(script string, args ...any) {
	p.t.Helper()
	bound := bindings{}
	for _, arg := range args {
		bound.substitute(arg)
	}
	for i, line := range strings.Split(strings.TrimSpace(fmt.Sprintf(script, args...)), "\n") {
		s := parseStep(p.t, i, strings.TrimSpace(line))
		if err := p.replay(s, bound); err != nil {
			p.t.Fatalf("%s: %v", strings.TrimSpace(line), err)
		}
	}
}

func (p *peer) seed(tasks ...dibs.Task) {
	p.t.Helper()
	var req dibs.ImportRequest
	for _, task := range tasks {
		req.Tasks = append(req.Tasks, dibs.Detail{Task: task})
	}
	if _, err := p.native.Import(p.t.Context(), req); err != nil {
		p.t.Fatal(err)
	}
}

func TestPrefixes(t *testing.T) {
	p := newPeer(t)
	id := func(n int) string { return fmt.Sprintf("abcdef%02d-0000-4000-8000-000000000000", n) }
	for n := 6; n > 0; n-- {
		p.seed(dibs.Task{ID: id(n), Key: fmt.Sprint("the-key-", n), Title: fmt.Sprint("T", n)})
	}
	p.expect(`
		task_cancel {"task_id":"abcdef01","agent":"a"} -> {"task_id":%[1]q}
		task_get {"task_id":"abcdef"} -> {"code":"ambiguous_id_prefix","candidates":[{"id":%[1]q,"title":"T1"},{"id":%[2]q},{"title":"T3"},{"title":"T4"},{"title":"T5"}]}
		task_claim {"task_id":"abcdef0","aspect":"x","agent":"a"} -> ambiguous_id_prefix
		task_create {"title":"x","agent":"a","depends_on":["abcdef"],"task_type":"bug"} -> ambiguous_id_prefix
		task_get {"task_id":"ABCDEF02"} -> task_not_found
		task_get {"task_id":"the-key-2"} -> task_not_found
		task_get {"task_id":"abcde"} -> invalid_input
		task_create {"title":"x","agent":"a","parent_task_id":"abcdef01-","depends_on":["abcdef02",%[2]q]} -> {"parent_task_id":%[1]q,"depends_on":[%[2]q,%[2]q]}
		task_edge_list {"task_id":"abcdef02"} -> {"edges":[{"from_task_id":%[2]q,"direction":"outgoing"}]}
		task_edge_upsert {"from_task_id":"abcdef02","to_task_id":%[2]q,"type":"blocks","agent":"a"} -> self_edge
		task_spawn {"source_task_id":"abcdef02","title":"x","agent":"a"} -> {"source_task_id":%[2]q}`, id(1), id(2))
}

func TestTimesAreInstantsAndStampsHaveSixDigits(t *testing.T) {
	p := newPeer(t)
	noon := dibs.TimeOf(time.Date(2020, 5, 1, 12, 0, 0, 0, time.UTC))
	p.seed(dibs.Task{ID: unknownID, Title: "old", Status: dibs.StatusCompleted, CreatedAt: noon, ResolvedAt: noon})
	p.expect(`
		task_list {"since":"2020-05-01T14:00:00+02:00"} -> {"tasks":[{"id":%[1]q,"created_at":"2020-05-01T12:00:00.000000+00:00*"}]}
		task_list {"since":"2020-05-01T11:00:01-01:00"} -> {"tasks":[]}
		task_list {"resolved_since":"2020-05-01 12:00:00"} -> {"tasks":[{"id":%[1]q}]}
		task_list {"resolved_since":"2020-05-01T12:00:00.000001Z"} -> {"tasks":[]}
		task_update {"task_id":%[1]q,"agent":"a","title":"x","expected_updated_at":"2020-05-01T12:00:00Z"} -> version_conflict
		task_update {"task_id":%[1]q,"agent":"a","title":"x","expected_updated_at":"2020-05-01T12:00:00.000000+00:00"} -> {"success":true}`, unknownID)
}

func TestNumbersStayExactAndMatchByValue(t *testing.T) {
	p := newPeer(t)
	const metadata = `{"n":1,"big":123456789012345678901234567890}`
	p.create(`,"metadata":` + metadata)
	for filter, found := range map[string]bool{
		`{"n":1.0}`: true, `{"n":"1"}`: false, `{"n":true}`: false,
		`{"big":123456789012345678901234567890}`: true, `{"big":123456789012345678901234567891}`: false,
	} {
		if got := p.text("task_list", `{"metadata_match":%s}`, filter); found && !strings.Contains(got, metadata) || !found && got != `{"tasks":[]}` {
			t.Errorf("%s gave %s", filter, got)
		}
	}
}

func TestClaimsLapseAndLinger(t *testing.T) {
	p := newPeer(t, func(c *server.Config) { c.DefaultLease, c.MaxLease = time.Second, time.Second })
	id := p.create("")
	p.ok("task_claim", `{"task_id":%q,"aspect":"x","agent":"ana"}`, id)
	p.ok("task_claim", `{"task_id":%q,"aspect":"y","agent":"ana","ttl_minutes":60}`, id)
	testcluster.Eventually(t, "both have lapsed", func() bool { return p.ok("stats", "{}")["expired_claims"] == 2.0 })
	p.expect(`
		task_status {} -> {"tasks":[{"id":%[1]q,"claims":[]}]}
		task_renew {"task_id":%[1]q,"aspect":"x","agent":"ana"} -> claim_not_found
		task_release {"task_id":%[1]q,"aspect":"x","agent":"bo"} -> claim_not_found
		task_release {"task_id":%[1]q,"aspect":"x","agent":"ana"} -> {"success":true}
		stats {} -> {"open_claims":0,"expired_claims":1}`, id)
	p.ok("task_claim", `{"task_id":%q,"aspect":"y","agent":"bo"}`, id)
	p.expect(`
		task_renew {"task_id":%[1]q,"aspect":"y","agent":"ana"} -> claim_not_found
		task_release {"task_id":%[1]q,"aspect":"y","agent":"ana"} -> claim_not_found`, id)
}

func TestAClaimWithATokenIsNeverEnded(t *testing.T) {
	p := newPeer(t)
	id, ana := p.create(""), p.native.As("ana")
	held, err := ana.Claim(t.Context(), dibs.ClaimRequest{TaskID: id})
	if err != nil {
		t.Fatal(err)
	}
	p.expect(`
		task_status {} -> {"tasks":[{"claims":[{"agent":"ana","aspect":"work","token":"$absent"}]}]}
		task_claim {"task_id":%[1]q,"aspect":"work","agent":"ana"} -> claim_failed
		task_renew {"task_id":%[1]q,"aspect":"work","agent":"ana"} -> claim_not_found
		task_release {"task_id":%[1]q,"aspect":"work","agent":"ana"} -> claim_not_found
		task_complete {"task_id":%[1]q,"agent":"ana"} -> claim_failed
		task_cancel {"task_id":%[1]q,"agent":"ana"} -> claim_failed
		task_update {"task_id":%[1]q,"agent":"ana","title":"x"} -> claim_failed
		finding_post {"task_id":%[1]q,"agent":"bo","summary":"s"} -> {"title":"t"}
		task_claim {"task_id":%[1]q,"aspect":"review","agent":"bo"} -> {"success":true}`, id)
	if _, err := ana.Release(t.Context(), dibs.ReleaseRequest{TaskID: id, Token: held.Claim.Token}); err != nil {
		t.Fatal(err)
	}
	if _, err := ana.Claim(t.Context(), dibs.ClaimRequest{TaskID: id, Aspect: "review"}); err == nil || dibs.AsError(err).Holder.Agent != "bo" {
		t.Errorf("a native claim on what bo holds by name: %v", err)
	}
	p.expect(`
		task_update {"task_id":%[1]q,"agent":"cy","title":"x"} -> {"success":true}
		task_complete {"task_id":%[1]q,"agent":"cy"} -> {"success":true}`, id)
}

func TestInputPastALimitIsInvalid(t *testing.T) {
	newPeer(t).expect(`task_create {"title":%q,"agent":"a"} -> invalid_input`, strings.Repeat("x", dibs.MaxTitleBytes+1))
}

func TestAListHasEveryTask(t *testing.T) {
	p := newPeer(t)
	tasks := make([]dibs.Task, dibs.MaxPageTasks+1)
	for i := range tasks {
		tasks[i] = dibs.Task{Key: fmt.Sprint(i), Title: "t", Metadata: "{\n}"}
	}
	p.seed(tasks...)
	if got := p.text("task_list", "{}"); strings.Count(got, `"id"`) != len(tasks) || strings.Contains(got, "\n") {
		t.Errorf("%d records on %d lines", strings.Count(got, `"id"`), 1+strings.Count(got, "\n"))
	}
}

// race sends the calls, each TOOL ARGUMENTS, at once.
func (p *peer) race(calls string, args ...any) (answers []string) {
	lines := strings.Split(fmt.Sprintf(calls, args...), "\n")
	answers = make([]string, len(lines))
	var racers sync.WaitGroup
	for i, line := range lines {
		racers.Go(func() {
			tool, arguments, _ := strings.Cut(strings.TrimSpace(line), " ")
			var err error
			if answers[i], err = p.try(tool, arguments); err != nil {
				p.t.Error(err)
			}
		})
	}
	racers.Wait()
	return answers
}

func TestParallelCallsAreAtomic(t *testing.T) {
	p := newPeer(t)
	exactlyOne := func(answers []string, mark string) {
		t.Helper()
		others := slices.DeleteFunc(slices.Clone(answers), func(a string) bool { return strings.Contains(a, mark) })
		if len(others) != 1 || !strings.Contains(others[0], `"success":true`) {
			t.Fatalf("want one %s and one success: %q", mark, answers)
		}
	}
	for round := range 30 {
		a, b, c := p.create(""), p.create(""), p.create("")
		const edges = `task_edge_upsert {"from_task_id":%q,"to_task_id":%q,"type":%[5]q,"agent":"x"}
			task_edge_upsert {"from_task_id":%[3]q,"to_task_id":%[4]q,"type":%[5]q,"agent":"y"}`
		exactlyOne(p.race(edges, a, b, b, a, "blocks"), `"code":"cycle"`)
		exactlyOne(p.race(edges, a, c, b, c, "parent_child"), "parent_exists")
		exactlyOne(p.race("agent_register {\"id\":\"n%d\"}\nagent_register {\"id\":\"n%[1]d\"}", round), `"created":false`)
		exactlyOne(p.race(`task_update {"task_id":%q,"agent":"x","title":"x","expected_updated_at":%q}
			task_update {"task_id":%[1]q,"agent":"y","title":"y","expected_updated_at":%[2]q}`,
			a, p.ok("task_get", `{"task_id":%q}`, a)["task"].(object)["updated_at"]), "version_conflict")
		p.race(`task_claim {"task_id":%q,"aspect":"x","agent":"x"}
			task_complete {"task_id":%[1]q,"agent":"y"}`, c)
		p.expect(`task_status {"task_id":%q} -> {"tasks":[{"status":"completed","claims":[]}]}`, c)
	}
}
