package fsm

import (
	"fmt"
	"math"
	"time"

	"github.com/tinylib/msgp/msgp"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/internal/codec"
)

// Format is the version of entries and snapshots that this package writes.
const Format = 1

// Entry is one group commit. It brings all that the FSM may not find out for
// itself. With no commands it still moves time on, which serves as a tick and
// as a barrier for reads.
type Entry struct {
	Now      dibs.Time // board time is raised to this, and never lowered
	Seed     [16]byte  // random; ids and tokens derive from it
	Leases   Leases
	Commands []Command // at most dibs.MaxEntryCommands
}

// Leases are the leader's settings. Zero stands for the default of package dibs.
type Leases struct {
	Default, Max time.Duration
}

// OpAbandon is the command of a waiting caller that went away. It names the
// call by its Number, or by its Board, Credential and RequestID, and has no
// body. The call leaves its queue, and a grant that it got is given back and
// forgotten.
//
// With a Ticket it undoes only that admission, so it spares a retry, and a
// grant that any retry has been shown. Without one it is the caller's own last
// word on a numbered call, and also refuses that call if it arrives later.
const OpAbandon dibs.OpCode = 255

// Command is one write. Its Board is never empty.
type Command struct {
	Op dibs.OpCode
	dibs.Scope
	Number dibs.CallNumber // ignored when there is a RequestID
	Body   []byte          // the request, as codec encodes it; dibs.NewCall has passed it

	// Ticket is set when the call may queue, for at most Wait. It is unique to
	// this admission of the call among those of any leader, and addresses the
	// [Delivery] that ends the wait.
	Ticket uint64
	Wait   time.Duration
}

const (
	entryFields   = 6
	commandFields = 12
)

// Append adds the entry's encoding to dst.
func (e *Entry) Append(dst []byte) []byte {
	dst = msgp.AppendArrayHeader(dst, entryFields)
	dst = msgp.AppendUint(dst, Format)
	dst = msgp.AppendInt64(dst, int64(e.Now))
	dst = msgp.AppendBytes(dst, e.Seed[:])
	dst = msgp.AppendInt64(dst, e.Leases.Default.Microseconds())
	dst = msgp.AppendInt64(dst, e.Leases.Max.Microseconds())
	dst = msgp.AppendArrayHeader(dst, uint32(len(e.Commands)))
	var last shorthand
	for i := range e.Commands {
		dst = e.Commands[i].append(dst, &last)
	}
	return dst
}

// shorthand is the board and session that an entry named last. A command that
// has the same leaves them empty.
type shorthand struct {
	board   string
	session [16]byte
}

func (c *Command) append(dst []byte, last *shorthand) []byte {
	var board string
	if c.Board != last.board {
		board, last.board = c.Board, c.Board
	}
	var session []byte
	if c.Number.Seq != 0 && c.Number.Session != last.session {
		session, last.session = c.Number.Session[:], c.Number.Session
	}
	var credential string
	if c.RequestID != "" {
		credential = c.Credential
	}
	dst = msgp.AppendArrayHeader(dst, commandFields)
	dst = msgp.AppendUint8(dst, uint8(c.Op))
	dst = msgp.AppendString(dst, board)
	dst = msgp.AppendString(dst, c.Agent)
	dst = msgp.AppendUint32(dst, uint32(c.Rules))
	dst = msgp.AppendString(dst, c.RequestID)
	dst = msgp.AppendString(dst, credential)
	dst = msgp.AppendBytes(dst, session)
	dst = msgp.AppendUint32(dst, c.Number.Slot)
	dst = msgp.AppendUint64(dst, c.Number.Seq)
	dst = msgp.AppendUint64(dst, c.Ticket)
	dst = msgp.AppendInt64(dst, c.Wait.Microseconds())
	return msgp.AppendBytes(dst, c.Body)
}

// Decode replaces e with the entry in data, reusing e's list of commands.
// The commands' bodies alias data.
func (e *Entry) Decode(data []byte) error {
	r := codec.NewReader(data)
	fields := r.Len()
	if format := r.Uint(math.MaxUint32); r.Err() == nil && format != Format {
		return formatError("log entry", format)
	}
	if fields != entryFields {
		r.Fail(fmt.Errorf("%d fields where %d belong", fields, entryFields))
	}
	e.Now, e.Seed = dibs.Time(r.Int()), [16]byte{}
	r.Fill(e.Seed[:])
	e.Leases = Leases{Default: readMicros(&r), Max: readMicros(&r)}
	e.Commands = e.Commands[:0]
	var last shorthand
	for n := r.Len(); n > 0 && r.Err() == nil; n-- {
		var c Command
		r.Tuple(commandFields)
		c.Op = dibs.OpCode(r.Uint(math.MaxUint8))
		if name := r.Text(); len(name) > 0 {
			last.board = string(name)
		}
		c.Board = last.board
		c.Agent = string(r.Text())
		c.Rules = dibs.Rules(r.Uint(math.MaxUint32))
		c.RequestID = string(r.Text())
		c.Credential = string(r.Text())
		r.Fill(last.session[:])
		c.Number.Slot = uint32(r.Uint(math.MaxUint32))
		if c.Number.Seq = r.Uint(math.MaxUint64); c.Number.Seq != 0 {
			c.Number.Session = last.session
		}
		c.Ticket = r.Uint(math.MaxUint64)
		c.Wait = readMicros(&r)
		c.Body = r.Bytes()
		e.Commands = append(e.Commands, c)
	}
	if err := r.End(); err != nil {
		return fmt.Errorf("damaged log entry: %w", err)
	}
	return nil
}

func readMicros(r *codec.Reader) time.Duration { return time.Duration(r.Int()) * time.Microsecond }

func formatError(what string, format uint64) error {
	return fmt.Errorf("the %s has format %d, and this dibs reads format %d; run a newer dibs", what, format, Format)
}
