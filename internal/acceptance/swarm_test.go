package acceptance

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"reflect"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/internal/localcluster"
	"github.com/dibs/dibs/internal/testcluster"
)

const (
	swarmSize = 64
	// swarmTTLSecs is how long a task is stuck with a dead worker, or with a pull over MCP whose reply was lost.
	swarmTTLSecs = 3
)

func TestSwarmFinishesTheRealBacklog(t *testing.T) {
	text, err := os.ReadFile("../../../shared/data/backlog.plan.json")
	if errors.Is(err, fs.ErrNotExist) {
		t.Skip("the real backlog, ../shared/data/backlog.plan.json, is not part of the repository")
	}
	runSwarms(t, must(text, err)(t))
}

func TestSwarmFinishesAGeneratedPlan(t *testing.T) {
	const count, free = 400, 100
	plan := numbered(count)
	for i := range plan.Tasks {
		// Blocked tasks are the urgent ones, so a pull that ignored edges would take them first.
		if plan.Tasks[i].Priority = i / free; i >= free {
			plan.Tasks[i].DependsOn = []string{key(i - free), key(i / 2)}
		}
	}
	runSwarms(t, must(json.Marshal(plan))(t))
}

func runSwarms(t *testing.T, planText []byte) {
	t.Parallel()
	t.Run("polling", func(t *testing.T) { (&swarm{processes: startProcesses(t)}).run(planText) })
	t.Run("waiting, dying and stalling", func(t *testing.T) {
		(&swarm{processes: startProcesses(t), waitSecs: 1, mortal: true}).run(planText)
	})
}

type swarm struct {
	processes
	waitSecs int
	mortal   bool

	total     int
	pulled    atomic.Int64
	killed    chan *localcluster.Node
	completed sync.Map // the fence of each acknowledged completion, by task id
	lost      sync.Map // the task id of each claim that a worker died or stalled with, by fence
}

func (s *swarm) run(planText []byte) {
	var plan dibs.PlanRequest
	var planned dibs.PlanReply
	must(0, json.Unmarshal(planText, &plan))(s)
	testcluster.Do(s, "POST", s.Nodes()[0].URL()+"/v1/task_plan", string(planText)).Decode(s, &planned)
	if s.total, s.killed = len(plan.Tasks), make(chan *localcluster.Node, 1); planned.Created != s.total {
		s.Fatalf("%d of %d tasks were created", planned.Created, s.total)
	}

	workers := make([]*worker, swarmSize)
	for i := range workers {
		workers[i] = s.newWorker(i)
	}
	restart := launch(1, func(int) (*localcluster.Node, error) {
		select {
		case leader := <-s.killed:
			return leader, leader.Restart(s.ctx)
		case <-s.ctx.Done():
			return nil, errors.New("the leader was never killed")
		}
	})
	var byInterface [interfaces]int
	for i, done := range replies(s, launch(swarmSize, func(i int) (int, error) { return workers[i].work() })()) {
		byInterface[i%interfaces] += done
	}
	replies(s, restart())
	s.Logf("completed over Go, HTTP and MCP: %v", byInterface)

	events := s.sameOnEveryNode()
	s.checkOrder(events, plan, planned.IDs)
	s.checkLosses(events)
}

// sameOnEveryNode compares each node's own copy of the board, and returns its events.
func (s *swarm) sameOnEveryNode() []dibs.Event {
	type board struct {
		tasks  []dibs.Detail
		events []dibs.Event
	}
	var first board
	last := must(s.lead.Stats(s.ctx))(s).LastEvent
	for i, n := range s.Nodes() {
		own := s.dial(n.Addr).Stale()
		testcluster.Eventually(s, n.ID+" has caught up", func() bool { return must(own.Stats(s.ctx))(s).LastEvent >= last })
		query := dibs.QueryRequest{ListRequest: dibs.ListRequest{Limit: s.total}, WithEdges: true, WithHistory: true, WithLapsed: true}
		got := board{must(own.Query(s.ctx, query))(s).Tasks, allEvents(s.ctx, s, own)}
		if i == 0 {
			first = got
		}
		if len(got.tasks) != s.total || !reflect.DeepEqual(got, first) {
			s.Fatalf("%s, with %d tasks and %d events, differs from the first node", n.ID, len(got.tasks), len(got.events))
		}
	}
	return first.events
}

// checkOrder sees that each task was completed once, by its latest holder, and not begun before its blockers were done.
func (s *swarm) checkOrder(events []dibs.Event, plan dibs.PlanRequest, ids map[string]string) {
	firstClaim, lastFence, done := map[string]uint64{}, map[string]dibs.Fence{}, map[string]uint64{}
	for _, event := range events {
		if done[event.TaskID] != 0 {
			s.Fatalf("a completed task went on to %+v", event)
		}
		switch event.Type {
		case dibs.EventClaimed:
			if lastFence[event.TaskID] = event.Fence; firstClaim[event.TaskID] == 0 {
				firstClaim[event.TaskID] = event.Seq
			}
		case dibs.EventCompleted:
			done[event.TaskID] = event.Seq
		}
	}
	for _, task := range plan.Tasks {
		id := ids[task.Ref]
		if fence, told := s.completed.Load(id); done[id] == 0 || told && fence != lastFence[id] {
			s.Fatalf("%s: completed in event %d, last granted under %d, and acknowledged under %v", task.Ref, done[id], lastFence[id], fence)
		}
		for _, blocker := range task.DependsOn {
			if firstClaim[id] < done[ids[blocker]] {
				s.Fatalf("%s was handed out before %s was done", task.Ref, blocker)
			}
		}
	}
}

// checkLosses sees that the claims of dead and stalled workers ended by expiry.
func (s *swarm) checkLosses(events []dibs.Event) {
	losses := 0
	for _, event := range events {
		if event.Type != dibs.EventExpired {
			continue
		}
		if _, found := s.lost.LoadAndDelete(event.Fence); found {
			losses++
		}
	}
	for fence, id := range s.lost.Range {
		s.Errorf("the claim %v on %v never expired", fence, id)
	}
	if s.mortal && losses == 0 {
		s.Error("no worker died or stalled")
	}
}

// The interfaces that workers use in turn.
const (
	viaGo = iota
	viaHTTP
	viaMCP
	interfaces
)

type worker struct {
	*swarm
	via     int
	clients []*dibs.Client // the first is in use
	dies    bool
	stalls  bool
}

func (s *swarm) newWorker(i int) *worker {
	w := &worker{swarm: s, via: i % interfaces, dies: s.mortal && i%8 == 0, stalls: s.mortal && i%8 == 1}
	nodes, name := s.Nodes(), fmt.Sprint("worker-", i)
	for j := range nodes {
		switch url := nodes[(i/interfaces+j)%len(nodes)].URL(); w.via {
		case viaHTTP:
			w.clients = append(w.clients, overHTTP(url).As(name))
		case viaMCP:
			w.clients = append(w.clients, overMCP(s, url).As(name))
		}
	}
	if w.via == viaGo {
		w.clients = append(w.clients, s.dial(s.Addrs()...).As(name))
	}
	return w
}

// do fails over as each interface's users must. The Go client does that by itself.
func (w *worker) do(req dibs.Request) (reply any, repeated bool, err error) {
	if w.via == viaGo {
		reply, err = w.clients[0].Do(w.ctx, req)
		return reply, false, err
	}
	for requestID := rand.Text(); ; repeated = true {
		reply, err = w.clients[0].Once(requestID).Do(w.ctx, req)
		if w.ctx.Err() != nil || !errors.Is(err, dibs.ErrUnavailable) && !errors.Is(err, dibs.ErrOutcomeUnknown) {
			return reply, repeated, err
		}
		w.clients = append(w.clients[1:], w.clients[0])
		time.Sleep(20 * time.Millisecond)
	}
}

// work returns how many completions were acknowledged.
func (w *worker) work() (done int, err error) {
	for {
		reply, _, err := w.do(&dibs.PullRequest{TTLSecs: swarmTTLSecs, WaitSecs: w.waitSecs})
		if err != nil {
			return done, err
		}
		pulled := reply.(*dibs.PullReply)
		switch pulled.Reason {
		case "":
		case dibs.ShortClaimed:
			time.Sleep(250 * time.Millisecond)
			continue
		case dibs.ShortAllDone:
			return done, nil
		default:
			return done, fmt.Errorf("the swarm is stuck: %s, with %+v", pulled.Reason, pulled.Counts)
		}
		if w.pulled.Add(1) == int64(w.total/3) {
			if err := w.killLeader(); err != nil {
				return done, err
			}
		}
		if w.dies || w.stalls {
			w.lost.Store(pulled.Claim.Fence, pulled.Task.ID)
		}
		if w.dies {
			return done, nil
		}
		if accepted, err := w.finish(pulled.Task.ID, pulled.Claim); err != nil {
			return done, err
		} else if accepted {
			done++
		}
	}
}

// killLeader is called by a worker that holds a task, so the work cannot be over yet.
func (s *swarm) killLeader() error {
	leader, err := s.Leader(s.ctx)
	if err == nil {
		leader.Kill()
		s.killed <- leader
	}
	return err
}

func (w *worker) finish(id string, claim *dibs.Claim) (accepted bool, err error) {
	stalled := w.stalls
	for w.stalls {
		time.Sleep(250 * time.Millisecond)
		got, err := w.lead.Get(w.ctx, dibs.GetRequest{TaskID: id})
		if err != nil {
			return false, err
		}
		claims := got.Task.Claims
		w.stalls = got.Task.Status == dibs.StatusOpen && (len(claims) == 0 || claims[0].Fence == claim.Fence)
	}
	_, repeated, err := w.do(&dibs.CompleteRequest{TaskID: id, Token: claim.Token})
	if errors.Is(err, dibs.ErrClaimLost) {
		// MCP has no request ids, so there a repeat finds the task closed by its own first try.
		if expired := time.Until(claim.ExpiresAt.Std()) < time.Second; expired || repeated && w.via == viaMCP {
			return false, nil
		}
	}
	if err != nil {
		return false, err
	}
	if _, twice := w.completed.LoadOrStore(id, claim.Fence); twice || stalled {
		return false, fmt.Errorf("task %s was completed by two workers", id)
	}
	return true, nil
}
