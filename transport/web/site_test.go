package web_test

import (
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strconv"
	"sync"
	"testing"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/internal/testcluster"
)

// site is a real node behind a proxy, in which a test can watch and disturb
// what the browser sends. Its client goes to the node directly.
type site struct {
	*httptest.Server
	t      *testing.T
	client *dibs.Client

	mu        sync.Mutex
	intercept func(w http.ResponseWriter, r *http.Request, node http.Handler)
}

func newSite(t *testing.T) *site {
	t.Helper()
	return siteOf(t, testcluster.Start(t, 1).Nodes[0])
}

func siteOf(t *testing.T, node *testcluster.Node) *site {
	t.Helper()
	s := &site{t: t, client: node.Client().As("planner")}
	upstream := &http.Transport{}
	proxy := httputil.NewSingleHostReverseProxy(must(url.Parse(node.URL)))
	proxy.Transport, proxy.ErrorLog = upstream, log.New(io.Discard, "", 0)
	s.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		intercept := s.intercept
		s.mu.Unlock()
		if intercept == nil {
			proxy.ServeHTTP(w, r)
			return
		}
		intercept(w, r, proxy)
	}))
	t.Cleanup(func() {
		s.CloseClientConnections()
		s.Close()
		upstream.CloseIdleConnections()
	})
	return s
}

func (s *site) interpose(intercept func(w http.ResponseWriter, r *http.Request, node http.Handler)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.intercept = intercept
}

// visit opens a path in a new tab.
func (s *site) visit(path string) *tab {
	s.t.Helper()
	return newTab(s.t).open(s.URL + path)
}

// must is for setting a scene, which fails only if something else is broken.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func (s *site) add(req dibs.CreateRequest) string {
	return must(s.client.Create(s.t.Context(), req)).Task.ID
}

func (s *site) claim(agent, id string) dibs.Claim {
	return must(s.client.As(agent).Claim(s.t.Context(), dibs.ClaimRequest{TaskID: id, Takeover: true})).Claim
}

func (s *site) get(id string) *dibs.GetReply {
	return must(s.client.Get(s.t.Context(), dibs.GetRequest{TaskID: id, History: true}))
}

// addMany adds tasks titled "job 0" and so on, each changed by shape if there is one.
func (s *site) addMany(n int, shape func(i int, task *dibs.PlanTask)) {
	tasks := make([]dibs.PlanTask, n)
	for i := range tasks {
		tasks[i].Ref, tasks[i].Title = strconv.Itoa(i), "job "+strconv.Itoa(i)
		if shape != nil {
			shape(i, &tasks[i])
		}
	}
	must(s.client.Plan(s.t.Context(), dibs.PlanRequest{Tasks: tasks}))
}
