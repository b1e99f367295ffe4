package chaos

import (
	"errors"
	"fmt"
	"slices"

	"github.com/dibs/dibs"
)

// ledger is what the cluster itself says happened on one board.
type ledger struct {
	taskIDs [tasksPerBoard]string
	created [tasksPerBoard]dibs.Time
	events  []dibs.Event
}

var eventOf = map[verb]dibs.EventType{
	verbClaim: dibs.EventClaimed, verbPull: dibs.EventClaimed, verbRenew: dibs.EventRenewed,
	verbRelease: dibs.EventReleased, verbComplete: dibs.EventCompleted,
	verbReopen: dibs.EventReopened, verbUpdate: dibs.EventUpdated,
}

// reconcile matches one board's calls with its events. It returns the calls
// that the model must explain, and an error for each write that was lost,
// repeated, or made though its caller was told otherwise.
//
// A call in doubt is settled here: it happened if it has an event, at some time
// after it was sent. That only narrows the model's choices, so a ledger that
// lies can fail a history but never pass one.
func (l *ledger) reconcile(calls []*call) (settled []*call, err error) {
	var problems []error
	byCall := map[string][]dibs.Event{}
	for i, event := range l.events {
		if event.Seq != uint64(i+1) {
			return nil, fmt.Errorf("%w: event %d comes where %d belongs", errLost, event.Seq, i+1)
		}
		switch event.Type {
		case dibs.EventCreated, dibs.EventExpired, dibs.EventFindingPosted, dibs.EventAgentRegistered:
		default:
			byCall[event.Agent] = append(byCall[event.Agent], event)
		}
	}
	for _, c := range calls {
		undone, effects := l.separateUndone(c, byCall[c.name])
		delete(byCall, c.name)
		settled = append(settled, undone...)
		if err := l.checkEffects(c, effects); err != nil {
			problems = append(problems, fmt.Errorf("%w: %v has the events %s", err, c, describeEvents(effects)))
		}
		switch {
		case c.decided():
			settled = append(settled, c)
		case len(effects) > 0:
			settled = append(settled, l.infer(c, effects[0]))
		}
	}
	for name, events := range byCall {
		problems = append(problems, fmt.Errorf("%w: no call is named %q, yet it has the events %s", errUnasked, name, describeEvents(events)))
	}
	return settled, errors.Join(problems[:min(len(problems), maxReported)]...)
}

func (l *ledger) checkEffects(c *call, effects []dibs.Event) error {
	acknowledged := c.succeeded() && c.verb != verbGet
	switch {
	case len(effects) > 1:
		return errTwice
	case len(effects) == 0 && acknowledged:
		return errLost
	case len(effects) == 0:
		return nil
	case !acknowledged && !c.inDoubt() || effects[0].Type != eventOf[c.verb]:
		return errUnasked
	}
	if told, kept := c.answer, l.infer(c, effects[0]).answer; acknowledged && (told.task != kept.task || told.at != kept.at) {
		return errLost
	}
	return nil
}

// separateUndone takes out the grants that a waiting call got after an attempt
// at it had hung up, and that were given back. Others may have seen them, so
// they become calls too. A grant that reached its caller is never among them.
func (l *ledger) separateUndone(c *call, events []dibs.Event) (undone []*call, rest []dibs.Event) {
	for c.wait > 0 && len(events) >= 2 {
		granted, returned := events[0], events[1]
		if granted.Type != dibs.EventClaimed || returned.Type != dibs.EventReleased ||
			granted.Fence != returned.Fence || c.succeeded() && c.answer.lease.fence == granted.Fence {
			break
		}
		grant := l.infer(c, granted)
		giveBack := *grant
		giveBack.verb, giveBack.task, giveBack.eventAt = verbGiveBack, grant.answer.task, returned.At
		giveBack.answer = answer{task: giveBack.task, lease: lease{fence: granted.Fence}}
		undone, events = append(undone, grant, &giveBack), events[2:]
	}
	return undone, events
}

// infer returns c with the answer that its event implies.
func (l *ledger) infer(c *call, event dibs.Event) *call {
	inferred := *c
	inferred.inferred, inferred.eventAt, inferred.returned = true, event.At, never
	inferred.answer = answer{task: max(0, slices.Index(l.taskIDs[:], event.TaskID)), at: event.At}
	switch event.Type {
	case dibs.EventClaimed, dibs.EventRenewed:
		inferred.answer.lease = lease{fence: event.Fence, expires: event.At.Add(c.ttl)}
	case dibs.EventReleased:
		inferred.answer.at = 0 // as in its reply
	}
	return &inferred
}

func describeEvents(events []dibs.Event) string {
	var parts []string
	for _, event := range events {
		parts = append(parts, fmt.Sprintf("#%d %s at %d", event.Seq, event.Type, event.At))
	}
	return fmt.Sprintf("%q", parts)
}
