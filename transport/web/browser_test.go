package web_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"go.uber.org/goleak"
)

// patience is long because the machine may be loaded. A passing test never waits for it.
const patience = time.Minute

var (
	stopBrowser = func() {}
	browser     = sync.OnceValues(startBrowser)
)

type suite struct{ *testing.M }

func (s suite) Run() int {
	defer func() { stopBrowser() }()
	return s.M.Run()
}

func TestMain(m *testing.M) { goleak.VerifyTestMain(suite{m}) }

func startBrowser() (context.Context, error) {
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(chromiumPath()), chromedp.DisableGPU,
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0))
	allocator, stopAllocator := chromedp.NewExecAllocator(context.Background(), options...)
	ctx, _ := chromedp.NewContext(allocator)
	stopBrowser = func() {
		_ = chromedp.Cancel(ctx) // a browser that will not close is killed next
		stopAllocator()
	}
	return ctx, chromedp.Do(ctx)
}

func chromiumPath() string {
	for _, name := range []string{"chromium", "chromium-browser", "google-chrome"} {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	return ""
}

// tab is a page with storage of its own. An exception in it, or a breach of
// its security policy, fails the test.
type tab struct {
	t   *testing.T
	ctx context.Context
}

func newTab(t *testing.T) *tab {
	t.Helper()
	if chromiumPath() == "" {
		t.Skip("the web board's tests need chromium on PATH")
	}
	parent, err := browser()
	if err != nil {
		t.Fatalf("start chromium: %v", err)
	}
	ctx, cancel := chromedp.NewContext(parent, chromedp.WithNewBrowserContext())
	messages := chromedp.Console(ctx)
	var reader sync.WaitGroup
	reader.Go(func() {
		for message, err := range messages {
			if err == nil && (message.IsException() || message.Source == "security" || message.Type == "error" && message.Source != "network") {
				t.Errorf("the page's console says: %s", message)
			}
		}
	})
	t.Cleanup(func() {
		cancel()
		reader.Wait()
	})
	p := &tab{t, ctx}
	p.do(chromedp.EmulateViewport(1440, 860))
	return p
}

func (p *tab) do(steps ...chromedp.Action[chromedp.Void]) {
	p.t.Helper()
	ctx, cancel := context.WithTimeout(p.ctx, patience)
	defer cancel()
	if err := chromedp.Do(ctx, steps...); err != nil {
		p.t.Fatal(err)
	}
}

func (p *tab) beforeLoad(script string) {
	must(chromedp.Call(p.ctx, page.AddScriptToEvaluateOnNewDocument, page.AddScriptToEvaluateOnNewDocumentParams{Source: script}))
}

func (p *tab) open(url string) *tab {
	p.t.Helper()
	p.do(chromedp.Navigate(url))
	return p
}

// eval returns the value of a JavaScript expression as text, awaiting a promise.
func (p *tab) eval(expression string) string {
	p.t.Helper()
	value, err := p.try(expression)
	if err != nil {
		p.t.Fatalf("%s: %v", expression, err)
	}
	return value
}

func (p *tab) try(expression string) (string, error) {
	ctx, cancel := context.WithTimeout(p.ctx, patience)
	defer cancel()
	return chromedp.Run(ctx, chromedp.Evaluate[string]("Promise.resolve("+expression+").then(String)", chromedp.EvalAwaitPromise))
}

// await waits for an expression to be true, also across a navigation.
func (p *tab) await(expression string) {
	p.t.Helper()
	var err error
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		var value string
		if value, err = p.try(expression); value == "true" {
			return
		}
	}
	p.t.Fatalf("never true: %s (%v)\nThe page says:\n%.3000s", expression, err, p.eval("document.body.innerText"))
}

func element(selector string) string {
	return "document.querySelector(" + strconv.Quote(selector) + ")"
}

// sees waits until the first element that matches holds all of the texts.
func (p *tab) sees(selector string, texts ...string) {
	p.t.Helper()
	conditions := []string{element(selector) + "?.checkVisibility()"}
	for _, text := range texts {
		conditions = append(conditions, fmt.Sprintf("%s.textContent.includes(%q)", element(selector), text))
	}
	p.await(strings.Join(conditions, " && "))
}

func (p *tab) counts(selector string, n int) {
	p.t.Helper()
	p.await(fmt.Sprintf("document.querySelectorAll(%q).length === %d", selector, n))
}

func (p *tab) focusOn(selector, text string) {
	p.t.Helper()
	p.await(fmt.Sprintf("document.activeElement.matches(%q) && document.activeElement.textContent.includes(%q)", selector, text))
}

// press sends each key's text with its keydown, as a keyboard does.
// chromedp.KeyEvent sends it apart, out of reach of preventDefault.
func (p *tab) press(keys string) {
	for _, key := range keys {
		events := kb.Encode(key)
		down, up := events[0], events[len(events)-1]
		down.Text = events[1].Text
		must(chromedp.Call(p.ctx, input.DispatchKeyEvent, *down))
		must(chromedp.Call(p.ctx, input.DispatchKeyEvent, *up))
	}
}

// activate presses Enter on a link or button.
func (p *tab) activate(selector string) {
	p.t.Helper()
	p.sees(selector)
	p.eval(element(selector) + ".focus()")
	p.press(kb.Enter)
}

// fill replaces the value of a field of the open form.
func (p *tab) fill(name, value string) {
	p.t.Helper()
	selector := fmt.Sprintf("dialog.form [name=%s]", name)
	p.sees(selector)
	p.eval(fmt.Sprintf("%s.value = %q", element(selector), value))
}

// submit sends the open form and waits for it to close.
func (p *tab) submit() {
	p.t.Helper()
	p.activate("dialog.form [type=submit]")
	p.counts("dialog.form", 0)
}

// refused sends the open form and waits for it to show a problem.
func (p *tab) refused(texts ...string) {
	p.t.Helper()
	p.activate("dialog.form [type=submit]")
	p.sees("dialog.form .problem", texts...)
}

func column(state string) string { return fmt.Sprintf(".column[data-key=%s]", state) }
