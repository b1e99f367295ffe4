package fsm

import (
	"slices"
	"strings"

	"github.com/tidwall/btree"

	"github.com/dibs/dibs"
)

// mail has a board's messages. Nothing changes one, and its time is its key.
type mail struct {
	messages btree.Map[dibs.Time, *dibs.Message]
	unread   byAgent[dibs.Time]

	// The rest is derived.
	byID     btree.Map[string, *dibs.Message]
	involved byAgent[dibs.Time] // as sender or recipient
	bytes    int
}

func recipients(m *dibs.Message) []string {
	if m.To == dibs.Everyone {
		return m.Audience
	}
	return []string{m.To}
}

// weight is about how much memory a message takes with its indexes.
func weight(m *dibs.Message) int {
	const perMessage, perItem = 384, 48
	bytes := perMessage + len(m.From) + len(m.Text)
	for _, item := range slices.Concat(m.Paths, recipients(m)) {
		bytes += perItem + len(item)
	}
	return bytes
}

// deadline is when the oldest message has been kept long enough, or zero.
func (box *mail) deadline() dibs.Time {
	if oldest, _, found := box.messages.Min(); found {
		return oldest.Add(dibs.MessageWindow)
	}
	return 0
}

// fileMessage keeps a message, as one that has been delivered.
func (b *board) fileMessage(m *dibs.Message) {
	box, deadline := &b.mail, b.mail.deadline()
	box.messages.Set(m.At, m)
	box.byID.Set(m.ID, m)
	box.involved.add(m.From, m.At)
	for _, agent := range recipients(m) {
		box.involved.add(agent, m.At)
	}
	box.bytes += weight(m)
	b.world.deadlines.move(b, dueMail, 0, deadline, box.deadline())
}

func (b *board) dropOldestMessage() {
	box, deadline := &b.mail, b.mail.deadline()
	_, m, _ := box.messages.PopMin()
	box.byID.Delete(m.ID)
	box.involved.remove(m.From, m.At)
	for _, agent := range recipients(m) {
		box.involved.remove(agent, m.At)
		box.unread.remove(agent, m.At)
	}
	box.bytes -= weight(m)
	b.world.deadlines.move(b, dueMail, 0, deadline, box.deadline())
}

// post sends a message whose time is later than that of all others.
func (b *board) post(m *dibs.Message) {
	m.ID = b.world.newID(m.At)
	b.fileMessage(m)
	for _, agent := range recipients(m) {
		b.mail.unread.add(agent, m.At)
	}
	for b.mail.bytes > dibs.MaxMailBytes {
		b.dropOldestMessage()
	}
	b.emit(dibs.Event{Type: dibs.EventMessageSent, At: m.At, Agent: m.From, Detail: &dibs.EventDetail{AgentID: m.To}})
}

func (j *job) send(req *dibs.SendRequest) Result {
	m, err := j.sendMessage(req)
	if err != nil {
		return refuse(err)
	}
	return answer(&dibs.SendReply{Message: *m})
}

func (j *job) sendMessage(req *dibs.SendRequest) (*dibs.Message, *dibs.Error) {
	m := &dibs.Message{From: j.Agent, To: req.To, Text: req.Text, Paths: dibs.SpellRegions(j.regions(req.Paths)), At: j.now}
	if req.ReplyTo != "" {
		var err *dibs.Error
		if m.ReplyTo, err = j.board.mail.resolve(req.ReplyTo); err != nil {
			return nil, err
		}
	}
	if m.To == dibs.Everyone {
		for name, agent := range j.board.agents {
			if name != j.Agent && name != "" && agent.ArchivedAt == 0 && agent.LastSeenAt >= j.now.Add(-dibs.ActiveWindow) {
				m.Audience = append(m.Audience, name)
			}
		}
		slices.Sort(m.Audience)
	}
	j.board.post(m)
	return m, nil
}

// resolve returns the id of the one message that ref is a beginning of.
func (box *mail) resolve(ref string) (string, *dibs.Error) {
	var ids []string
	prefix := idPrefix(ref)
	box.byID.Ascend(prefix, func(id string, _ *dibs.Message) bool {
		if prefix == "" || !strings.HasPrefix(id, prefix) {
			return false
		}
		ids = append(ids, id)
		return len(ids) < 2
	})
	if len(ids) == 1 {
		return ids[0], nil
	}
	err := dibs.Errorf(dibs.ErrAmbiguousID, "%.80q begins the ids of several messages; give more of the one you mean", ref)
	if len(ids) == 0 {
		err = dibs.Errorf(dibs.ErrNotFound, "no message that is still kept has an id that begins with %.80q", ref)
	}
	err.Field = "reply_to"
	return "", err
}

func (j *job) receive(req *dibs.ReceiveRequest) Result {
	return answer(new(j.board.mail.deliver(j.Agent, pageLimit(req.Limit), (*btree.Set[dibs.Time]).Min)))
}

// deliver takes up to limit of an agent's unread messages, from the end that next picks.
func (box *mail) deliver(agent string, limit int, next func(*btree.Set[dibs.Time]) (dibs.Time, bool)) (reply dibs.ReceiveReply) {
	for box.unread.count(agent) > 0 && len(reply.Messages) < limit {
		at, _ := next(box.unread.of(agent))
		m, _ := box.messages.Get(at)
		box.unread.remove(agent, at)
		reply.Messages = append(reply.Messages, *m)
	}
	reply.More = box.unread.count(agent)
	return reply
}

// markUnread reports whether there is such a message for the agent.
func (box *mail) markUnread(agent string, at dibs.Time) bool {
	m, found := box.messages.Get(at)
	if found = found && isFor(m, agent); found {
		box.unread.add(agent, at)
	}
	return found
}

func isFor(m *dibs.Message, agent string) bool {
	_, found := slices.BinarySearch(recipients(m), agent)
	return found
}

// list gathers the agent's messages now, and leaves the rest to its caller's goroutine.
func (box *mail) list(agent string, req *dibs.ListMessagesRequest) func() *dibs.MessagesReply {
	var own []*dibs.Message
	index := &box.involved
	if req.Unread {
		index = &box.unread
	}
	for _, at := range index.keys(agent) {
		m, _ := box.messages.Get(at)
		own = append(own, m)
	}
	if agent == "" {
		own = box.messages.Values()
	}
	return func() *dibs.MessagesReply {
		p := newPager(req.Page, func(m *dibs.Message) (dibs.Time, string) { return m.At, m.ID })
		for _, m := range own {
			sentTo := (agent == "" || m.From == agent) && (m.To == req.With || isFor(m, req.With))
			if m.At >= req.Since && (req.With == "" || sentTo || m.From == req.With && (agent == "" || isFor(m, agent))) {
				p.offer(m)
			}
		}
		reply := &dibs.MessagesReply{Total: p.total}
		for _, m := range p.rows() {
			reply.Messages = append(reply.Messages, *m)
		}
		if n := len(reply.Messages); n < reply.Total {
			reply.NextBefore = reply.Messages[n-1].At
		}
		return reply
	}
}

func (b *board) listMessages(agent string, req *dibs.ListMessagesRequest) Result {
	page := b.mail.list(agent, req)
	return lazy(func() any { return copyOf(page()) })
}
