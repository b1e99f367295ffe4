package remote

import (
	"github.com/dibs/dibs"
	"github.com/dibs/dibs/internal/codec"
	"github.com/dibs/dibs/internal/relay"
)

// replier is the state of a stream's writing goroutine.
type replier struct {
	*stream
	jobs      []*job
	out, body []byte
	announced *[]byte
}

func (st *stream) write() error {
	r := replier{stream: st}
	for {
		select {
		case <-st.wake:
			if err := r.answerFinished(); err != nil {
				return err
			}
		case <-st.closing:
			return r.answerFinished()
		}
	}
}

func (r *replier) answerFinished() error {
	r.mu.Lock()
	r.jobs, r.finished = r.finished, r.jobs[:0]
	r.replyBytes = 0
	r.mu.Unlock()

	requestBytes := 0
	for _, j := range r.jobs {
		requestBytes += j.size
		// Whoever takes a job out of waiting decides its fate, so a grant is
		// either shown or given back, never both.
		if !j.waits || r.takeWaiting(j.id) == j {
			r.encode(j)
		}
		if len(r.out) >= writeChunkBytes {
			if err := r.flush(); err != nil {
				return err
			}
		}
	}
	r.mu.Lock()
	r.calls -= len(r.jobs)
	r.requestBytes -= requestBytes
	r.mu.Unlock()
	clear(r.jobs)
	return r.flush()
}

func (r *replier) flush() error {
	r.writing.Lock()
	defer r.writing.Unlock()
	// Reading the state under the lock keeps it from overtaking a newer one in a pong.
	if state := r.server.state.Load(); r.pinged.Swap(false) || state != r.announced {
		r.out, r.announced = append(r.out, *state...), state
	}
	err := writeAll(r.conn, r.out, r.server.stall, nil)
	r.out, r.body = emptied(r.out), emptied(r.body)
	return err
}

func (r *replier) encode(j *job) {
	outcome := j.Outcome
	if outcome.Lazy != nil {
		if err := r.build(outcome.Lazy); err != nil {
			outcome = relay.Refusal(err)
		} else {
			outcome.Raw = r.body
		}
	}
	if outcome.Err != nil {
		r.body = codec.Append(r.body[:0], outcome.Err)
		outcome.Raw = r.body
	}
	if !r.peer && j.Purpose == relay.Run && j.op != nil {
		r.server.tally.Add(j.op, outcome.Err)
	}
	r.out = appendReply(r.out, j.id, outcome.Status, outcome.Raw)
}

// build encodes a reply into r.body.
func (r *replier) build(lazy relay.Opener) (refusal *dibs.Error) {
	defer r.survive(&refusal)
	reply, refusal := lazy.Open()
	if refusal != nil {
		return refusal
	}
	if r.body = codec.Append(r.body[:0], reply); len(r.body) > dibs.MaxReplyBytes {
		return dibs.Errorf(dibs.ErrTooLarge, "the reply has %d bytes and the limit is %d; ask for less at a time", len(r.body), dibs.MaxReplyBytes)
	}
	return nil
}
