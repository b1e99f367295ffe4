package web_test

import (
	"bytes"
	"crypto/rand"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/internal/testcluster"
)

func TestColumnsFollowTheBoard(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	p := s.visit("/")
	p.sees(".empty", "No tasks on this board yet")

	first := s.add(dibs.CreateRequest{Title: "First"})
	s.add(dibs.CreateRequest{Title: "Second", DependsOn: []string{first}})
	p.sees(column("ready"), "Ready 1", "First")
	p.sees(column("blocked"), "Blocked 1", "Second")

	p.eval(element(column("ready")+" .card") + ".focus()")
	claim := s.claim("worker-1", first)
	p.sees(column("claimed"), "Claimed 1", "First", "worker-1", "left")
	p.focusOn(column("claimed")+" .card", "First")

	must(s.client.Complete(t.Context(), dibs.CompleteRequest{TaskID: first, Token: claim.Token}))
	p.sees(column("completed"), "Completed 1", "First")
	p.sees(column("ready"), "Second")

	must(s.client.DeleteBoard(t.Context(), dibs.DeleteBoardRequest{}))
	p.sees(".empty", "No tasks on this board yet")
}

func TestStreamRecovers(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.add(dibs.CreateRequest{Title: "Before"})
	p := newTab(t)
	p.beforeLoad("setInterval = () => 0") // without the periodic check, only the stream tells of a change
	p.open(s.URL)
	p.sees("#connection", "Live")

	s.interpose(func(w http.ResponseWriter, _ *http.Request, _ http.Handler) { w.WriteHeader(http.StatusBadGateway) })
	s.CloseClientConnections()
	p.sees("#connection", "Reconnecting")
	p.sees("#trouble", "may be out of date")
	s.add(dibs.CreateRequest{Title: "During"})

	var streams atomic.Int32
	s.interpose(func(w http.ResponseWriter, r *http.Request, node http.Handler) {
		if strings.HasSuffix(r.URL.Path, "/events") && streams.Add(1) == 1 {
			r.URL.RawQuery = "after=999999999999999999" // the node answers events_gone
		}
		node.ServeHTTP(w, r)
	})
	p.sees(column("ready"), "During")
	testcluster.Eventually(t, "the page opens another stream", func() bool { return streams.Load() > 1 })
	p.sees("#connection", "Live")
	s.add(dibs.CreateRequest{Title: "After"})
	p.sees(column("ready"), "After")
	p.counts("#trouble p", 0)
}

func TestABurstOfEventsCostsFewRequests(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	p := s.visit("/")
	p.sees(".empty")
	var requests atomic.Int32
	s.interpose(func(w http.ResponseWriter, r *http.Request, node http.Handler) {
		requests.Add(1)
		node.ServeHTTP(w, r)
	})
	for range 5 {
		s.addMany(1000, nil)
	}
	p.sees(column("ready")+" .count", "5,000")
	p.counts(".card", 25)
	if n := requests.Load(); n > 250 {
		t.Errorf("5,000 events cost %d requests", n)
	}
	s.add(dibs.CreateRequest{Title: "Urgent", Priority: 1})
	p.sees(".card", "Urgent")
}

// eventSpy notes that a server-sent event went through it.
type eventSpy struct {
	http.ResponseWriter
	saw *atomic.Bool
}

func (w eventSpy) Unwrap() http.ResponseWriter { return w.ResponseWriter }

func (w eventSpy) Write(data []byte) (int, error) {
	if bytes.Contains(data, []byte("\ndata: {")) {
		w.saw.Store(true)
	}
	return w.ResponseWriter.Write(data)
}

func TestLookingAroundWritesNothing(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	id := s.add(dibs.CreateRequest{Title: "Held"})
	s.add(dibs.CreateRequest{Title: "Next", DependsOn: []string{id}})
	s.claim("worker-1", id)
	applied := func() uint64 { return must(s.client.Status(t.Context(), dibs.StatusRequest{})).AppliedIndex }

	var streamed atomic.Bool
	s.interpose(func(w http.ResponseWriter, r *http.Request, node http.Handler) {
		node.ServeHTTP(eventSpy{w, &streamed}, r)
	})

	p := s.visit("/")
	p.sees(".card")
	// Opening the stream reads through the log. An event that came over it shows that this is done.
	testcluster.Eventually(t, "an event is streamed", func() bool {
		must(s.client.RegisterAgent(t.Context(), dibs.RegisterAgentRequest{ID: rand.Text()}))
		return streamed.Load()
	})
	before := applied()

	p.press("2")
	p.sees("tbody", "worker-1")
	p.press("3")
	p.activate(".node")
	p.sees("#detail-title", "Held")
	p.eval("location.hash = 'view=cluster'")
	p.sees("tbody", "Leader")
	p.eval("performance.clearResourceTimings()")
	p.await(`performance.getEntriesByType("resource").length > 0`) // the periodic check has run
	if after := applied(); after != before {
		t.Errorf("the log went from entry %d to %d", before, after)
	}
}
