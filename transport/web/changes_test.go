package web_test

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/chromedp/kb"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/internal/auth"
	"github.com/dibs/dibs/internal/server"
	"github.com/dibs/dibs/internal/testcluster"
)

func TestKeyboardAlone(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	first := s.add(dibs.CreateRequest{Title: "First"})
	s.add(dibs.CreateRequest{Title: "Held back", DependsOn: []string{first}})
	p := s.visit("/")
	p.sees(".card")

	p.press("n")
	p.focusOn("[name=title]", "")
	p.press("Typed" + kb.Tab + kb.Tab + "ui, keys" + kb.Enter)
	p.focusOn("#detail-title", "Typed")
	p.await(element("#detail-title") + ".textContent === 'Typed'")
	p.sees("#detail", "ui", "keys", "by web")
	p.press(kb.Escape)
	p.focusOn(".card", "Typed")

	p.press(kb.ArrowLeft)
	p.focusOn(".card", "Held back")
	p.press(kb.ArrowRight + kb.ArrowDown)
	p.focusOn(".card", "Typed")
	p.press(kb.ArrowUp + kb.Enter)
	p.focusOn("#detail-title", "First")
	p.press("e")
	p.focusOn("[name=title]", "")
	p.press(kb.End + " of all" + kb.Enter)
	p.focusOn("#detail-title", "First of all")

	p.press(kb.Tab + kb.Tab + kb.Enter)
	p.focusOn("[name=reason]", "")
	p.press("not needed" + kb.Enter)
	p.focusOn("#reopen", "Reopen")
	p.sees("#detail .notice", "Cancelled by web", "not needed")
	p.press(kb.Enter)
	p.sees("#detail .badge", "Ready")
	p.press(kb.Escape)
	p.focusOn(".card", "First of all")
}

func TestEditTouchesOnlyWhatChanged(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	old := s.add(dibs.CreateRequest{Title: "Old blocker"})
	kept := s.add(dibs.CreateRequest{Title: "Kept blocker", Key: "kept"})
	id := s.add(dibs.CreateRequest{
		Title: "Two\nlines", Description: "Words", Tags: []string{"a,b", "c"}, Paths: []string{"src"}, Priority: 4, DependsOn: []string{old, kept},
		Metadata: `{"big":9007199254740993,"2":1.50,"gone":true,"metadata":{"n":[],"s":"\"}{,"}}`,
	})
	p := s.visit("/#task=" + id)
	p.sees("[data-key=Metadata]", `"big": 9007199254740993`, `"2": 1.50`, `"n": []`)
	p.activate("#edit")
	p.sees("#edit-task")
	metadata := p.eval(element("[name=metadata]") + ".value")

	p.fill("metadata", "{oops")
	p.refused("Metadata must be a JSON object")
	p.focusOn("[name=metadata][aria-invalid]", "")
	p.fill("metadata", strings.Replace(metadata, `"gone": true`, `"new": 18446744073709551617`, 1))
	p.fill("paths", "../outside")
	p.refused("without ..")
	p.focusOn("[name=paths][aria-invalid]", "")
	for name, value := range map[string]string{"paths": "", "description": "", "tags": "a,b, d", "priority": "0", "depends_on": "kept"} {
		p.fill(name, value)
	}
	p.submit()

	reply := s.get(id)
	task := reply.Task
	if want := dibs.JSON(`{"big":9007199254740993,"2":1.50,"metadata":{"n":[],"s":"\"}{,"},"new":18446744073709551617}`); task.Metadata != want {
		t.Errorf("metadata is %s, want %s", task.Metadata, want)
	}
	if task.Title != "Two\nlines" || task.Description != "" || len(task.Paths) != 0 || task.Priority != 0 || !slices.Equal(task.Tags, []string{"a,b", "d"}) {
		t.Errorf("the task is %+v", task)
	}
	if len(reply.Blockers) != 1 || reply.Blockers[0].TaskID != kept {
		t.Errorf("the blockers are %+v", reply.Blockers)
	}
}

func TestEditConflictLosesNeitherSide(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	id := s.add(dibs.CreateRequest{Title: "Original", Metadata: `{"a":1}`})
	p := s.visit("/#task=" + id)
	p.activate("#edit")
	p.fill("title", "Mine")
	p.fill("metadata", `{"a":2}`)
	must(s.client.Update(t.Context(), dibs.UpdateRequest{TaskID: id, Title: "Theirs", Description: "Their words", Metadata: `{"b":3}`}))

	p.refused("Not saved: someone changed this task", "title, description, metadata", "Theirs")
	if title := s.get(id).Task.Title; title != "Theirs" {
		t.Fatalf("the refused edit left the title %q", title)
	}
	p.submit()
	if task := s.get(id).Task; task.Title != "Mine" || task.Description != "Their words" || task.Metadata != `{"a":2,"b":3}` {
		t.Errorf("the task is %+v", task)
	}
}

func TestCreateAgainAfterALostReplyHappensOnce(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.interpose(func(w http.ResponseWriter, r *http.Request, node http.Handler) {
		if strings.HasSuffix(r.URL.Path, "/task_create") {
			w.WriteHeader(http.StatusGatewayTimeout)
			w = httptest.NewRecorder()
		}
		node.ServeHTTP(w, r)
	})
	p := s.visit("/")
	p.activate(".empty button")
	p.fill("title", "Once")
	p.refused("may or may not have happened")
	p.sees(".card", "Once")
	s.interpose(nil)
	p.submit()
	if tasks := must(s.client.Stats(t.Context())).Tasks; tasks != 1 {
		t.Errorf("the board has %d tasks", tasks)
	}
}

func TestFreeAndUnpark(t *testing.T) {
	t.Parallel()
	s, ctx := newSite(t), t.Context()
	id := s.add(dibs.CreateRequest{Title: "Stuck", MaxAttempts: 1})
	s.claim("worker-1", id)
	must(s.client.As("worker-3").Lock(ctx, dibs.LockRequest{Paths: []string{"src/db"}}))
	p := s.visit("/#view=holders")

	p.activate("[data-key='Path locks'] button")
	p.sees("#free-lock", "worker-3", "src/db")
	p.submit()
	p.sees("[data-key='Path locks']", "No path is locked")

	p.activate("[data-key=Claims] button")
	p.sees("#free-claim", "worker-1")
	claim := s.claim("worker-2", id)
	p.refused("passed to worker-2")
	p.press(kb.Escape)
	p.sees("[data-key=Claims]", "worker-2")
	p.activate("[data-key=Claims] button")
	p.submit()
	p.sees("[data-key=Claims]", "No task is claimed")
	if _, err := s.client.Renew(ctx, dibs.RenewRequest{TaskID: id, Token: claim.Token}); !errors.Is(err, dibs.ErrClaimLost) {
		t.Errorf("renewing the freed claim: %v", err)
	}

	must(s.client.Release(ctx, dibs.ReleaseRequest{TaskID: id, Token: s.claim("worker-1", id).Token, Failed: true}))
	p.eval(fmt.Sprintf("location.hash = 'task=%s'", id))
	p.sees("#detail .notice", "1 of 1 attempts")
	p.sees("[data-key=History]", "Forced", "by web")
	p.activate("#unpark")
	p.sees("#detail .badge", "Ready")
}

func TestAuthentication(t *testing.T) {
	t.Parallel()
	const reader, writer = "reader-0123456789abcdef", "writer-0123456789abcdef"
	cluster := testcluster.Start(t, 1, func(config *server.Config) {
		config.Tokens = must(auth.Parse("viewer read " + reader + " default; editor write " + writer))
	})
	cluster.Dial.Token = writer
	s := siteOf(t, cluster.Nodes[0])
	s.interpose(func(w http.ResponseWriter, r *http.Request, node http.Handler) {
		if sent := r.URL.String() + r.Referer() + r.Header.Get("Cookie"); strings.Contains(sent, "0123456789abcdef") {
			t.Errorf("a token left the browser outside its header: %s", sent)
		}
		node.ServeHTTP(w, r)
	})
	s.add(dibs.CreateRequest{Title: "Private"})

	p := s.visit("/")
	p.fill("token", "wrong-0123456789abcdef")
	p.refused("did not accept the token")
	p.counts(".card", 0)
	p.fill("token", reader)
	p.submit()
	p.sees(".card", "Private")
	p.await("localStorage.length === 0 && sessionStorage.length === 1")

	p.activate("#create")
	p.fill("title", "Mine")
	p.refused("Not allowed", "write access", "viewer")

	p.open(s.URL + "/b/other/")
	p.sees("#trouble", "Not allowed", `not for "other"`)
	p.activate("#settings")
	p.activate("#sign-out")
	p.fill("token", writer)
	p.submit()
	p.sees(".empty", "No tasks")
	must(s.client.Board("other").Create(t.Context(), dibs.CreateRequest{Title: "Streamed"}))
	p.sees(".card", "Streamed")
	p.sees("#connection", "Live")
}
