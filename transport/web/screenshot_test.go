package web_test

import (
	"flag"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/dibs/dibs"
)

var screenshots = flag.String("screenshots", "", "write pictures of a sample board to this directory")

// TestScreenshots is how docs/board.png is made, and how to look a change of style over.
func TestScreenshots(t *testing.T) {
	if *screenshots == "" {
		t.Skip("runs only with -screenshots DIR")
	}
	s := newSite(t)
	s.addSample()
	for name, size := range map[string][2]int64{"light": {1440, 620}, "dark": {1440, 760}, "narrow": {375, 760}} {
		p := newTab(t)
		p.do(chromedp.EmulateViewport(size[0], size[1]))
		if name == "dark" {
			p.beforeLoad(`localStorage.setItem("dibs.theme", "dark")`)
		}
		shoot := func(view, selector string) {
			p.sees(selector)
			p.await("document.getAnimations().length === 0")
			if err := os.WriteFile(filepath.Join(*screenshots, view+"-"+name+".png"), must(chromedp.Run(p.ctx, chromedp.CaptureScreenshot())), 0o644); err != nil {
				t.Fatal(err)
			}
		}
		p.open(s.URL + "/b/fresh/")
		shoot("empty", ".empty")
		p.open(s.URL)
		shoot("board", ".card")
		p.press("2")
		shoot("holders", "[data-label=Agent]")
		p.press("3")
		shoot("graph", ".node")
		p.press("4")
		shoot("cluster", "[data-label=Node]")
		p.press("?")
		shoot("settings", "#settings-form")
		p.press(kb.Escape)
		p.eval("location.hash = 'task=refunds'")
		shoot("detail", "#detail-title")
		p.eval(element("#detail article") + ".scrollTop = 1e4")
		shoot("detail-end", "#detail-title")
		p.press("e")
		shoot("edit", "#edit-task")
	}
}

func (s *site) addSample() {
	ctx := s.t.Context()
	s.add(dibs.CreateRequest{Key: "checkout", Title: "New checkout flow", TaskType: dibs.TypeEpic})
	s.add(dibs.CreateRequest{Key: "sign-off", Title: "Security sign-off", TaskType: dibs.TypeGate, Metadata: `{"gate_type":"human"}`})
	type words = []string
	for _, task := range []dibs.CreateRequest{
		{Key: "schema", Title: "Design the orders schema", Tags: words{"db"}},
		{Key: "ci", Title: "Run the tests on every push", Tags: words{"infra"}},
		{Key: "cart", Title: "Keep the cart across sessions", Tags: words{"api"}},
		{Key: "money", Title: "Store amounts as integer cents", Tags: words{"db"}},
		{Key: "migrate", Title: "Migrate existing orders", Tags: words{"db"}, DependsOn: words{"schema"}, Paths: words{"db/migrations"}, Priority: 2},
		{
			Key: "refunds", Title: "Add the refunds endpoint", Tags: words{"api"}, DependsOn: words{"schema", "money"}, ParentTaskID: "checkout",
			Description: "Accept full and partial refunds.\nA repeated request must not refund twice.",
			Paths:       words{"api/refunds"}, Metadata: `{"estimate_hours":3}`,
		},
		{Key: "address", Title: "Validate addresses as they are typed", Tags: words{"ui"}, Paths: words{"web/address"}, ParentTaskID: "checkout"},
		{Key: "webhooks", Title: "Retry failed payment webhooks", Tags: words{"api"}, Priority: 1},
		{Key: "rounding", Title: "Fix tax rounding on split shipments", Tags: words{"bug"}, Priority: 3},
		{Key: "limits", Title: "Rate-limit the coupon lookup", Tags: words{"api"}, Priority: 1},
		{Key: "receipt", Title: "Send receipts by email", Tags: words{"api"}},
		{Key: "contrast", Title: "Raise the contrast of error text", Tags: words{"ui"}},
		{Key: "traces", Title: "Trace slow queries", Tags: words{"infra"}},
		{Key: "flaky", Title: "Find why the stock test is flaky", Tags: words{"bug"}, MaxAttempts: 1},
		{Key: "refund-ui", Title: "Show refunds in order history", Tags: words{"ui"}, DependsOn: words{"refunds"}},
		{Key: "load", Title: "Load-test checkout", Tags: words{"infra"}, DependsOn: words{"migrate", "refunds", "webhooks"}},
		{Key: "guide", Title: "Write the refunds guide", Tags: words{"docs"}, DependsOn: words{"refunds"}},
		{Key: "release", Title: "Release to production", DependsOn: words{"load", "refund-ui", "address", "sign-off"}, Priority: 2},
	} {
		s.add(task)
	}
	for _, key := range []string{"schema", "ci", "cart", "money"} {
		must(s.client.Complete(ctx, dibs.CompleteRequest{TaskID: key, Token: s.claim("worker-1", key).Token}))
	}
	for _, key := range []string{"flaky", "refunds"} {
		must(s.client.Release(ctx, dibs.ReleaseRequest{TaskID: key, Token: s.claim("worker-4", key).Token, Failed: true, Reason: "The tests timed out"}))
	}
	must(s.client.As("worker-4").PostFinding(ctx, dibs.PostFindingRequest{TaskID: "refunds", Summary: "The payment sandbox rejects amounts under 50 cents."}))
	must(s.client.As("worker-2").Lock(ctx, dibs.LockRequest{Paths: words{"go.mod", "go.sum"}, Reason: "Adding a dependency"}))
	for i, key := range []string{"migrate", "refunds", "address", "webhooks"} {
		s.claim("worker-"+string(rune('1'+i)), key)
		time.Sleep(3 * time.Second) // so that the claims differ in age
	}
}
