package chaos

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/dibs/dibs"
)

// story builds a history on one board, with the events that go with it. Its
// moments are in milliseconds, and board time keeps step with them.
type story struct {
	calls   []*call
	repeats []repeat
	ledger  ledger
}

const origin = dibs.Time(1e15)

func ms(n int) time.Duration  { return time.Duration(n) * time.Millisecond }
func boardAt(n int) dibs.Time { return origin.Add(ms(n)) }

func newStory() *story {
	return &story{ledger: ledger{taskIDs: [...]string{"t0", "t1", "t2"}, created: [...]dibs.Time{1, 2, 3}}}
}

// add records a call that takes 10 ms from the given moment.
func (s *story) add(at int, c call) *call {
	c.name, c.board, c.sent, c.returned = fmt.Sprint("c", len(s.calls)), "a", ms(at), ms(at+10)
	s.calls = append(s.calls, &c)
	if c.succeeded() && c.verb != verbGet {
		s.event(&c, eventOf[c.verb])
	}
	return &c
}

func (s *story) event(c *call, happened dibs.EventType) {
	s.ledger.events = append(s.ledger.events, dibs.Event{
		Seq: uint64(len(s.ledger.events) + 1), Type: happened, Agent: c.name,
		At: c.answer.at, TaskID: taskKey(c.answer.task), Fence: c.answer.lease.fence,
	})
}

func leaseFrom(at int) lease {
	return lease{fence: dibs.Fence(boardAt(at)), expires: boardAt(at).Add(leaseLength)}
}

func granted(at, task int) answer {
	return answer{task: task, at: boardAt(at), token: fmt.Sprint("token", at), lease: leaseFrom(at)}
}

func (s *story) claim(at int) *call {
	return s.add(at, call{verb: verbClaim, ttl: leaseLength, answer: granted(at, 0)})
}

func (s *story) pull(at, task int) *call {
	a := granted(at, task)
	a.record.stamp = s.ledger.created[task]
	return s.add(at, call{verb: verbPull, ttl: leaseLength, answer: a})
}

func (s *story) renew(at int, grant *call) *call {
	renewed := lease{fence: grant.answer.lease.fence, expires: boardAt(at).Add(leaseLength)}
	return s.add(at, call{verb: verbRenew, ttl: leaseLength, token: grant.answer.token, answer: answer{at: boardAt(at), lease: renewed}})
}

func (s *story) release(at int, grant *call) *call {
	return s.add(at, call{verb: verbRelease, token: grant.answer.token, answer: answer{record: record{stamp: 1}}})
}

func (s *story) complete(at int, token string) *call {
	return s.add(at, call{verb: verbComplete, token: token, answer: answer{at: boardAt(at), record: record{stamp: boardAt(at), closed: true}}})
}

func (s *story) update(at int, expect dibs.Time) *call {
	written := record{stamp: boardAt(at), writer: fmt.Sprint("c", len(s.calls))}
	return s.add(at, call{verb: verbUpdate, stamp: expect, answer: answer{at: boardAt(at), record: written}})
}

func (s *story) get(at int, r record, l lease) {
	s.add(at, call{verb: verbGet, answer: answer{record: r, lease: l}})
}

// lose hides a call's reply from its caller.
func lose(c *call) (hidden answer) {
	hidden, c.answer = c.answer, answer{code: dibs.ErrOutcomeUnknown}
	return hidden
}

// giveBack adds a waiting claim whose grant came after it had hung up.
func (s *story) giveBack(at int) *call {
	c := s.claim(at)
	c.wait = waitLength
	s.event(c, dibs.EventReleased)
	return c
}

func (s *story) checker() checker {
	return checker{ledgers: map[string]*ledger{"a": &s.ledger}, limit: time.Minute, origin: origin, mayLagFrom: never}
}

var untouched = record{stamp: 1}

func TestCheckerJudgesHistories(t *testing.T) {
	for _, c := range []struct {
		name string
		want error
		tell func(*story)
	}{
		{"a task's whole life", nil, func(s *story) {
			first := s.claim(0)
			s.add(20, call{verb: verbClaim, answer: answer{code: dibs.ErrClaimHeld, lease: first.answer.lease}})
			s.renew(40, first)
			s.release(60, first)
			second := s.pull(80, 0)
			s.add(100, call{verb: verbRenew, token: first.answer.token, answer: answer{code: dibs.ErrClaimLost, lease: second.answer.lease}})
			s.get(140, s.complete(120, second.answer.token).answer.record, lease{})
		}},
		{"a claim after the last has expired", nil, func(s *story) { s.claim(0); s.claim(1001) }},
		{"a lapsed holder renews", nil, func(s *story) {
			grant := s.claim(0)
			s.get(1100, untouched, lease{})
			s.get(1300, untouched, s.renew(1200, grant).answer.lease)
		}},
		{"a read beside a write sees either side", nil, func(s *story) {
			s.get(1, s.update(0, 0).answer.record, lease{})
			s.get(2, untouched, lease{})
		}},
		{"a write in doubt happens long after its caller gave up", nil, func(s *story) {
			late := s.update(500, 0)
			late.sent, late.returned = 0, ms(10)
			s.get(100, untouched, lease{})
			s.get(600, lose(late).record, lease{})
		}},
		{"a write in doubt never happens", nil, func(s *story) {
			s.add(0, call{verb: verbUpdate, answer: answer{code: dibs.ErrOutcomeUnknown}})
			s.get(100, untouched, lease{})
		}},
		{"a grant that nobody received is given back", nil, func(s *story) {
			s.get(20, untouched, lose(s.giveBack(0)).lease)
			s.claim(40)
		}},

		{"two holders", errIllegal, func(s *story) { s.claim(0); s.claim(500) }},
		{"a claim during a renewed lease", errIllegal, func(s *story) { s.renew(900, s.claim(0)); s.claim(1100) }},
		{"board time ends a lease before the holder's count does", errIllegal, func(s *story) {
			s.claim(0)
			early := s.claim(1001)
			early.sent, early.returned = ms(900), ms(910)
		}},
		{"the same, seen only through a call in doubt", errIllegal, func(s *story) {
			s.claim(0)
			early := s.claim(1001)
			early.sent = ms(500)
			s.get(600, untouched, lose(early).lease)
		}},
		{"a read finds a lease gone early", errIllegal, func(s *story) { s.claim(0); s.get(900, untouched, lease{}) }},
		{"a lease comes back from the dead", errIllegal, func(s *story) {
			grant := s.claim(0)
			s.get(1100, untouched, lease{})
			s.get(1200, untouched, grant.answer.lease)
		}},
		{"a lease outlives its board time", errIllegal, func(s *story) {
			grant := s.claim(0)
			s.pull(2000, 1)
			s.get(2100, untouched, grant.answer.lease)
		}},
		{"a fence goes back", errIllegal, func(s *story) {
			s.release(120, s.claim(100))
			again := s.claim(50)
			again.sent, again.returned = ms(200), ms(210)
		}},
		{"a replaced holder finishes", errIllegal, func(s *story) {
			first := s.claim(0)
			s.claim(1100)
			s.complete(1200, first.answer.token)
		}},
		{"a released token renews", errIllegal, func(s *story) {
			grant := s.claim(0)
			s.release(20, grant)
			s.renew(40, grant)
		}},
		{"a held task is completed without its token", errIllegal, func(s *story) { s.claim(0); s.complete(20, "") }},
		{"a live token is refused", errIllegal, func(s *story) {
			s.add(20, call{verb: verbRenew, token: s.claim(0).answer.token, answer: answer{code: dibs.ErrClaimLost}})
		}},
		{"a stale read", errIllegal, func(s *story) { s.update(0, 0); s.get(20, untouched, lease{}) }},
		{"reads go back in time beside a write in doubt", errIllegal, func(s *story) {
			s.get(20, lose(s.update(0, 0)).record, lease{})
			s.get(40, untouched, lease{})
		}},
		{"two updates win from one stamp", errIllegal, func(s *story) { s.update(0, 1); s.update(1, 1) }},
		{"a pull passes over an older task", errIllegal, func(s *story) { s.pull(0, 1) }},
		{"a pull finds nothing beside a free task", errIllegal, func(s *story) {
			s.claim(0)
			s.add(20, call{verb: verbPull, answer: answer{code: codeAllClaimed}})
		}},
		{"a waiting pull gets a held task", errIllegal, func(s *story) { s.claim(0); s.pull(20, 0).wait = waitLength }},
		{"a wait ends early", errIllegal, func(s *story) {
			s.add(20, call{verb: verbClaim, wait: waitLength, answer: answer{code: dibs.ErrClaimHeld, lease: s.claim(0).answer.lease}})
		}},
		{"an internal error", errIllegal, func(s *story) { s.add(0, call{verb: verbGet, answer: answer{code: dibs.ErrInternal}}) }},

		{"an acknowledged write has no event", errLost, func(s *story) { s.update(0, 0); s.ledger.events = nil }},
		{"it was made again at another time", errLost, func(s *story) { s.update(0, 0); s.ledger.events[0].At++ }},
		{"events have a gap", errLost, func(s *story) { s.update(0, 0); s.update(20, 0); s.ledger.events = s.ledger.events[1:] }},
		{"a retry is applied again", errTwice, func(s *story) { s.event(s.update(0, 0), dibs.EventUpdated) }},
		{"a grant that its caller received is given back", errTwice, func(s *story) { s.giveBack(0) }},
		{"a repeat gets another reply", errTwice, func(s *story) {
			s.repeats = []repeat{{first: s.claim(0), again: answer{code: dibs.ErrClaimHeld}}}
		}},
		{"an unavailable write happens", errUnasked, func(s *story) { s.update(0, 0).answer = answer{code: dibs.ErrUnavailable} }},
		{"an event has no call", errUnasked, func(s *story) { s.update(0, 0); s.calls = nil }},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := newStory()
			c.tell(s)
			if err := s.checker().check(s.calls, s.repeats); !errors.Is(err, c.want) {
				t.Errorf("got %v, want %v", err, c.want)
			}
		})
	}
}

func TestLagExcusesNoEndBeforeExpiresAt(t *testing.T) {
	for seenGone, want := range map[int]error{900: errIllegal, 1100: nil} {
		s := newStory()
		lagging := s.claim(0)
		lagging.sent, lagging.returned = ms(400), ms(410)
		s.get(seenGone, untouched, lease{})
		k := s.checker()
		if err := k.check(s.calls, nil); !errors.Is(err, errIllegal) {
			t.Errorf("gone at %d with right clocks: got %v", seenGone, err)
		}
		k.mayLagFrom = 0
		if err := k.check(s.calls, nil); !errors.Is(err, want) {
			t.Errorf("gone at %d beside a wrong clock: got %v, want %v", seenGone, err, want)
		}
	}
}

func TestSearchThatTimesOutIsNoPass(t *testing.T) {
	s := newStory()
	for range 40 { // they have 2^40 subsets, and none explains the last read
		s.get(0, untouched, lease{})
	}
	s.get(20, record{stamp: 99}, lease{})
	k := s.checker()
	k.limit = 50 * time.Millisecond
	if err := k.check(s.calls, nil); !errors.Is(err, errUndecided) {
		t.Fatalf("got %v", err)
	}
}

// A starved machine leaves many calls in doubt, and they commit in another order than they were sent.
func TestManyCallsInDoubtAreDecided(t *testing.T) {
	s := newStory()
	for at := 100; at < 6000; at += 100 {
		first, second := s.update(at, 0), s.update(at+20, 0)
		second.sent = first.sent - ms(1)
		lose(first)
		lose(second)
		s.update(at+40, 0)
	}
	if err := s.checker().check(s.calls, nil); err != nil {
		t.Error(err)
	}
	s.get(7000, untouched, lease{})
	if err := s.checker().check(s.calls, nil); !errors.Is(err, errIllegal) {
		t.Errorf("with a stale read: got %v", err)
	}
}

func TestIdleRunIsNoPass(t *testing.T) {
	s := newStory()
	for i := range minWrites {
		s.get(40*i+20, s.update(40*i, 0).answer.record, lease{})
	}
	s.calls[0].wait = waitLength
	for name, calls := range map[string][]*call{"nothing": nil, "no claims": s.calls} {
		if err := checkProgress(calls, make([]repeat, 1)); !errors.Is(err, errIdle) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
