package acceptance

import (
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/internal/testcluster"
)

func TestCompareAndSetLosesNoUpdate(t *testing.T) {
	p := startProcesses(t)
	const clients, raises = 64, 4
	must(p.lead.Create(p.ctx, dibs.CreateRequest{Title: "Counter", Key: "counter", Metadata: `{"n":0}`}))(t)
	var through []*dibs.Client
	for i := range clients {
		through = append(through, p.dial(p.Addrs()[i%3]).As(key(i)))
	}
	conflicts := 0
	for _, own := range replies(t, launch(clients, func(i int) (conflicts int, err error) {
		for raised := 0; raised < raises; {
			if err := raiseCounter(p, through[i]); errors.Is(err, dibs.ErrVersionConflict) {
				conflicts++
			} else if raised++; err != nil {
				return conflicts, err
			}
		}
		return conflicts, nil
	})()) {
		conflicts += own
	}
	if n := must(p.lead.Get(p.ctx, dibs.GetRequest{TaskID: "counter"}))(t).Task.Metadata.Get("n"); n != fmt.Sprint(clients*raises) || conflicts == 0 {
		t.Fatalf("%d raises with %d conflicts left the counter at %s", clients*raises, conflicts, n)
	}
}

func raiseCounter(p processes, client *dibs.Client) error {
	got, err := client.Get(p.ctx, dibs.GetRequest{TaskID: "counter"})
	if err != nil {
		return err
	}
	n, err := strconv.Atoi(got.Task.Metadata.Get("n"))
	if err == nil {
		_, err = client.Update(p.ctx, dibs.UpdateRequest{
			TaskID: "counter", Metadata: dibs.JSON(fmt.Sprintf(`{"n":%d}`, n+1)), ExpectedUpdatedAt: got.Task.UpdatedAt,
		})
	}
	return err
}

func TestIdleWaitersWriteNothing(t *testing.T) {
	p := startProcesses(t)
	const waiters = 10_000
	pulls := launch(waiters, func(int) (*dibs.PullReply, error) { return p.lead.Pull(p.ctx, dibs.PullRequest{WaitSecs: longWait}) })

	// A loaded machine can bring an election or a broken stream, after which the waiters queue again.
	testcluster.Eventually(t, "all wait for two seconds without a log entry", func() bool {
		if must(p.lead.Stats(p.ctx))(t).Waiters != waiters {
			return false
		}
		leader := must(p.Leader(p.ctx))(t)
		before := must(leader.Status(p.ctx))(t).AppliedIndex
		time.Sleep(2 * time.Second)
		return must(leader.Status(p.ctx))(t).AppliedIndex == before
	})

	must(p.lead.Plan(p.ctx, numbered(waiters)))(t)
	served := map[string]bool{}
	for _, pulled := range replies(t, pulls()) {
		served[pulled.Task.ID] = true
	}
	if len(served) != waiters {
		t.Fatalf("%d waiters got %d different tasks", waiters, len(served))
	}
}

func TestAWatcherThatNeverReadsHoldsNobodyUp(t *testing.T) {
	p := startProcesses(t)
	const watchers, backlog, news = 1000, 48, 20

	// The deaf one asks for more than the buffers of a connection hold.
	must(p.lead.Plan(p.ctx, numbered(backlog)))(t)
	for i := range backlog {
		must(p.lead.Complete(p.ctx, dibs.CompleteRequest{TaskID: key(i), Outcome: strings.Repeat("x", dibs.MaxTextBytes)}))(t)
	}
	leader := must(p.Leader(p.ctx))(t)
	deaf := must(plainHTTP.Do(must(http.NewRequestWithContext(p.ctx, http.MethodGet, leader.URL()+"/v1/events?after=0", nil))(t)))(t) //nolint:bodyclose // must hides it
	defer deaf.Body.Close()
	if deaf.StatusCode != http.StatusOK {
		t.Fatal(deaf.Status)
	}

	start := must(p.lead.Stats(p.ctx))(t).LastEvent
	clients := []*dibs.Client{p.dial(p.Addrs()[0]), p.dial(p.Addrs()[1]), p.dial(p.Addrs()[2])}
	heard := make(chan struct{}, watchers*news)
	watching := launch(watchers-1, func(i int) (seen uint64, err error) {
		for event, err := range clients[i%len(clients)].Watch(p.ctx, start) {
			if seen++; err != nil || event.Seq != start+seen {
				return seen, errors.Join(fmt.Errorf("event %d came in place of %d", event.Seq, start+seen), err)
			}
			if heard <- struct{}{}; seen == news {
				break
			}
		}
		return seen, nil
	})
	for i := range news {
		must(p.lead.Create(p.ctx, dibs.CreateRequest{Title: "News"}))(t)
		testcluster.Eventually(t, "every other watcher has the event", func() bool { return len(heard) == (i+1)*(watchers-1) })
	}
	replies(t, watching())
}
