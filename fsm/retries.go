package fsm

import (
	"crypto/sha256"
	"encoding/binary"
	"time"

	"github.com/tidwall/btree"

	"github.com/dibs/dibs"
)

// retries remembers results, so that a write that is sent twice happens once.
// A call is known by its request id, or else by its session and slot.
type retries struct {
	sessions  map[[16]byte]*session
	slots     int // in all sessions
	nextSweep dibs.Time

	byRequestID btree.Map[string, memo] // by requestKey
	byAge       []aged                  // oldest first; may name memos that were forgotten since
	bytes       int
}

type session struct {
	slots []memo
	seen  dibs.Time
}

// memo is what is known of one call. With neither a result nor a waiter, the
// call has yet to happen.
type memo struct {
	op     dibs.OpCode
	inRun  bool // its result is still with its actor
	result Result
	waiter dibs.Time // the arrival of its waiter, while it has one

	grant  *grant
	ticket uint64 // the only admission that was shown the grant, or zero

	seq uint64 // of a numbered call

	// Of a call with a request id.
	digest uint64
	at     dibs.Time
	bytes  int
}

type aged struct {
	at  dibs.Time
	key string
}

const sweepEvery = time.Minute

func newRetries() retries { return retries{sessions: map[[16]byte]*session{}} }

func hashOf(parts ...string) []byte {
	h := sha256.New()
	for _, part := range parts {
		h.Write(binary.AppendUvarint(nil, uint64(len(part))))
		h.Write([]byte(part))
	}
	return h.Sum(nil)
}

func (c *Command) isRemembered() bool { return c.RequestID != "" || c.Number.Seq != 0 }

func (c *Command) requestKey() string { return string(hashOf(c.Board, c.Credential, c.RequestID)[:16]) }

func (c *Command) digest() uint64 {
	head := binary.BigEndian.AppendUint32([]byte{byte(c.Op)}, uint32(c.Rules))
	return binary.BigEndian.Uint64(hashOf(string(head), c.Agent, string(c.Body)))
}

// load returns the memo under the command's request id, or in its slot.
func (r *retries) load(c *Command) (m memo, found bool) {
	if c.RequestID != "" {
		return r.byRequestID.Get(c.requestKey())
	}
	if s := r.sessions[c.Number.Session]; c.Number.Seq != 0 && s != nil && int(c.Number.Slot) < len(s.slots) {
		return s.slots[c.Number.Slot], true
	}
	return memo{}, false
}

// store needs admit to have passed the command.
func (r *retries) store(c *Command, m memo) {
	m.op = c.Op
	if c.RequestID != "" {
		m.bytes, m.digest = max(m.bytes, len(c.Body)), c.digest()
		old, _ := r.byRequestID.Set(c.requestKey(), m)
		r.bytes += m.bytes - old.bytes
	} else if c.Number.Seq != 0 {
		m.seq = c.Number.Seq
		r.sessions[c.Number.Session].slots[c.Number.Slot] = m
	}
}

// admit makes room to remember a call, or refuses it. Nothing is evicted for it.
func (r *retries) admit(c *Command, now dibs.Time) *dibs.Error {
	if c.RequestID != "" {
		if r.byRequestID.Len() >= dibs.MaxRemembered || r.bytes+len(c.Body) > dibs.MaxRememberedBytes {
			return dibs.Errorf(dibs.ErrOverloaded, "too many request ids were used in the last %v; try again later", dibs.RetryWindow)
		}
		return nil
	}
	if c.Number.Seq == 0 {
		return nil
	}
	s := r.sessions[c.Number.Session]
	if s == nil {
		s = &session{}
	}
	if more := int(c.Number.Slot) + 1 - len(s.slots); more > 0 {
		full := len(s.slots) == 0 && len(r.sessions) >= dibs.MaxSessions
		if full || c.Number.Slot >= dibs.MaxSessionCalls || r.slots+more > dibs.MaxRemembered {
			return dibs.Errorf(dibs.ErrOverloaded, "too many clients or calls were active in the last %v; try again later", dibs.RetryWindow)
		}
		s.slots = append(s.slots, make([]memo, more)...)
		r.slots += more
		r.sessions[c.Number.Session] = s
	}
	s.seen = now
	return nil
}

// mayFillUp reports whether c's admission could depend on the replies of a
// run, which are counted only when it is folded.
func (r *retries) mayFillUp(run int, c *Command) bool {
	const largestReply = dibs.MaxTitleBytes + 2*dibs.MaxTextBytes + dibs.MaxMetadataBytes
	return r.bytes+run*largestReply+len(c.Body) > dibs.MaxRememberedBytes
}

func (r *retries) reserve(c *Command) { r.store(c, memo{inRun: true}) }

func (r *retries) noteWaiting(x *waiter) { r.store(&x.command, memo{waiter: x.arrival}) }

func (r *retries) remember(j *job, result Result, soleTicket uint64) {
	m := memo{result: result}
	if j.granted != nil {
		m.grant, m.ticket = j.granted, soleTicket
	}
	if j.RequestID != "" {
		if result.err != nil && result.err.Code == dibs.ErrOverloaded {
			r.forget(j.Command) // the caller is told to try again
			return
		}
		m.at, m.bytes = j.now, j.replyBytes(result)
		r.byAge = append(r.byAge, aged{m.at, j.requestKey()})
	} else if j.Ticket != 0 || j.Wait != 0 {
		r.touch(j.Command, j.now) // it may have waited for longer than sessions are kept
	}
	r.store(j.Command, m)
}

// replyBytes is about the size of the task that a result shows. A small
// request can make a new version of a large task, which its reply then keeps.
func (j *job) replyBytes(result Result) int {
	switch j.request.(type) {
	case *dibs.ClaimRequest, *dibs.RenewRequest, *dibs.PostFindingRequest:
		return 0
	}
	if j.task == nil || result.err != nil {
		return 0
	}
	return j.task.TextBytes()
}

func (r *retries) touch(c *Command, now dibs.Time) {
	if s := r.sessions[c.Number.Session]; s != nil {
		s.seen = now
	}
}

// forget makes the call one that has yet to happen.
func (r *retries) forget(c *Command) {
	if c.RequestID == "" {
		r.store(c, memo{})
		return
	}
	old, _ := r.byRequestID.Delete(c.requestKey())
	r.bytes -= old.bytes
}

// forgetOld runs with each entry, so an idle board writes nothing for it.
func (r *retries) forgetOld(now dibs.Time) {
	horizon := now.Add(-dibs.RetryWindow)
	for len(r.byAge) > 0 && r.byAge[0].at < horizon {
		if m, _ := r.byRequestID.Get(r.byAge[0].key); m.at == r.byAge[0].at {
			r.byRequestID.Delete(r.byAge[0].key)
			r.bytes -= m.bytes
		}
		r.byAge = r.byAge[1:]
	}
	if now < r.nextSweep {
		return
	}
	r.nextSweep = now.Add(sweepEvery)
	for id, s := range r.sessions {
		if s.seen < horizon && !s.hasWaiter() {
			delete(r.sessions, id)
			r.slots -= len(s.slots)
		}
	}
}

func (s *session) hasWaiter() bool {
	for i := range s.slots {
		if s.slots[i].waiter != 0 {
			return true
		}
	}
	return false
}
