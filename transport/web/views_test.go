package web_test

import (
	"fmt"
	"strconv"
	"sync"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/internal/testcluster"
)

func TestMarkupStaysText(t *testing.T) {
	t.Parallel()
	const markup = `<img src=x onerror="window.ran=1"><b>'&amp;</b>`
	s, ctx := newSite(t), t.Context()
	author := s.client.As(markup)
	first := s.add(dibs.CreateRequest{
		Title: markup, Key: markup, Description: markup, Tags: []string{markup}, Paths: []string{"<b>"},
		Metadata: must(dibs.JSONOf(map[string]string{markup: markup})),
	})
	second := s.add(dibs.CreateRequest{Title: "second", DependsOn: []string{first}})
	must(author.Release(ctx, dibs.ReleaseRequest{TaskID: first, Token: s.claim(markup, first).Token, Reason: markup}))
	must(author.PostFinding(ctx, dibs.PostFindingRequest{TaskID: first, Summary: markup}))
	must(author.Lock(ctx, dibs.LockRequest{Paths: []string{"<img>"}, Reason: markup}))
	s.claim(markup, first)

	p := s.visit("/")
	for _, place := range []struct{ fragment, selector string }{
		{"", column("claimed") + " .title"},
		{"view=holders", "[data-label=Reason]"},
		{"view=graph", ".node"},
		{"task=" + second, "[data-key='Blocked by']"},
		{"task=" + first, "[data-key=Findings] .prose"},
		{"task=" + first, "[data-key=History] .prose"},
		{"task=" + markup, "#detail-title"},
	} {
		p.eval(fmt.Sprintf("location.hash = %q.replace('&', '%%26')", place.fragment))
		p.sees(place.selector, markup)
		p.counts("b, img:not(h1 img)", 0)
	}
	p.eval("location.hash = 'task=<b>missing</b>'")
	p.sees("#detail", "No such task", "<b>missing</b>")
	p.await("window.ran === undefined")
}

func TestDetailTellsBlockersFindingsAndHistory(t *testing.T) {
	t.Parallel()
	s, ctx := newSite(t), t.Context()
	id := s.add(dibs.CreateRequest{Title: "Ship it", Key: "ship"})
	must(s.client.Release(ctx, dibs.ReleaseRequest{TaskID: id, Token: s.claim("worker-1", id).Token, Failed: true, Reason: "out of memory"}))
	dropped := s.add(dibs.CreateRequest{Title: "Dropped idea"})
	must(s.client.Update(ctx, dibs.UpdateRequest{TaskID: id, AddDependsOn: []string{dropped}}))
	must(s.client.Cancel(ctx, dibs.CancelRequest{TaskID: dropped}))
	note := func(text string) { must(s.client.PostFinding(ctx, dibs.PostFindingRequest{TaskID: id, Summary: text})) }
	for i := range dibs.GetFindings + 2 {
		note("note " + strconv.Itoa(i))
	}

	p := s.visit("/#task=ship")
	p.sees("[data-key='Blocked by']", "Dropped idea", "never finish")
	p.sees("[data-key=History]", "worker-1", "Failed", "out of memory")
	p.counts("[data-key=Findings] li", dibs.GetFindings)
	p.activate("[data-key=Findings] button")
	p.counts("[data-key=Findings] li", dibs.GetFindings+2)
	note("the latest")
	p.sees("[data-key=Findings] li", "the latest")
	p.counts("[data-key=Findings] li", dibs.GetFindings+3)

	p.activate("[data-key='Blocked by'] a")
	p.sees("#detail-title", "Dropped idea")
	p.eval("history.back()")
	p.sees("#detail-title", "Ship it")
}

func TestDurationsIgnoreTheBrowsersClock(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.claim("worker-1", s.add(dibs.CreateRequest{Title: "Held"}))
	p := newTab(t)
	p.beforeLoad(`
		const RealDate = Date, skewed = () => RealDate.now() + 3 * 86400e3;
		Date = class extends RealDate { constructor(at = skewed()) { super(at) } static now = skewed };`)
	p.open(s.URL + "/#view=holders")
	p.await(`/^(\d+m )?[1-9]\d?s$/.test(` + element("[data-label='Held for']") + ".textContent)")
	p.await(`/^5\dm \d+s$/.test(` + element("[data-label='Lease left']") + ".textContent)")
}

func TestSearchAndPaging(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.addMany(60, nil)
	held := s.add(dibs.CreateRequest{Title: "Mend the parser", Tags: []string{"two words"}})
	s.claim("worker-1", held)

	p := s.visit("/")
	p.sees(column("ready")+" .count", "60")
	p.counts(column("ready")+" .card", 25)
	p.activate(".more")
	p.counts(column("ready")+" .card", 50)
	for _, query := range []string{"PARSER", `tag:"two words" mend`, "agent:worker-1", held[:8]} {
		p.press("/" + query)
		p.await(fmt.Sprintf("new URLSearchParams(location.hash.slice(1)).get('q') === %q", query))
		p.counts(".card", 1)
		p.sees(".card", "Mend the parser")
		p.press(kb.Escape)
		p.counts(".card", 51)
		p.eval("document.activeElement.blur()")
	}
	p.press("/job 59" + kb.Enter)
	p.focusOn(".card", "job 59")
	p.press("/no such words")
	p.sees(".empty", "No task matches")
}

func TestGraphIsBounded(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	epic := s.add(dibs.CreateRequest{Title: "Epic", TaskType: dibs.TypeEpic})
	child := s.add(dibs.CreateRequest{Title: "Child", ParentTaskID: epic})
	hub := s.add(dibs.CreateRequest{Title: "Hub", DependsOn: []string{child}})
	must(s.client.Link(t.Context(), dibs.LinkRequest{FromTaskID: hub, ToTaskID: epic, Type: dibs.EdgeDiscoveredFrom})) // closes a ring
	s.add(dibs.CreateRequest{Title: "Loose"})
	const nodesApart = `[...document.querySelectorAll(".node rect")].map((r) => r.getBBox()).every((a, i, all) =>
		all.slice(0, i).every((b) => Math.abs(a.x - b.x) >= a.width || Math.abs(a.y - b.y) >= a.height))`

	p := s.visit("/#view=graph")
	p.counts(".node", 4)
	p.counts(".canvas .edge", 3)
	p.sees(".canvas .edge[data-type=blocks]", "Child blocks Hub")
	p.await(nodesApart)

	s.addMany(300, func(_ int, task *dibs.PlanTask) { task.DependsOn = []string{hub} })
	p.sees(".empty", "304 open tasks are too many")
	p.activate(".empty li[data-key='" + hub + "'] a")
	p.sees(".panel header", "Hub", "of more")
	p.sees(".canvas", "Child")
	p.await(`document.querySelectorAll(".node").length <= 41`)
	p.await(nodesApart)
	p.activate(".node[aria-current]")
	p.sees("#detail-title", "Hub")
}

func TestVeryManyLocksAreFoundByPath(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	var lockers sync.WaitGroup
	for i := range 2001 {
		lockers.Go(func() { must(s.client.Lock(t.Context(), dibs.LockRequest{Paths: []string{"src/" + strconv.Itoa(i)}})) })
	}
	lockers.Wait()
	p := s.visit("/#view=holders")
	p.sees("[data-key='Path locks']", "Too many to list")
	p.press("/src/77/main.go")
	p.sees("[data-key='Path locks']", "1 of 2,001", "src/77")
}

func TestBoardsAreApart(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.add(dibs.CreateRequest{Title: "On default"})
	must(s.client.Board("atlas").Create(t.Context(), dibs.CreateRequest{Title: "On atlas"}))

	p := s.visit("/b/atlas")
	p.sees(".card", "On atlas")
	p.press("b")
	p.activate("#switch-board li:last-child a")
	p.sees(".card", "On default")
	p.press("b")
	p.focusOn("[name=board]", "")
	p.press("fresh" + kb.Enter)
	p.sees(".empty", "No tasks on this board yet", "--board fresh", s.URL+"/b/fresh/mcp")
}

func TestClusterSeenFromAFollower(t *testing.T) {
	t.Parallel()
	cluster := testcluster.Start(t, 3)
	near := cluster.Follower()
	s := siteOf(t, near)
	s.add(dibs.CreateRequest{Title: "Replicated"})
	p := s.visit("/#view=cluster")
	p.counts("tbody tr", 3)
	p.sees("tbody", "Leader", "Follower", "this node", "0 entries", "ms ago")

	for _, node := range cluster.Nodes {
		if node != near {
			node.Stop()
		}
	}
	p.sees(".notice", "No leader can be reached")
	p.press("1")
	p.sees(".card", "Replicated")
	p.sees("#connection", "No leader")
}

func TestNarrowScreensDoNotScrollSideways(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	id := s.add(dibs.CreateRequest{Title: fmt.Sprintf("%0300d", 1), Tags: []string{fmt.Sprintf("%0200d", 2)}})
	s.claim(fmt.Sprintf("%0100d", 3), id)
	p := newTab(t)
	p.do(chromedp.EmulateViewport(320, 640))
	p.open(s.URL)
	for fragment, selector := range map[string]string{"": ".card", "view=holders": "[data-label=Agent]", "view=cluster": "[data-label=Node]", "task=" + id: "#detail-title"} {
		p.eval(fmt.Sprintf("location.hash = %q", fragment))
		p.sees(selector)
		p.await(`[...document.querySelectorAll("html, main, article, .cards")].every((e) => e.scrollWidth <= e.clientWidth)`)
	}
}
