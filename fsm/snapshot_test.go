package fsm

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/internal/codec"
)

// busyDriver has applied a few random entries, and returns their bytes too.
func busyDriver(tb testing.TB, entries int) (d *driver, log [][]byte) {
	d = newDriver(tb)
	g := &generator{Rand: rand.New(rand.NewPCG(7, 0)), driver: d}
	for range entries {
		commands := make([]Command, 12)
		for i := range commands {
			commands[i] = g.command()
		}
		entry := d.nextEntry(commands)
		log = append(log, entry.Append(nil))
		for _, result := range mustApply(tb, d.FSM, d.index, d.term, entry).Results {
			g.learn(result)
		}
	}
	return d, log
}

func TestDamagedSnapshotChangesNothing(t *testing.T) {
	d, _ := busyDriver(t, 2)
	good := snapshotBytes(t, d.Snapshot())
	for i := range good {
		flipped := bytes.Clone(good)
		flipped[i] ^= 0x10
		if d.Restore(bytes.NewReader(flipped)) == nil || d.Restore(bytes.NewReader(good[:i])) == nil {
			t.Fatalf("a flip or a cut at byte %d went unnoticed", i)
		}
	}
	if d.Restore(bytes.NewReader(append(bytes.Clone(good), 0))) == nil {
		t.Fatal("a trailing byte went unnoticed")
	}
	if !bytes.Equal(good, snapshotBytes(t, d.Snapshot())) {
		t.Fatal("a refused snapshot changed the state")
	}
}

func TestNewerFormatsAreRefusedByName(t *testing.T) {
	d, log := busyDriver(t, 1)
	snapshot := snapshotBytes(t, d.Snapshot())
	binary.BigEndian.PutUint16(snapshot[len(snapshotMagic):], Format+1)
	log[0][1] = Format + 1
	_, entryErr := d.Apply(9, 1, log[0])
	for _, err := range []error{entryErr, d.Restore(bytes.NewReader(snapshot))} {
		if err == nil || !strings.Contains(err.Error(), "has format 2") {
			t.Errorf("got %v", err)
		}
	}
	later := d.mustCommand("a", &dibs.CreateRequest{Title: "T"})
	later.Body = codec.Append(nil, &struct{ Title, Colour string }{"T", "red"})
	if _, err := d.Apply(9, 1, d.nextEntry([]Command{later}).Append(nil)); err == nil || d.AppliedIndex() != 1 {
		t.Errorf("a field from a later version gave %v at index %d", err, d.AppliedIndex())
	}
}

func TestRebirthVoidsThePast(t *testing.T) {
	d := newDriver(t)
	id := must[dibs.CreateReply](d, "a", &dibs.CreateRequest{Title: "T"}).Task.ID
	pull, _ := d.command(dibs.Scope{Agent: "a", RequestID: "0123456789abcdef"}, &dibs.PullRequest{})
	first, _ := d.apply(pull).Results[0].Open()
	old := first.(*dibs.PullReply).Claim
	lock := must[dibs.LockReply](d, "a", &dibs.LockRequest{Paths: []string{"src"}}).Lock
	lastEvent := must[dibs.Stats](d, "", &dibs.StatsRequest{}).LastEvent

	later := d.Now().Add(time.Minute)
	d.Rebirth(later)
	d.FSM = restored(t, snapshotBytes(t, d.Snapshot()))

	for _, req := range []dibs.Request{&dibs.CompleteRequest{TaskID: id, Token: old.Token}, &dibs.LockRequest{Token: lock.Token}} {
		if _, err := d.apply(d.mustCommand("a", req)).Results[0].Open(); err == nil || err.Code != dibs.ErrClaimLost {
			t.Errorf("%T with an old token gave %v", req, err)
		}
	}
	again, _ := d.apply(pull).Results[0].Open()
	if claim := again.(*dibs.PullReply).Claim; claim.Token == old.Token || claim.Since() <= later {
		t.Errorf("the same request got %+v after %+v", claim, old)
	}
	for _, after := range []uint64{0, lastEvent, lastEvent + 1000} {
		if _, err := read(t, d.FSM, dibs.Scope{Stale: true}, &dibs.ListEventsRequest{After: after}).Open(); err == nil || !errors.Is(err, dibs.ErrEventsGone) {
			t.Errorf("a watcher at %d got %v", after, err)
		}
	}
}

// FuzzEntry applies whatever a leader could have let through.
func FuzzEntry(f *testing.F) {
	d, log := busyDriver(f, 6)
	start := snapshotBytes(f, d.Snapshot())
	for _, entry := range log {
		f.Add(entry)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		m := restored(t, start)
		if m.decode(data) != nil || m.entry.Now > epoch.Add(1e6*time.Hour) {
			return
		}
		for _, lease := range []time.Duration{m.entry.Leases.Default, m.entry.Leases.Max} {
			if lease != 0 && lease < time.Second {
				return
			}
		}
		for _, j := range m.jobs {
			if j.request == nil {
				continue
			}
			if _, err := dibs.NewCall(j.Scope, j.request); err != nil || j.Wait < 0 {
				return
			}
		}
		if _, err := m.Apply(d.index+1, d.term, data); err != nil {
			t.Fatal(err)
		}
		checkInvariants(t, m)
		restored(t, snapshotBytes(t, m.Snapshot()))
	})
}

// FuzzSnapshot gets past the checksums by mutating sections before they are written.
func FuzzSnapshot(f *testing.F) {
	d, _ := busyDriver(f, 6)
	reader, _ := newSectionReader(bytes.NewReader(snapshotBytes(f, d.Snapshot())))
	var sections []*section
	for len(sections) == 0 || !sections[len(sections)-1].End {
		s, err := reader.read()
		if err != nil {
			f.Fatal(err)
		}
		f.Add(uint8(len(sections)), codec.Append(nil, s))
		sections = append(sections, s)
	}
	f.Fuzz(func(t *testing.T, place uint8, data []byte) {
		_ = New().Restore(bytes.NewReader(append([]byte(snapshotMagic+"\x00\x01"), data...)))
		mutated := new(section)
		if codec.Unmarshal(data, mutated) != nil {
			return
		}
		var file bytes.Buffer
		out := &sectionWriter{out: &file}
		out.begin()
		for i, s := range sections {
			if i == int(place) {
				s = mutated
			}
			out.write(s)
		}
		if m := New(); m.Restore(&file) == nil {
			m.Rebirth(epoch)
			restored(t, snapshotBytes(t, m.Snapshot()))
		}
	})
}
