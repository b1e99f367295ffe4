package fsm

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/dibs/dibs"
)

func raised(signal <-chan struct{}) bool {
	select {
	case <-signal:
		return true
	default:
		return false
	}
}

func TestWatchersAreWokenByTheirBoardAlone(t *testing.T) {
	d := newDriver(t)
	beforeBoard := d.EventsAfter(dibs.DefaultBoard, 0)
	d.fill(1, plainTask)
	if !raised(beforeBoard) || !raised(d.EventsAfter(dibs.DefaultBoard, 0)) {
		t.Fatal("the first event woke nobody")
	}
	next := d.EventsAfter(dibs.DefaultBoard, 1)
	other, _ := d.command(dibs.Scope{Board: "other"}, &dibs.CreateRequest{Title: "T"})
	if d.apply(other); raised(next) {
		t.Fatal("another board's event woke a watcher")
	}
	if d.fill(1, plainTask); !raised(next) {
		t.Fatal("the second event woke nobody")
	}
}

func TestOldEventsAreDroppedAndSaidToBe(t *testing.T) {
	d := newDriver(t)
	const total = dibs.MaxEventsKept + 3*eventsPerChunk
	d.fill(total, plainTask)
	for _, after := range []uint64{0, 1} {
		if _, err := read(t, d.FSM, dibs.Scope{}, &dibs.ListEventsRequest{After: after}).Open(); err == nil || err.LastEvent != total {
			t.Fatalf("after %d: got %v", after, err)
		}
	}
	for after := uint64(total - dibs.MaxEventsKept); after < total; {
		for _, event := range must[dibs.EventsReply](d, "", &dibs.ListEventsRequest{After: after, Limit: 1000}).Events {
			if after++; event.Seq != after {
				t.Fatalf("event %d came in place of %d", event.Seq, after)
			}
		}
	}
}

func TestHistoryKeepsTheLatest(t *testing.T) {
	d := newDriver(t)
	id := d.fill(1, plainTask)[0]
	const holders = 3 * dibs.MaxHistoryKept
	for i := range holders {
		must[dibs.ClaimReply](d, fmt.Sprint(i), &dibs.ClaimRequest{TaskID: id, Takeover: true})
	}
	history := must[dibs.GetReply](d, "", &dibs.GetRequest{TaskID: id, History: true}).History
	if len(history) != dibs.MaxHistoryKept || history[len(history)-1].EndedBy != fmt.Sprint(holders-1) {
		t.Fatalf("got %d entries, the last being %+v", len(history), history[len(history)-1])
	}
}

func TestIdleQueuesAreDroppedButNotAWaitersOwn(t *testing.T) {
	d := newDriver(t)
	d.apply(d.mustCommand("patient", &dibs.PullRequest{Tags: []string{"rare"}, WaitSecs: 60}))
	for i := range 3 * maxIdleOffers {
		must[dibs.PullReply](d, "fickle", &dibs.PullRequest{Tags: []string{keyed(i)}})
	}
	if kept := len(d.boards[dibs.DefaultBoard].ready.byKey); kept > maxIdleOffers+2 {
		t.Errorf("%d queues are kept", kept)
	}
	if served := d.apply(d.mustCommand("lead", &dibs.CreateRequest{Title: "T", Tags: []string{"rare"}})).Deliveries; len(served) != 1 {
		t.Errorf("%d waiters were served", len(served))
	}
}

func TestFullTableOfRequestIDsEvictsNothing(t *testing.T) {
	d := newDriver(t)
	create := func(id string) (any, *dibs.Error) {
		c, _ := d.command(dibs.Scope{RequestID: "0123456789abcdef" + id}, &dibs.CreateRequest{Title: "T"})
		return d.apply(c).Results[0].Open()
	}
	first, _ := create("a")
	d.retries.bytes = dibs.MaxRememberedBytes
	if _, err := create("b"); err == nil || err.Code != dibs.ErrOverloaded {
		t.Errorf("a new id got %v", err)
	}
	if again, err := create("a"); err != nil || again.(*dibs.CreateReply).Task.ID != first.(*dibs.CreateReply).Task.ID {
		t.Errorf("the old id got %v, %v", again, err)
	}
}

func TestRepliesShareNoMemoryWithTheBoard(t *testing.T) {
	d := newDriver(t)
	task := must[dibs.CreateReply](d, "a", &dibs.CreateRequest{Title: "T", Tags: []string{"kept"}, Paths: []string{"kept"}}).Task
	task.Tags[0], task.Paths[0] = "changed", "changed"
	must[dibs.EventsReply](d, "", &dibs.ListEventsRequest{}).Events[0].Detail.Title = "changed"
	got := must[dibs.GetReply](d, "", &dibs.GetRequest{TaskID: task.ID}).Task
	if title := must[dibs.EventsReply](d, "", &dibs.ListEventsRequest{}).Events[0].Detail.Title; got.Tags[0] != "kept" || got.Paths[0] != "kept" || title != "T" {
		t.Errorf("the caller changed the board: %+v, %q", got, title)
	}
}

// A refusal drops the board that its command began, and must leave none of that board's deadlines behind.
func TestATurnIsNotRefusedAfterItsAction(t *testing.T) {
	d := newDriver(t)
	c, refusal := d.command(dibs.Scope{Agent: "a", Rules: dibs.ByName}, &dibs.TurnRequest{
		Lock: &dibs.LockByName{Paths: []string{"src"}}, Survey: &dibs.SurveyRequest{Card: "abc"},
	})
	if refusal == nil {
		_, refusal = d.apply(c).Results[0].Open()
	}
	if replica := restored(t, snapshotBytes(t, d.Snapshot())); refusal == nil || d.NextDeadline() != replica.NextDeadline() {
		t.Errorf("after %v, the next deadline is %d here and %d on a restored replica", refusal, d.NextDeadline(), replica.NextDeadline())
	}
}

func TestAPlanHasBoundedEdges(t *testing.T) {
	task := dibs.CreateRequest{Title: "T", DependsOn: slices.Repeat([]string{"first"}, dibs.MaxDependencies)}
	plan := &dibs.PlanRequest{Tasks: []dibs.PlanTask{{Ref: "first", CreateRequest: dibs.CreateRequest{Title: "T"}}}}
	for i := range dibs.MaxRequestItems/dibs.MaxDependencies + 1 {
		plan.Tasks = append(plan.Tasks, dibs.PlanTask{Ref: keyed(i), CreateRequest: task})
	}
	if _, err := dibs.NewCall(dibs.Scope{}, plan); err == nil || err.Code != dibs.ErrTooLarge {
		t.Errorf("got %v", err)
	}
}

func TestLockedPathsCountTowardsAPageOfEvents(t *testing.T) {
	d := newDriver(t)
	const locks = 2 * eventPageBytes / (dibs.MaxPaths * dibs.MaxPathBytes)
	for lock := range locks {
		req := new(dibs.LockRequest)
		for i := range dibs.MaxPaths {
			req.Paths = append(req.Paths, fmt.Sprintf("%0*d", dibs.MaxPathBytes, lock*dibs.MaxPaths+i))
		}
		must[dibs.LockReply](d, "a", req)
	}
	if got := len(must[dibs.EventsReply](d, "", &dibs.ListEventsRequest{}).Events); got != locks/2+1 {
		t.Errorf("a page has %d of %d events", got, locks)
	}
}

func TestAnUpdateIndexesOnlyTheMetadataThatItChanges(t *testing.T) {
	d := newDriver(t)
	const items = 10_000
	list := dibs.JSON(`{"n":0,"list":[` + strings.Repeat("7,", items) + `7]}`)
	id := must[dibs.CreateReply](d, "a", &dibs.CreateRequest{Title: "T", Metadata: list}).Task.ID
	n := 0
	if allocations := testing.AllocsPerRun(3, func() {
		n++
		must[dibs.TaskReply](d, "a", &dibs.UpdateRequest{TaskID: id, Metadata: dibs.JSON(fmt.Sprintf(`{"n":%d}`, n))})
	}); allocations > items/10 {
		t.Errorf("an update took %v allocations", allocations)
	}
	for match, want := range map[dibs.JSON]int{`{"list":7,"n":4}`: 1, `{"n":3}`: 0} {
		if got := must[dibs.ListReply](d, "", &dibs.ListRequest{MetadataMatch: match}).Total; got != want {
			t.Errorf("%s matches %d tasks", match, got)
		}
	}
}

func TestRememberedRepliesCountTheTasksThatTheyKeep(t *testing.T) {
	d := newDriver(t)
	const size = 100_000
	id := must[dibs.CreateReply](d, "a", &dibs.CreateRequest{Title: "T", Description: strings.Repeat("x", size)}).Task.ID
	for i, req := range []dibs.Request{&dibs.UpdateRequest{TaskID: id, Metadata: `{"n":1}`}, &dibs.ClaimRequest{TaskID: id}} {
		c, _ := d.command(dibs.Scope{Agent: "a", RequestID: fmt.Sprint("0123456789abcdef", i)}, req)
		d.apply(c)
	}
	if d.retries.bytes < size || d.retries.bytes > size+1000 {
		t.Errorf("an update and a claim count as %d bytes", d.retries.bytes)
	}
	if d.advance(2 * dibs.RetryWindow); d.retries.bytes != 0 {
		t.Errorf("%d bytes count after they were forgotten", d.retries.bytes)
	}
}

func TestARunStopsAtTheBoundOnRememberedReplies(t *testing.T) {
	d := newDriver(t)
	const size = 100_000
	id := must[dibs.CreateReply](d, "a", &dibs.CreateRequest{Title: "T", Description: strings.Repeat("x", size)}).Task.ID
	d.retries.bytes = dibs.MaxRememberedBytes - size*3/2
	commands := make([]Command, 10)
	for i := range commands {
		scope := dibs.Scope{Agent: "a", RequestID: fmt.Sprint("0123456789abcdef", i)}
		commands[i], _ = d.command(scope, &dibs.UpdateRequest{TaskID: id, Metadata: dibs.JSON(fmt.Sprintf(`{"n":%d}`, i))})
	}
	for i, result := range d.apply(commands...).Results {
		if refused := result.err != nil; refused != (i >= 2) {
			t.Errorf("update %d: %v", i, result.err)
		}
	}
}
