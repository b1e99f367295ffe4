package acceptance

import (
	"slices"
	"testing"

	"github.com/dibs/dibs"
)

func Test10Cycles(t *testing.T) {
	onOneAndThree(t, func(s stage) {
		const ring = 50
		chain := numbered(ring)
		for i := 1; i < ring; i++ {
			chain.Tasks[i].DependsOn = []string{key(i - 1)}
		}
		ids := must(s.lead.Plan(s.ctx, chain))(s).IDs
		clients := s.onEveryNode()
		depend := func(via int, task, on string) (*dibs.TaskReply, error) {
			return clients[via%len(clients)].Update(s.ctx, dibs.UpdateRequest{TaskID: task, AddDependsOn: []string{on}})
		}
		if named := refused(depend(0, key(0), key(0)))(s, dibs.ErrCycle).Cycle; !slices.Equal(named, []string{ids[key(0)], ids[key(0)]}) {
			s.Errorf("a self-edge was told as %q", named)
		}
		named := refused(depend(1, key(0), key(ring-1)))(s, dibs.ErrCycle).Cycle
		for i := range ring + 1 {
			if len(named) != ring+1 || named[i] != ids[key(i%ring)] {
				s.Fatalf("the ring was told as %q", named)
			}
		}

		for round := range 20 {
			pair := []string{s.add("a" + key(round)).ID, s.add("b" + key(round)).ID}
			edges := launch(2, func(i int) (*dibs.TaskReply, error) { return depend(i, pair[i], pair[1-i]) })()
			if edges[0].err != nil {
				slices.Reverse(edges)
			}
			replies(s, edges[:1])
			refused(0, edges[1].err)(s, dibs.ErrCycle)
		}

		must(s.lead.Plan(s.ctx, dibs.PlanRequest{Tasks: []dibs.PlanTask{
			{Ref: "epic", CreateRequest: dibs.CreateRequest{Title: "Epic", TaskType: dibs.TypeEpic, DependsOn: []string{"child"}}},
			{Ref: "child", CreateRequest: dibs.CreateRequest{Title: "Child", Tags: []string{"child"}, ParentTaskID: "epic"}},
		}}))(s)
		if pulled := must(s.lead.Pull(s.ctx, dibs.PullRequest{Tags: []string{"child"}}))(s); pulled.Task == nil {
			s.Errorf("the child of an epic that depends on it is stuck: %s", pulled.Reason)
		}
	})
}

func Test11HalfATask(t *testing.T) {
	onOneAndThree(t, func(s stage) {
		s.add("blocker")
		token := must(s.lead.Claim(s.ctx, dibs.ClaimRequest{TaskID: "blocker"}))(s).Claim.Token
		worker := s.node(1).Client().As("worker")
		pull := launch(1, func(int) (*dibs.PullReply, error) { return worker.Pull(s.ctx, dibs.PullRequest{WaitSecs: longWait}) })
		s.awaitWaiters(1)

		planner := overMCP(s, s.node(2).URL).As("planner")
		job := dibs.CreateRequest{Title: "Job", Metadata: `{"branch":"main"}`, DependsOn: []string{"blocker", "blokcer"}}
		refused(planner.Create(s.ctx, job))(s, dibs.ErrTaskNotFound)
		job.DependsOn = job.DependsOn[:1]
		must(planner.Create(s.ctx, job))(s)
		if stats := must(s.lead.Stats(s.ctx))(s); stats.Tasks != 2 || stats.Edges != 1 || stats.LiveClaims != 1 {
			s.Fatalf("before the blocker is done, the board has %+v", stats)
		}

		done := must(s.lead.Complete(s.ctx, dibs.CompleteRequest{TaskID: "blocker", Token: token}))(s).Task.ResolvedAt
		if pulled := replies(s, pull())[0]; pulled.Task.Metadata != job.Metadata || pulled.Claim.Since() < done {
			s.Fatalf("%+v was handed over at %v, and its blocker done at %v", pulled.Task, pulled.Claim.Since(), done)
		}
	})
}
