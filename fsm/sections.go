package fsm

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/actor"
	"github.com/dibs/dibs/internal/codec"
)

// A snapshot is the magic, the format as two bytes, and then sections up to
// one that has End set. Each is an 8-byte length, msgpack, and a CRC-32C of all
// the msgpack so far, so that a lost or misplaced section shows too.
const snapshotMagic = "dibs-snapshot\n"

// section has one of its fields set. Those after Board belong to the last board.
type section struct {
	World *storedWorld `msgpack:"world"`

	Board  *storedBoard `msgpack:"board"`
	Tasks  []storedTask `msgpack:"tasks"`
	Edges  []storedEdge `msgpack:"edges"`
	Locks  []*lock      `msgpack:"locks"`
	Agents []dibs.Agent `msgpack:"agents"`
	Events []dibs.Event `msgpack:"events"`

	Messages []*dibs.Message `msgpack:"messages"`
	Inboxes  []storedInbox   `msgpack:"inboxes"`
	Refusals []*refusalRun   `msgpack:"refusals"`

	Sessions []storedSession `msgpack:"sessions"`
	Requests []storedMemo    `msgpack:"requests"`
	Waiters  []storedWaiter  `msgpack:"waiters"`
	End      bool            `msgpack:"end"`
}

type storedWorld struct {
	Index      uint64    `msgpack:"index"`
	Term       uint64    `msgpack:"term"`
	Now        dibs.Time `msgpack:"now"`
	EventFloor uint64    `msgpack:"event_floor"`
	NextSweep  dibs.Time `msgpack:"next_sweep"`
}

type storedBoard struct {
	Name          string    `msgpack:"name"`
	Born          dibs.Time `msgpack:"born"`
	Tasks         int       `msgpack:"tasks"` // a hint for sizing
	NextSeq       uint64    `msgpack:"next_seq"`
	EventBase     uint64    `msgpack:"event_base"`
	EventsTrimmed bool      `msgpack:"events_trimmed"`
	Orphaned      int       `msgpack:"orphaned"`
}

type storedTask struct {
	Seq   uint64       `msgpack:"n"`
	State *actor.State `msgpack:"s"`
}

type storedEdge struct {
	Key  edgeKey   `msgpack:"k"` // seen from its target
	Note *edgeNote `msgpack:"n"`
}

type storedSession struct {
	ID    [16]byte     `msgpack:"id"`
	Seen  dibs.Time    `msgpack:"seen"`
	Slots []storedMemo `msgpack:"slots"`
}

type storedMemo struct {
	Key    []byte      `msgpack:"key"`
	Op     dibs.OpCode `msgpack:"op"`
	Reply  []byte      `msgpack:"reply"`
	Error  *dibs.Error `msgpack:"error"`
	Waiter dibs.Time   `msgpack:"waiter"`
	Grant  *grant      `msgpack:"grant"`
	Ticket uint64      `msgpack:"ticket"`
	Seq    uint64      `msgpack:"seq"`
	Digest uint64      `msgpack:"digest"`
	At     dibs.Time   `msgpack:"at"`
	Bytes  int         `msgpack:"bytes"`
}

type storedWaiter struct {
	Entry    []byte    `msgpack:"entry"`   // of its command alone
	TaskID   string    `msgpack:"task_id"` // what a claim's task_id stood for on arrival
	Arrival  dibs.Time `msgpack:"arrival"`
	Deadline dibs.Time `msgpack:"deadline"`
	Tickets  []uint64  `msgpack:"tickets"`
}

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// sectionWriter keeps its first error, and writes nothing after it.
type sectionWriter struct {
	out     io.Writer
	buffer  []byte
	sum     uint32
	written int64
	err     error
}

func (w *sectionWriter) raw(data []byte) {
	if w.err == nil {
		var n int
		n, w.err = w.out.Write(data)
		w.written += int64(n)
	}
}

func (w *sectionWriter) begin() { w.raw(binary.BigEndian.AppendUint16([]byte(snapshotMagic), Format)) }

func (w *sectionWriter) write(s *section) {
	if w.err != nil {
		return
	}
	const head = 8
	w.buffer = codec.Append(append(w.buffer[:0], make([]byte, head)...), s)
	binary.BigEndian.PutUint64(w.buffer, uint64(len(w.buffer)-head))
	w.sum = crc32.Update(w.sum, castagnoli, w.buffer[head:])
	w.buffer = binary.BigEndian.AppendUint32(w.buffer, w.sum)
	w.raw(w.buffer)
}

type sectionReader struct {
	in     *bufio.Reader
	buffer bytes.Buffer
	sum    uint32
}

func newSectionReader(in io.Reader) (*sectionReader, error) {
	r := &sectionReader{in: bufio.NewReaderSize(in, 1<<16)}
	head, err := r.take(uint64(len(snapshotMagic) + 2))
	if err != nil && !errors.Is(err, errCutShort) {
		return nil, err
	}
	if err != nil || !bytes.HasPrefix(head, []byte(snapshotMagic)) {
		return nil, errors.New("this is not a dibs snapshot or backup")
	}
	if format := binary.BigEndian.Uint16(head[len(snapshotMagic):]); format != Format {
		return nil, formatError("snapshot", uint64(format))
	}
	return r, nil
}

var errCutShort = errors.New("the snapshot is cut short")

// take grows its buffer only as bytes arrive, so a damaged length allocates nothing.
func (r *sectionReader) take(n uint64) ([]byte, error) {
	r.buffer.Reset()
	if _, err := io.CopyN(&r.buffer, r.in, int64(min(n, 1<<62))); errors.Is(err, io.EOF) {
		return nil, errCutShort
	} else if err != nil {
		return nil, err
	}
	return r.buffer.Bytes(), nil
}

func (r *sectionReader) read() (*section, error) {
	head, err := r.take(8)
	if err != nil {
		return nil, err
	}
	size := min(binary.BigEndian.Uint64(head), 1<<61)
	data, err := r.take(size + 4)
	if err != nil {
		return nil, err
	}
	if r.sum = crc32.Update(r.sum, castagnoli, data[:size]); r.sum != binary.BigEndian.Uint32(data[size:]) {
		return nil, errors.New("the snapshot is damaged: a checksum does not match")
	}
	s := new(section)
	if err := codec.Unmarshal(data[:size], s); err != nil {
		return nil, fmt.Errorf("the snapshot is damaged or from a newer dibs: %w", err)
	}
	if s.End {
		if _, err := r.in.Peek(1); !errors.Is(err, io.EOF) {
			return nil, errors.Join(errors.New("the snapshot does not stop at its end"), err)
		}
	}
	return s, nil
}
