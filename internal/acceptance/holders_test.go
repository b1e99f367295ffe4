package acceptance

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/internal/testcluster"
)

func Test01OneTaskManyTakers(t *testing.T) {
	onOneAndThree(t, func(s stage) {
		clients := s.onEveryNode()
		for round := range 200 {
			s.add(key(round))
			takers := launch(64, func(i int) (*dibs.Claim, error) {
				worker := clients[i%len(clients)].As(fmt.Sprint("w", i))
				if (i+round)%2 == 0 {
					pulled, err := worker.Pull(s.ctx, dibs.PullRequest{})
					if err != nil {
						return nil, err
					}
					return pulled.Claim, nil
				}
				claimed, err := worker.Claim(s.ctx, dibs.ClaimRequest{TaskID: key(round)})
				if err != nil {
					return nil, err
				}
				return &claimed.Claim, nil
			})()
			winners := slices.DeleteFunc(slices.Clone(takers), func(o outcome[*dibs.Claim]) bool { return o.reply == nil })
			if len(winners) != 1 {
				s.Fatalf("round %d had %d winners", round, len(winners))
			}
			for _, taker := range takers {
				if won := winners[0].reply; taker.err != nil {
					if told := refused(0, taker.err)(s, dibs.ErrClaimHeld).Holder; told.Agent != won.Agent || told.ExpiresAt != won.ExpiresAt {
						s.Fatalf("a loser was told of %+v, but %s won", told, won.Agent)
					}
				}
			}
		}
	})
}

func Test02OneNameTwoAgents(t *testing.T) {
	onOneAndThree(t, func(s stage) {
		s.add("job")
		first, second := s.node(0).Client().As("worker"), overHTTP(s.node(1).URL).As("worker")
		token := must(first.Claim(s.ctx, dibs.ClaimRequest{TaskID: "job"}))(s).Claim.Token
		guess := strings.Repeat("1", len(token))

		refused(second.Claim(s.ctx, dibs.ClaimRequest{TaskID: "job"}))(s, dibs.ErrClaimHeld)
		refused(second.Renew(s.ctx, dibs.RenewRequest{TaskID: "job", Token: guess}))(s, dibs.ErrClaimLost)
		refused(second.Release(s.ctx, dibs.ReleaseRequest{TaskID: "job", Token: guess}))(s, dibs.ErrClaimLost)
		refused(second.Complete(s.ctx, dibs.CompleteRequest{TaskID: "job", Token: guess}))(s, dibs.ErrClaimLost)
		refused(second.Complete(s.ctx, dibs.CompleteRequest{TaskID: "job"}))(s, dibs.ErrClaimHeld)

		for op, arguments := range map[string]string{
			"task_get": `"task_id":"job","history":true`, "task_list": `"held_by":"worker"`, "task_query": `"with_history":true`,
			"event_list": `"after":0`, "task_claim": `"task_id":"job"`, "task_cancel": `"task_id":"job"`, "task_update": `"task_id":"job","priority":1`,
		} {
			body := testcluster.Do(s, "POST", s.node(2).URL+"/v1/"+op, `{"agent":"worker",`+arguments+`}`).Body
			if !strings.Contains(body, `"worker"`) || strings.Contains(body, token) {
				s.Errorf("%s should name the holder and hide the token: %s", op, body)
			}
		}
		must(first.Complete(s.ctx, dibs.CompleteRequest{TaskID: "job", Token: token}))(s)
	})
}

func Test03LostUpdate(t *testing.T) {
	onOneAndThree(t, func(s stage) {
		const writers = 20
		s.add("job")
		clients := s.onEveryNode()
		replies(s, launch(writers, func(i int) (*dibs.FindingReply, error) {
			writer, own := clients[i%len(clients)].As(key(i)), dibs.JSON(fmt.Sprintf(`{%q:%d}`, key(i), i))
			if _, err := writer.Update(s.ctx, dibs.UpdateRequest{TaskID: "job", AddTags: []string{key(i)}, Metadata: own}); err != nil {
				return nil, err
			}
			return writer.PostFinding(s.ctx, dibs.PostFindingRequest{TaskID: "job", Summary: key(i)})
		})())
		got := s.get("job")
		for i := range writers {
			posted := slices.ContainsFunc(got.Findings, func(f dibs.Finding) bool { return f.Summary == key(i) })
			if !posted || !slices.Contains(got.Task.Tags, key(i)) || got.Task.Metadata.Get(key(i)) != fmt.Sprint(i) {
				s.Fatalf("part of writer %d is missing from %+v", i, got)
			}
		}

		edits := launch(2, func(i int) (*dibs.TaskReply, error) {
			return clients[i%len(clients)].Update(s.ctx, dibs.UpdateRequest{TaskID: "job", Title: key(i), ExpectedUpdatedAt: got.Task.UpdatedAt})
		})()
		if edits[0].err != nil {
			slices.Reverse(edits)
		}
		stamp := replies(s, edits[:1])[0].Task.UpdatedAt
		if told := refused(0, edits[1].err)(s, dibs.ErrVersionConflict).CurrentUpdatedAt; told != stamp {
			s.Fatalf("the loser was told of the stamp %v, which is %v", told, stamp)
		}
	})
}

func Test04TheZombie(t *testing.T) {
	onOneAndThree(t, func(s stage) {
		s.add("job")
		zombie := overMCP(s, s.node(0).URL)
		old := must(zombie.As("a").Pull(s.ctx, dibs.PullRequest{TTLSecs: 1}))(s).Claim
		heir := must(s.node(1).Client().As("b").Claim(s.ctx, dibs.ClaimRequest{TaskID: "job", WaitSecs: longWait}))(s).Claim
		if heir.Fence <= old.Fence || heir.Since() < old.ExpiresAt {
			s.Fatalf("the fence %d followed %d, whose claim ran until %d", heir.Fence, old.Fence, old.ExpiresAt)
		}
		for _, name := range []string{"a", "b"} {
			refused(zombie.As(name).Renew(s.ctx, dibs.RenewRequest{TaskID: "job", Token: old.Token}))(s, dibs.ErrClaimLost)
			refused(zombie.As(name).Release(s.ctx, dibs.ReleaseRequest{TaskID: "job", Token: old.Token}))(s, dibs.ErrClaimLost)
			refused(zombie.As(name).Complete(s.ctx, dibs.CompleteRequest{TaskID: "job", Token: old.Token}))(s, dibs.ErrClaimLost)
		}
		if heir.Token = ""; !slices.Equal(s.get("job").Task.Claims, []dibs.Claim{heir}) {
			s.Fatalf("the claims are now %+v", s.get("job").Task.Claims)
		}
	})
}

func Test05TheDeadWorker(t *testing.T) {
	onOneAndThree(t, func(s stage) {
		for _, count := range []int{1, 5000} {
			board := fmt.Sprint("of-", count)
			lead, dead := s.lead.Board(board), s.node(1).Client().Board(board).As("dead")
			must(lead.Plan(s.ctx, numbered(count)))(s)
			replies(s, launch(count, func(i int) (*dibs.ClaimReply, error) {
				return dead.Claim(s.ctx, dibs.ClaimRequest{TaskID: key(i), TTLSecs: 1})
			})())
			dead.Close()

			inherited := map[string]dibs.Fence{}
			for _, pulled := range replies(s, launch(count, func(int) (*dibs.PullReply, error) {
				return lead.As("heir").Pull(s.ctx, dibs.PullRequest{WaitSecs: longWait})
			})()) {
				inherited[pulled.Task.ID] = pulled.Claim.Fence
			}
			tasks := must(lead.Query(s.ctx, dibs.QueryRequest{ListRequest: dibs.ListRequest{HeldBy: "heir", Limit: count}, WithHistory: true}))(s).Tasks
			if len(tasks) != count || len(inherited) != count {
				s.Fatalf("of %d tasks, heirs were given %d and hold %d", count, len(inherited), len(tasks))
			}
			for _, task := range tasks {
				if h := task.History; len(h) != 1 || h[0].Agent != "dead" || h[0].Ending != dibs.EndExpired || dibs.Time(inherited[task.ID]) < h[0].EndedAt {
					s.Fatalf("%s was granted at %d after %+v", task.Key, inherited[task.ID], h)
				}
			}
		}
	})
}

// Each holder acts within some milliseconds of its deadline, while a rival waits for the task.
func Test06ExpiryRacesTheFinish(t *testing.T) {
	onOneAndThree(t, func(s stage) {
		const count, ttl = 200, time.Second
		must(s.lead.Plan(s.ctx, numbered(count)))(s)
		holder, rival := s.node(0).Client().As("holder"), s.node(1).Client().As("rival")
		completes := func(i int) bool { return i%2 == 0 }
		won := replies(s, launch(count, func(i int) (bool, error) {
			time.Sleep(time.Duration(i) * time.Millisecond)
			claimed, err := holder.Claim(s.ctx, dibs.ClaimRequest{TaskID: key(i), TTLSecs: 1})
			if err != nil {
				return false, err
			}
			rivalry := launch(1, func(int) (*dibs.ClaimReply, error) {
				return rival.Claim(s.ctx, dibs.ClaimRequest{TaskID: key(i), WaitSecs: 2})
			})
			time.Sleep(ttl - time.Duration(i%25)*time.Millisecond)
			if completes(i) {
				_, err = holder.Complete(s.ctx, dibs.CompleteRequest{TaskID: key(i), Token: claimed.Claim.Token})
			} else {
				_, err = holder.Renew(s.ctx, dibs.RenewRequest{TaskID: key(i), Token: claimed.Claim.Token, TTLSecs: 3600})
			}
			if rivalErr := rivalry()[0].err; (err == nil) == (rivalErr == nil) || err != nil && !errors.Is(err, dibs.ErrClaimLost) {
				return false, fmt.Errorf("%s: the holder got %w, and the rival %w", key(i), err, rivalErr)
			}
			return err == nil, nil
		})())

		time.Sleep(ttl) // past every first deadline
		for i, task := range must(s.lead.List(s.ctx, dibs.ListRequest{Limit: count}))(s).Tasks {
			state, heldBy := dibs.StateClaimed, "rival"
			if won[i] && completes(i) {
				state, heldBy = dibs.StateCompleted, ""
			} else if won[i] {
				heldBy = "holder"
			}
			if task.State != state || task.HeldBy != heldBy {
				s.Errorf("%+v should be %s and held by %q", task, state, heldBy)
			}
		}
	})
}

func Test17OneFileManySpellings(t *testing.T) {
	onOneAndThree(t, func(s stage) {
		must(s.lead.Lock(s.ctx, dibs.LockRequest{Paths: []string{"src/a"}}))(s)
		other := overMCP(s, s.node(1).URL).As("other")
		for _, paths := range [][]string{{"./src/a"}, {"src//a/"}, {"src/a/x.go"}, {"docs", "src/a"}} {
			if told := refused(other.Lock(s.ctx, dibs.LockRequest{Paths: paths}))(s, dibs.ErrPathLocked).Holder; told.Agent != "lead" {
				s.Errorf("%q was refused for %+v", paths, told)
			}
		}
		must(other.Lock(s.ctx, dibs.LockRequest{Paths: []string{"src/ab"}}))(s)
		must(s.lead.Lock(s.ctx, dibs.LockRequest{Paths: []string{"docs"}}))(s)
	})
}
