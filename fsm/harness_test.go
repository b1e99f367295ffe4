package fsm

import (
	"bytes"
	"encoding/binary"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"go.uber.org/goleak"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/internal/codec"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var epoch = dibs.TimeOf(time.Date(2030, 1, 2, 3, 4, 5, 0, time.UTC))

// driver plays the leader for one FSM, with a clock that the test moves.
type driver struct {
	tb testing.TB
	*FSM
	clock       dibs.Time
	index, term uint64
	tickets     uint64
}

func newDriver(tb testing.TB) *driver { return &driver{tb: tb, FSM: New(), clock: epoch, term: 1} }

// command validates a request as a node would.
func (d *driver) command(scope dibs.Scope, req dibs.Request) (Command, *dibs.Error) {
	call, err := dibs.NewCall(scope, req)
	if err != nil {
		return Command{}, err
	}
	c := Command{Op: call.Op.Code, Scope: call.Scope, Body: codec.Append(nil, req), Wait: call.Wait}
	if c.Wait > 0 {
		d.tickets++
		c.Ticket = d.tickets
	}
	return c, nil
}

func (d *driver) mustCommand(agent string, req dibs.Request) Command {
	c, err := d.command(dibs.Scope{Agent: agent}, req)
	if err != nil {
		d.tb.Fatal(err)
	}
	return c
}

func (d *driver) nextEntry(commands []Command) *Entry {
	d.index++
	entry := &Entry{Now: d.clock, Commands: commands}
	binary.BigEndian.PutUint64(entry.Seed[:], d.index)
	return entry
}

func (d *driver) apply(commands ...Command) Applied {
	entry := d.nextEntry(commands)
	return mustApply(d.tb, d.FSM, d.index, d.term, entry)
}

func mustApply(tb testing.TB, m *FSM, index, term uint64, entry *Entry) Applied {
	applied, err := m.Apply(index, term, entry.Append(nil))
	if err != nil {
		tb.Fatal(err)
	}
	return applied
}

// must carries out a request that is expected to succeed.
func must[Reply any](d *driver, agent string, req dibs.Request) *Reply {
	d.tb.Helper()
	var result Result
	if dibs.OpOf(req).Kind == dibs.KindRead {
		result = read(d.tb, d.FSM, dibs.Scope{}, req)
	} else {
		result = d.apply(d.mustCommand(agent, req)).Results[0]
	}
	reply, err := result.Open()
	if err != nil {
		d.tb.Fatal(err)
	}
	return reply.(*Reply)
}

func read(tb testing.TB, m *FSM, scope dibs.Scope, req dibs.Request) Result {
	call, err := dibs.NewCall(scope, req)
	if err != nil {
		tb.Fatal(err)
	}
	return m.Read(call)
}

func (d *driver) advance(by time.Duration) Applied {
	d.clock = max(d.clock, d.Now()).Add(by)
	return d.apply()
}

func snapshotBytes(tb testing.TB, s *Snapshot) []byte {
	var out bytes.Buffer
	if _, err := s.WriteTo(&out); err != nil {
		tb.Fatal(err)
	}
	return out.Bytes()
}

func restored(tb testing.TB, snapshot []byte) *FSM {
	m := New()
	if err := m.Restore(bytes.NewReader(snapshot)); err != nil {
		tb.Fatal(err)
	}
	return m
}

// spell returns a result as its caller would get it over HTTP.
func spell(tb testing.TB, r Result) string {
	if r.Pending() {
		return `"pending"`
	}
	reply, refusal := r.Open()
	if refusal != nil {
		reply = refusal
	}
	text, err := json.Marshal(reply, json.Deterministic(true))
	if err != nil {
		tb.Fatal(err)
	}
	return string(text)
}
