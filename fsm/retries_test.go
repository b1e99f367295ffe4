package fsm

import (
	"testing"

	"github.com/dibs/dibs"
)

// Deleting a board answers its waiters first, and a restored replica sorts the request ids by age.
func TestReplicasForgetADeletedBoardsRequestIDsAlike(t *testing.T) {
	d := newDriver(t)
	once := func(id string, req dibs.Request) Command {
		c, err := d.command(dibs.Scope{Agent: "a", RequestID: "0123456789abcdef" + id}, req)
		if err != nil {
			t.Fatal(err)
		}
		return c
	}
	d.apply(once("wait", &dibs.PullRequest{WaitSecs: 60}))
	d.apply(once("delete", &dibs.DeleteBoardRequest{}))
	replica := restored(t, snapshotBytes(t, d.Snapshot()))
	for d.clock = epoch.Add(dibs.RetryWindow); d.Gauges().Remembered > 0; d.clock++ {
		entry := d.nextEntry(nil)
		mustApply(t, d.FSM, d.index, d.term, entry)
		mustApply(t, replica, d.index, d.term, entry)
		if here, there := d.Gauges().Remembered, replica.Gauges().Remembered; here != there {
			t.Fatalf("%d request ids are remembered here and %d on a restored replica", here, there)
		}
	}
}

func TestAnAbandonedTurnThatCannotWaitHappensOnce(t *testing.T) {
	d := newDriver(t)
	create := d.turnCommand("a", dibs.TurnRequest{Create: &dibs.CreateRequest{Title: "T"}, WaitSecs: 5})
	abandon, retry := create, create
	abandon.Op, abandon.Body = OpAbandon, nil
	retry.Ticket++
	if d.apply(create, abandon, retry); d.Gauges().Tasks != 1 {
		t.Errorf("%d tasks were created", d.Gauges().Tasks)
	}
}
