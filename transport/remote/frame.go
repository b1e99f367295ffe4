package remote

import (
	"encoding/binary"
	"fmt"
	"math"
	"time"

	"github.com/tinylib/msgp/msgp"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/internal/codec"
	"github.com/dibs/dibs/internal/relay"
)

// Protocol is the value of the Upgrade header, and StreamPath the route for clients.
const (
	Protocol   = "dibs-stream/1"
	StreamPath = "/v1/stream"
)

type frameType uint8

// The types below these are the purposes of an attempt.
const (
	frameDrop  frameType = 4
	framePing  frameType = 5
	frameReply frameType = 6
	frameState frameType = 7
)

const (
	lengthBytes = 4
	callFields  = 14

	envelopeBytes  = 4 << 10 // more than a frame needs besides its body
	maxClientFrame = dibs.MaxRequestBytes + envelopeBytes
	maxNodeFrame   = dibs.MaxReplyBytes + envelopeBytes
)

// State is what a node tells its streams about itself.
type State struct {
	Cluster string   `json:"cluster"`
	Leads   bool     `json:"leads"`   // it is the leader
	Leader  string   `json:"leader"`  // the address of a leader that it is in touch with, or empty
	Leaving bool     `json:"leaving"` // it is about to stop
	Members []string `json:"members"` // their addresses
}

func (s *State) led() bool { return s.Leads || s.Leader != "" }

func beginFrame(dst []byte, kind frameType, fields uint32) []byte {
	dst = append(dst, make([]byte, lengthBytes)...)
	return msgp.AppendUint8(msgp.AppendArrayHeader(dst, fields), uint8(kind))
}

// endFrame fills in the length of the frame that begins at start.
func endFrame(dst []byte, start int) []byte {
	binary.BigEndian.PutUint32(dst[start:], uint32(len(dst)-start-lengthBytes))
	return dst
}

func appendCall(dst []byte, id uint64, a *relay.Attempt) []byte {
	var session []byte
	if a.Number.Seq != 0 {
		session = a.Number.Session[:]
	}
	start := len(dst)
	dst = beginFrame(dst, frameType(a.Purpose), callFields)
	dst = msgp.AppendUint64(dst, id)
	dst = msgp.AppendUint8(dst, uint8(a.Call.Op.Code))
	dst = msgp.AppendString(dst, a.Call.Board)
	dst = msgp.AppendString(dst, a.Call.Agent)
	dst = msgp.AppendString(dst, a.Call.RequestID)
	dst = msgp.AppendString(dst, a.Call.Credential)
	dst = msgp.AppendUint32(dst, uint32(a.Call.Rules))
	dst = msgp.AppendBool(dst, a.Call.Stale)
	dst = msgp.AppendBytes(dst, session)
	dst = msgp.AppendUint32(dst, a.Number.Slot)
	dst = msgp.AppendUint64(dst, a.Number.Seq)
	dst = msgp.AppendInt64(dst, a.Wait.Microseconds())
	return endFrame(msgp.AppendBytes(dst, a.Body), start)
}

func appendDrop(dst []byte, id uint64) []byte {
	return endFrame(msgp.AppendUint64(beginFrame(dst, frameDrop, 2), id), len(dst))
}

func appendPing(dst []byte) []byte { return endFrame(beginFrame(dst, framePing, 1), len(dst)) }

func appendReply(dst []byte, id uint64, status relay.Status, body []byte) []byte {
	start := len(dst)
	dst = msgp.AppendUint64(beginFrame(dst, frameReply, 4), id)
	dst = msgp.AppendUint8(dst, uint8(status))
	return endFrame(msgp.AppendBytes(dst, body), start)
}

func appendState(dst []byte, state *State) []byte {
	return endFrame(msgp.AppendBytes(beginFrame(dst, frameState, 2), codec.Append(nil, state)), len(dst))
}

// clientFrame is any frame that a client sends.
type clientFrame struct {
	kind   frameType
	id     uint64
	op     dibs.OpCode
	scope  dibs.Scope
	number dibs.CallNumber
	wait   time.Duration
	body   []byte // aliases the input
}

func decodeClientFrame(data []byte) (f clientFrame, err error) {
	r := codec.NewReader(data)
	fields := r.Len()
	switch f.kind = frameType(r.Uint(math.MaxUint8)); {
	case f.kind == framePing && fields == 1:
	case f.kind == frameDrop && fields == 2:
		f.id = r.Uint(math.MaxUint64)
	case f.kind >= frameType(relay.Run) && f.kind <= frameType(relay.Barrier) && fields == callFields:
		f.id = r.Uint(math.MaxUint64)
		f.op = dibs.OpCode(r.Uint(math.MaxUint8))
		if board := r.Text(); string(board) == dibs.DefaultBoard {
			f.scope.Board = dibs.DefaultBoard // spares an allocation
		} else {
			f.scope.Board = string(board)
		}
		f.scope.Agent = string(r.Text())
		f.scope.RequestID = string(r.Text())
		f.scope.Credential = string(r.Text())
		f.scope.Rules = dibs.Rules(r.Uint(math.MaxUint32))
		f.scope.Stale = r.Bool()
		r.Fill(f.number.Session[:])
		f.number.Slot = uint32(r.Uint(dibs.MaxSessionCalls - 1))
		f.number.Seq = r.Uint(math.MaxUint64)
		f.wait = time.Duration(r.Uint(uint64(dibs.MaxWait.Microseconds()))) * time.Microsecond
		f.body = r.Bytes()
	default:
		r.Fail(unknownFrame(f.kind, fields))
	}
	return f, r.End()
}

// nodeFrame is any frame that a node sends.
type nodeFrame struct {
	kind   frameType
	id     uint64
	status relay.Status
	body   []byte // aliases the input
}

func decodeNodeFrame(data []byte) (f nodeFrame, err error) {
	r := codec.NewReader(data)
	fields := r.Len()
	switch f.kind = frameType(r.Uint(math.MaxUint8)); {
	case f.kind == frameState && fields == 2:
	case f.kind == frameReply && fields == 4:
		f.id = r.Uint(math.MaxUint64)
		f.status = relay.Status(r.Uint(uint64(relay.InDoubt)))
	default:
		r.Fail(unknownFrame(f.kind, fields))
	}
	f.body = r.Bytes()
	return f, r.End()
}

func unknownFrame(kind frameType, fields int) error {
	return fmt.Errorf("unknown frame of type %d with %d fields", kind, fields)
}
