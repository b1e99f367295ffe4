package lithos_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/internal/testcluster"
)

type subscriber struct {
	t     *testing.T
	next  func() (testcluster.Event, bool)
	bound bindings
}

func (p *peer) subscribe(query string, headers ...string) *subscriber {
	return &subscriber{p.t, testcluster.Events(p.t, p.url+"/events"+query, headers...), bindings{}}
}

// expect reads one event, whose data must have just these keys besides tags and timestamp.
func (s *subscriber) expect(name, data string, args ...any) (id string) {
	s.t.Helper()
	event, ok := s.next()
	if !ok || event.Name != name || (event.ID == "") != (name == "resync") {
		s.t.Fatalf("got %+v, want a %s", event, name)
	}
	want, got := decode[object](s.t, fmt.Sprintf(data, args...)), decode[object](s.t, event.Data)
	if name != "resync" {
		want["tags"], want["timestamp"] = []any{}, "$at"+event.ID
		if stampForm.MatchString(fmt.Sprint(got["timestamp"])) {
			want["timestamp"] = "*"
		}
	}
	if err := s.bound.match("data", want, got); err != nil || len(got) != len(want) {
		s.t.Fatalf("%s has %s: %v", name, event.Data, err)
	}
	return event.ID
}

func TestEvents(t *testing.T) {
	onOneNodeAndAFollower(t, func(t *testing.T, board func(*testing.T, string) *peer) {
		p := board(t, "b1")
		earlier := p.create("")
		s := p.subscribe("")
		id := p.create("")
		s.bound["$id"] = id
		p.expect(`
			task_claim {"task_id":%[1]q,"aspect":"x","agent":"ana"} -> {}
			task_claim {"task_id":%[1]q,"aspect":"x","agent":"bo"} -> claim_failed
			task_renew {"task_id":%[1]q,"aspect":"x","agent":"ana"} -> {}
			task_edge_upsert {"from_task_id":%[2]q,"to_task_id":%[1]q,"type":"blocks","agent":"ana"} -> {}
			task_release {"task_id":%[1]q,"aspect":"x","agent":"ana"} -> {}
			task_update {"task_id":%[1]q,"agent":"bo","title":"u"} -> {}
			task_claim {"task_id":%[1]q,"aspect":"","agent":""} -> {}
			task_complete {"task_id":%[1]q,"agent":"bo","outcome":"ok","cited_nodes":["n1"],"misleading_nodes":[]} -> {}
			task_reopen {"task_id":%[1]q,"agent":"bo"} -> {}
			task_complete {"task_id":%[1]q,"agent":"bo","receipt_id":"r"} -> {}
			task_reopen {"task_id":%[1]q,"agent":"bo"} -> {}
			task_cancel {"task_id":%[1]q,"agent":"bo","reason":"why"} -> {}
			finding_post {"task_id":%[1]q,"agent":"bo","summary":"s"} -> {}
			finding_post {"task_id":%[1]q,"agent":"bo","summary":"s","knowledge_id":"k"} -> {}
			agent_register {"id":"cy"} -> {}
			agent_archive {"id":"cy","agent":"bo"} -> {}
			agent_archive {"id":"cy","agent":"bo"} -> {}
			task_spawn {"source_task_id":%[1]q,"title":"","agent":"bo"} -> {}`, id, earlier)
		for line := range strings.Lines(`task.created {"agent":"lead","task_id":"$id","title":"t","updated_at":"$t0"}
			task.claimed {"agent":"ana","task_id":"$id","aspect":"x"}
			task.released {"agent":"ana","task_id":"$id","aspect":"x"}
			task.updated {"agent":"bo","task_id":"$id","updated_at":"$t1"}
			task.claimed {"agent":"","task_id":"$id","aspect":""}
			task.completed {"agent":"bo","task_id":"$id","updated_at":"$t2","outcome":"ok","cited_nodes":"[\"n1\"]","misleading_nodes":"[]","receipt_id":"null"}
			task.reopened {"agent":"bo","task_id":"$id","updated_at":"$t3","prior_status":"completed","prior_outcome":"ok"}
			task.completed {"agent":"bo","task_id":"$id","updated_at":"$t4","outcome":null,"cited_nodes":"null","misleading_nodes":"null","receipt_id":"\"r\""}
			task.reopened {"agent":"bo","task_id":"$id","updated_at":"$t5","prior_status":"completed","prior_outcome":null}
			task.cancelled {"agent":"bo","task_id":"$id","updated_at":"$t6","reason":"why"}
			finding.posted {"agent":"bo","task_id":"$id","finding_id":"$f1"}
			finding.posted {"agent":"bo","task_id":"$id","finding_id":"$f2","knowledge_id":"k"}
			agent.registered {"agent":"cy","agent_id":"cy","name":""}
			agent.archived {"agent":"bo","agent_id":"cy","archived_at":"$t7"}
			task.created {"agent":"bo","task_id":"$spawned","title":"","updated_at":"$t8"}`) {
			name, data, _ := strings.Cut(strings.TrimSpace(line), " ")
			s.expect(name, "%s", data)
		}
	})
}

const (
	registered = `{"agent":%[1]q,"agent_id":%[1]q,"name":""}`
	created    = `{"agent":"","task_id":"*","title":%q,"updated_at":"*"}`
	gap        = `{"reason":"replay_gap","since_id":%q,"message":"*"}`
)

func TestResumingAndFiltering(t *testing.T) {
	p := newPeer(t)
	live := p.subscribe("?types=agent.archived,+agent.registered&tags=")
	for _, agent := range []string{"a", "b", "c"} {
		p.create("")
		p.ok("agent_register", `{"id":%q}`, agent)
	}
	first, second := live.expect("agent.registered", registered, "a"), live.expect("agent.registered", registered, "b")
	p.subscribe("?types=agent.registered&since="+first).expect("agent.registered", registered, "b")
	p.subscribe("?types=agent.registered&since="+first, "Last-Event-ID", second).expect("agent.registered", registered, "c")

	for _, lost := range []string{unknownID, "999999", "0"} {
		s := p.subscribe("", "Last-Event-ID", lost)
		p.ok("agent_register", `{"id":"d"}`)
		s.expect("resync", gap, lost)
		s.expect("agent.registered", registered, "d")
	}

	// A stream that asks for tags gets no event, so what it sees first is the board's end.
	tagged := p.subscribe("?tags=x&since=" + first)
	p.create(`,"tags":["x"]`)
	if _, err := p.native.DeleteBoard(t.Context(), dibs.DeleteBoardRequest{}); err != nil {
		t.Fatal(err)
	}
	p.create("")
	tagged.expect("resync", gap, "*")
}

func TestASlowSubscriberGetsEachEventOnceInOrder(t *testing.T) {
	p := newPeer(t)
	s, tasks := p.subscribe(""), make([]dibs.Task, 2000)
	for i := range tasks {
		tasks[i] = dibs.Task{Key: fmt.Sprint(i), Title: fmt.Sprint(i)}
	}
	p.seed(tasks...)
	for i, task := range tasks {
		if id := s.expect("task.created", created, task.Title); i == len(tasks)/2 {
			s = p.subscribe("", "Last-Event-ID", id)
		}
	}
}
