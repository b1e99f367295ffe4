package fsm

import (
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/actor"
)

func (d *driver) turnCommand(agent string, req dibs.TurnRequest) Command {
	req.Presence = &dibs.Presence{SilenceSecs: 600, Inbox: 5}
	c, err := d.command(dibs.Scope{Agent: agent, Rules: dibs.ByName | dibs.Anchors}, &req)
	if err != nil {
		d.tb.Fatal(err)
	}
	c.Number = dibs.CallNumber{Session: [16]byte{agent[0]}, Seq: d.index + 1}
	return c
}

func (d *driver) turn(agent string, req dibs.TurnRequest) *dibs.TurnReply {
	reply, err := d.apply(d.turnCommand(agent, req)).Results[0].Open()
	if err != nil {
		d.tb.Fatal(err)
	}
	return reply.(*dibs.TurnReply)
}

func locking(ttlSecs int, paths ...string) dibs.TurnRequest {
	return dibs.TurnRequest{Lock: &dibs.LockByName{Paths: paths, TTLSecs: ttlSecs}}
}

// The caller hangs up just as its wait is served, or times out.
func TestAnAbandonedTurnIsTakenBack(t *testing.T) {
	for name, req := range map[string]dibs.TurnRequest{"lock": locking(600, "d"), "pull": {Pull: true}} {
		for _, timesOut := range []bool{false, true} {
			d := newDriver(t)
			d.turn("a", locking(600, "d/a"))
			d.turn("a", dibs.TurnRequest{Create: &dibs.CreateRequest{Title: "T", Paths: []string{"d/a"}}})
			d.turn("b", locking(600, "d/b#X"))
			d.turn("b", locking(1, "lost"))
			d.advance(2 * time.Second)
			must[dibs.SendReply](d, "a", &dibs.SendRequest{To: "b", Text: "hello"})

			req.WaitSecs = 5
			wait := d.turnCommand("b", req)
			d.apply(wait)
			var served []Delivery
			if timesOut {
				served = d.advance(6 * time.Second).Deliveries
			} else {
				served = d.apply(d.turnCommand("a", dibs.TurnRequest{Unlock: &dibs.UnlockByName{All: true}})).Deliveries
			}
			if len(served) != 1 || !strings.Contains(spell(t, served[0].Result), "hello") {
				t.Fatalf("%s: %d waits were served with their news", name, len(served))
			}
			d.FSM = restored(t, snapshotBytes(t, d.Snapshot()))
			wait.Op, wait.Body = OpAbandon, nil
			d.apply(wait)

			got := d.turn("b", dibs.TurnRequest{Survey: &dibs.SurveyRequest{Locks: &dibs.LockFilter{}, Cards: &dibs.CardFilter{}}})
			locks := got.Survey.Locks
			if len(got.Lost) != 1 || len(got.Inbox.Messages) != 1 || got.Survey.Cards[0].Stage != dibs.StagePending ||
				len(locks) != 1 || !slices.Equal(locks[0].Paths, []string{"d/b#X"}) {
				t.Errorf("%s, timing out %v: the caller is left with %+v and %+v", name, timesOut, got, got.Survey)
			}
			checkInvariants(t, d.FSM)
		}
	}
}

func TestATurnTakenBackLeavesNoLockPastTheLimit(t *testing.T) {
	d := newDriver(t)
	for i := range dibs.MaxPaths + 1 {
		d.turn("a", locking(600, "src/"+keyed(i)))
	}
	folder := locking(600, "src")
	folder.WaitSecs = 5
	absorb := d.turnCommand("a", folder)
	abandon := absorb
	abandon.Op, abandon.Body = OpAbandon, nil
	d.apply(absorb, abandon)
	locks := must[dibs.LocksReply](d, "", &dibs.ListLocksRequest{Path: "src"}).Locks
	if len(locks) != 1 || !slices.Equal(locks[0].Paths, []string{"src"}) {
		t.Errorf("the caller is left with %.200v", locks)
	}
}

func TestOldMessagesMakeRoom(t *testing.T) {
	d, text := newDriver(t), strings.Repeat("x", dibs.MaxMessageBytes)
	first := must[dibs.SendReply](d, "a", &dibs.SendRequest{To: "c", Text: "first"}).Message
	d.apply(slices.Repeat([]Command{d.mustCommand("a", &dibs.SendRequest{To: "b", Text: text})}, dibs.MaxMailBytes/len(text))...)
	kept := must[dibs.MessagesReply](d, "", &dibs.ListMessagesRequest{}).Total
	if bytes := kept * len(text); bytes >= dibs.MaxMailBytes || bytes < dibs.MaxMailBytes*9/10 {
		t.Errorf("%d messages are kept", kept)
	}
	if got := must[dibs.ReceiveReply](d, "c", &dibs.ReceiveRequest{}); len(got.Messages) > 0 || got.More > 0 {
		t.Errorf("%s is still delivered", first.ID)
	}
}

func TestAClaimWithNoExpirySetsNoDeadline(t *testing.T) {
	d := newDriver(t)
	id := must[dibs.CreateReply](d, "a", &dibs.CreateRequest{Title: "T"}).Task.ID
	start, _ := d.command(dibs.Scope{Agent: "a", Rules: dibs.ByName}, &dibs.TurnRequest{Move: &dibs.Move{TaskID: id, To: dibs.StageInProgress}})
	d.apply(start)
	d.Rebirth(d.Now().Add(1000 * time.Hour))
	if task := must[dibs.GetReply](d, "", &dibs.GetRequest{TaskID: id}).Task; d.NextDeadline() != 0 || task.State != dibs.StateClaimed {
		t.Errorf("the task is %s, and the next deadline %v", task.State, d.NextDeadline())
	}
}

func TestACardSurvivesExportAndImport(t *testing.T) {
	from, to := newDriver(t), newDriver(t)
	want := from.turn("a", dibs.TurnRequest{Create: &dibs.CreateRequest{
		Title: "T", ActiveForm: "Doing", Paths: []string{"f#A", "f#B", "g"}, Blanks: dibs.BlankMetadata,
	}}).Card
	must[dibs.ImportReply](to, "a", &dibs.ImportRequest{Tasks: must[dibs.QueryReply](from, "", &dibs.QueryRequest{}).Tasks})
	if got := must[dibs.SurveyReply](to, "", &dibs.SurveyRequest{Card: want.ID}).Card; !reflect.DeepEqual(got, want) || got.Metadata != "{}" {
		t.Errorf("\n got %+v\nwant %+v", got, want)
	}
}

// One more word would put each of these into a larger size class of the allocator.
func TestTurnsCostOtherTasksNoMemory(t *testing.T) {
	for typ, limit := range map[reflect.Type]uintptr{reflect.TypeFor[actor.Record](): 288, reflect.TypeFor[actor.Claim](): 80, reflect.TypeFor[lock](): 112} {
		if typ.Size() > limit {
			t.Errorf("%v has %d bytes, not %d", typ, typ.Size(), limit)
		}
	}
}
