package fsm

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/tidwall/btree"

	"github.com/dibs/dibs"
)

// frozenMail is what a snapshot has of the messages on a board, and of the
// refusals that may lead to one.
type frozenMail struct {
	messages *btree.Map[dibs.Time, *dibs.Message]
	inboxes  []storedInbox
	refusals []*refusalRun
}

type storedInbox struct {
	Agent  string      `msgpack:"agent"`
	Unread []dibs.Time `msgpack:"unread"`
}

func (b *board) freezeMail() frozenMail {
	frozen := frozenMail{messages: b.mail.messages.Copy(), refusals: b.refusals.byLast.Values()}
	for _, agent := range slices.Sorted(maps.Keys(b.mail.unread.sets)) {
		frozen.inboxes = append(frozen.inboxes, storedInbox{agent, b.mail.unread.keys(agent)})
	}
	return frozen
}

func (f *frozenMail) writeTo(out *sectionWriter) {
	newBatch(out, func(items []*dibs.Message) *section { return &section{Messages: items} }).flush(f.messages.Values()...)
	newBatch(out, func(items []storedInbox) *section { return &section{Inboxes: items} }).flush(f.inboxes...)
	newBatch(out, func(items []*refusalRun) *section { return &section{Refusals: items} }).flush(f.refusals...)
}

func (l *loader) loadMail(s *section) error {
	return errors.Join(each(s.Messages, l.loadMessage), each(s.Inboxes, l.loadInbox), each(s.Refusals, l.loadRefusals))
}

func (l *loader) loadMessage(m *dibs.Message) error {
	if latest, _, _ := l.board.mail.messages.Max(); m == nil || m.At <= latest {
		return fmt.Errorf("a message of board %q is incomplete or out of place", l.board.name)
	}
	l.board.fileMessage(m)
	return nil
}

func (l *loader) loadInbox(stored storedInbox) error {
	for _, at := range stored.Unread {
		if !l.board.mail.markUnread(stored.Agent, at) {
			return fmt.Errorf("an inbox of board %q names a message that is not for it", l.board.name)
		}
	}
	return nil
}

func (l *loader) loadRefusals(run *refusalRun) error {
	if run == nil || len(run.Times) == 0 {
		return fmt.Errorf("a run of refusals on board %q is empty", l.board.name)
	}
	l.board.refusals.put(run)
	return nil
}
