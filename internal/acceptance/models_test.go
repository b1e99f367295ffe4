package acceptance

import (
	"context"
	"fmt"
	"net/http/httptest"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/internal/testcluster"
	"github.com/dibs/dibs/transport/httpkit"
	"github.com/dibs/dibs/transport/mcp"
	"github.com/dibs/dibs/transport/mcpkit"
)

func Test12TheHugeList(t *testing.T) {
	onOneAndThree(t, func(s stage) {
		const count = 2000
		plan := numbered(count)
		for i := range plan.Tasks {
			plan.Tasks[i].Title, plan.Tasks[i].Description = strings.Repeat("title ", 60), strings.Repeat("words ", 200)
		}
		must(s.lead.Plan(s.ctx, plan))(s)

		call := s.tools(s.node(1).URL, plainHTTP)
		seen, arguments := map[string]int{}, `{}`
		for pages := 0; ; pages++ {
			answer := call("task_list", arguments)
			page := replyOf[dibs.ListReply](s, answer)
			if len(answer.text) >= 8<<10 || page.Total != count {
				s.Fatalf("page %d has %d bytes and a total of %d", pages, len(answer.text), page.Total)
			}
			for _, task := range page.Tasks {
				seen[task.Key]++
			}
			if page.NextCursor == "" {
				break
			}
			// One task that was listed goes, so paging by offset would skip another.
			must(s.lead.Delete(s.ctx, dibs.DeleteRequest{TaskID: page.Tasks[0].ID}))(s)
			s.add(key(count + pages))
			arguments = fmt.Sprintf(`{"cursor":%q}`, page.NextCursor)
		}
		for i := range count {
			if seen[key(i)] != 1 {
				s.Fatalf("%s was listed %d times", key(i), seen[key(i)])
			}
		}
	})
}

func Test13EverythingIsAString(t *testing.T) {
	onOneAndThree(t, func(s stage) {
		call := s.tools(s.node(1).URL, plainHTTP)
		task := replyOf[dibs.CreateReply](s, call("task_create",
			`{"agent":"a","title":"42","key":"job","priority":"3","tags":"[\"x\",\"y\"]","metadata":"{\"n\":1}"}`)).Task
		if task.Title != "42" || task.Priority != 3 || !slices.Equal(task.Tags, []string{"x", "y"}) || task.Metadata != `{"n":1}` {
			s.Errorf("got %+v", task)
		}
		claim := replyOf[dibs.ClaimReply](s, call("task_claim", `{"agent":"a","task_id":"job","ttl_secs":"600"}`)).Claim
		if claim.ExpiresAt != claim.Since().Add(600*time.Second) {
			s.Errorf("the claim runs from %v to %v", claim.Since(), claim.ExpiresAt)
		}
		for _, bad := range []struct{ tool, argument, told string }{
			{"task_complete", `"force":"false"`, `"code":"claim_held"`},
			{"task_complete", `"force":"perhaps"`, `"field":"force"`},
			{"task_claim", `"ttl_secs":"soon"`, `"field":"ttl_secs"`},
			{"task_update", `"metadata":"{broken"`, `"field":"metadata"`},
		} {
			if answer := call(bad.tool, `{"agent":"b","task_id":"job",`+bad.argument+`}`); !answer.isError || !strings.Contains(answer.text, bad.told) {
				s.Errorf("%s with %s gave %s", bad.tool, bad.argument, answer.text)
			}
		}
	})
}

func Test14Blanks(t *testing.T) {
	onOneAndThree(t, func(s stage) {
		s.add("blocker")
		s.add("parent")
		must(s.lead.Create(s.ctx, dibs.CreateRequest{
			Title: "Job", Key: "job", Description: "Words", Tags: []string{"x"}, Paths: []string{"src"}, Metadata: `{"n":1}`,
			DependsOn: []string{"blocker"}, ParentTaskID: "parent",
		}))(s)
		want := s.get("job")

		call := s.tools(s.node(1).URL, plainHTTP)
		for _, blanks := range [][2]string{{`""`, `""`}, {`null`, `null`}, {`""`, `[]`}} {
			update := func() string {
				want.Task.Priority++
				return fmt.Sprintf(`{"agent":"a","task_id":"job","priority":%d,"title":%[2]s,"description":%[2]s,"key":%[2]s,`+
					`"parent_task_id":%[2]s,"metadata":%[2]s,"tags":%[3]s,"paths":%[3]s,"depends_on":%[3]s}`, want.Task.Priority, blanks[0], blanks[1])
			}
			check := func(answer string) {
				got := s.get("job")
				if want.Task.UpdatedAt = got.Task.UpdatedAt; !reflect.DeepEqual(got, want) {
					s.Fatalf("the blanks %s were answered with %s, and left %+v", blanks, answer, got)
				}
			}
			check(call("task_update", update()).text)
			check(testcluster.Do(s, "POST", s.node(2).URL+"/v1/task_update", update()).Body)
		}

		call("task_update", `{"agent":"a","task_id":"job","clear":["description","tags","depends_on"]}`)
		if got := s.get("job"); got.Task.Description != "" || len(got.Task.Tags)+len(got.Blockers) > 0 {
			s.Fatalf("clearing left %+v", got)
		}
	})
}

func Test15TheAbandonedWait(t *testing.T) {
	onOneAndThree(t, func(s stage) {
		cancelled, cancel := context.WithCancel(s.ctx)
		defer cancel()
		dropped := s.node(0).Client()
		quitters := []*dibs.Client{s.node(1).Client(), overHTTP(s.node(2).URL), overMCP(s, s.node(0).URL), dropped}
		gone := launch(len(quitters), func(i int) (*dibs.PullReply, error) {
			ctx := cancelled
			if quitters[i] == dropped {
				ctx = s.ctx
			}
			return quitters[i].As("quitter").Pull(ctx, dibs.PullRequest{WaitSecs: longWait})
		})
		s.awaitWaiters(len(quitters))
		live := launch(1, func(int) (*dibs.PullReply, error) { return s.lead.Pull(s.ctx, dibs.PullRequest{WaitSecs: longWait}) })
		s.awaitWaiters(len(quitters) + 1)

		cancel()
		dropped.Close()
		gone()
		s.awaitWaiters(1)
		s.add("job")
		if task := replies(s, live())[0].Task; task == nil || task.Attempts != 0 || len(s.get("job").History) > 0 {
			s.Fatalf("the live waiter got %+v, with the history %+v", task, s.get("job").History)
		}
	})
}

// hurried notes how long a pull would wait, and waits a second instead.
type hurried struct {
	*dibs.Client
	asked chan time.Duration
}

func (h hurried) Call(ctx context.Context, call *dibs.Call) (any, error) {
	h.asked <- call.Wait
	return h.Pull(ctx, dibs.PullRequest{WaitSecs: 1})
}

func Test15AnMCPWaitEndsByItself(t *testing.T) {
	onOneAndThree(t, func(s stage) {
		backend := hurried{s.lead, make(chan time.Duration, 1)}
		server := httptest.NewServer(httpkit.Bind(dibs.NewClient(backend), mcpkit.HTTP(mcp.Tools())))
		s.Cleanup(server.Close)
		pulled := must(overMCP(s, server.URL).As("a").Pull(s.ctx, dibs.PullRequest{WaitSecs: 3600}))(s)
		if wait := <-backend.asked; wait != 50*time.Second || pulled.Reason != dibs.ShortAllDone {
			s.Fatalf("the wait was for %v, and gave %+v", wait, pulled)
		}
	})
}
