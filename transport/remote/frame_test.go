package remote

import (
	"bytes"
	"reflect"
	"testing"
	"time"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/internal/codec"
	"github.com/dibs/dibs/internal/relay"
)

func attemptAt(req dibs.Request) *relay.Attempt {
	return &relay.Attempt{
		Purpose: relay.Run, Body: codec.Append(nil, req),
		Call: &dibs.Call{Op: dibs.OpOf(req), Request: req, Scope: dibs.Scope{Board: "b", Agent: "ana"}},
	}
}

func TestACallSurvivesItsFrame(t *testing.T) {
	a := attemptAt(&dibs.PullRequest{WaitSecs: 9})
	a.Call.Scope = dibs.Scope{Board: "b", Agent: "ana", RequestID: "r", Credential: "ci", Rules: dibs.ByName, Stale: true}
	a.Number, a.Wait = dibs.CallNumber{Session: [16]byte{1, 15: 2}, Slot: 300, Seq: 1 << 40}, 1500*time.Millisecond
	data, err := newFrameReader(bytes.NewReader(appendCall(nil, 7, a)), maxClientFrame).next()
	if err != nil {
		t.Fatal(err)
	}
	want := clientFrame{kind: 1, id: 7, op: a.Call.Op.Code, scope: a.Call.Scope, number: a.Number, wait: a.Wait, body: a.Body}
	if got, err := decodeClientFrame(data); err != nil || !reflect.DeepEqual(got, want) {
		t.Fatalf("got %+v, %v; want %+v", got, err, want)
	}
}

// FuzzFrames feeds bytes to both ends' decoders, as far as a validated call.
func FuzzFrames(f *testing.F) {
	for _, op := range dibs.Ops {
		f.Add(appendCall(nil, 1, attemptAt(op.NewRequest())))
	}
	f.Add(appendCall(appendPing(appendDrop(nil, 3)), 2, attemptAt(&dibs.CreateRequest{Title: "t", Tags: []string{"a"}, Metadata: `{"k":1}`})))
	f.Add(appendState(appendReply(nil, 1, relay.Refused, codec.Append(nil, dibs.Invalid("f", "is bad"))), &State{Members: []string{"a:1"}}))
	f.Fuzz(func(t *testing.T, input []byte) {
		frames := newFrameReader(bytes.NewReader(input), maxClientFrame)
		for data, err := frames.next(); err == nil; data, err = frames.next() {
			if reply, err := decodeNodeFrame(data); err == nil {
				_, _ = outcomeOf(&reply)
				_ = codec.Unmarshal(reply.body, new(State))
			}
			frame, err := decodeClientFrame(data)
			if op := dibs.OpByCode(frame.op); err == nil && op != nil {
				call, refusal := decodeCall(op, frame.scope, frame.body)
				// A body that passes goes into the log, where failing to decode stops every node.
				if refusal == nil && (call.Op != op || codec.Unmarshal(frame.body, op.NewRequest()) != nil) {
					t.Fatalf("passed a body that is no %s request: %x", op.Name, frame.body)
				}
			}
		}
	})
}

func BenchmarkCallFrame(b *testing.B) {
	a := attemptAt(&dibs.ClaimRequest{TaskID: "0b0e9c1e-7b5e-4f0a-9d55-3c1f6f0c2a11"})
	var data []byte
	b.ReportAllocs()
	for b.Loop() {
		data = appendCall(data[:0], 1, a)
		f, _ := decodeClientFrame(data[lengthBytes:])
		if _, err := decodeCall(a.Call.Op, f.scope, f.body); err != nil {
			b.Fatal(err)
		}
	}
}
