package fsm

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/actor"
	"github.com/dibs/dibs/internal/codec"
)

// Restore replaces the state with a snapshot's. After an error nothing has changed.
func (m *FSM) Restore(snapshot io.Reader) error {
	restored, err := readWorld(snapshot)
	if err != nil {
		return err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.newBoard.raise()
	for _, b := range m.boards {
		b.events.announce()
	}
	restored.post.ActorsPerGoroutine = m.post.ActorsPerGoroutine
	m.world = restored
	m.publishProgress()
	return nil
}

// readWorld decodes sections on one goroutine while it indexes them on another.
func readWorld(snapshot io.Reader) (*world, error) {
	reader, err := newSectionReader(snapshot)
	if err != nil {
		return nil, err
	}
	sections, loaded := make(chan *section, 16), make(chan error)
	l := loader{world: newWorld()}
	go func() {
		var err error
		for s := range sections {
			if err == nil {
				err = l.load(s)
			}
		}
		loaded <- err
	}()
	for ended := false; !ended; {
		var s *section
		if s, err = reader.read(); err != nil {
			break
		}
		sections <- s
		ended = s.End
	}
	close(sections)
	if loadErr := <-loaded; err == nil && loadErr != nil {
		err = fmt.Errorf("the snapshot is inconsistent: %w", loadErr)
	}
	return l.world, err
}

// loader builds a world from sections. It checks what the indexes rely on.
type loader struct {
	*world
	board   *board
	nextSeq uint32 // of board
}

func (l *loader) load(s *section) (err error) {
	switch {
	case s.World != nil:
		l.index, l.term, l.now = s.World.Index, s.World.Term, s.World.Now
		l.eventFloor, l.retries.nextSweep = s.World.EventFloor, s.World.NextSweep
	case s.Board != nil:
		return l.loadBoard(s.Board)
	case s.Sessions != nil:
		return each(s.Sessions, l.loadSession)
	case s.Requests != nil:
		return each(s.Requests, l.loadRequest)
	case s.Waiters != nil:
		l.endBoard()
		return each(s.Waiters, l.loadWaiter)
	case s.End:
		l.endBoard()
		slices.SortFunc(l.retries.byAge, func(a, b aged) int { return cmp.Compare(a.at, b.at) })
	case l.board == nil:
		return errors.New("records come before their board")
	default:
		for _, agent := range s.Agents {
			l.board.addAgent(agent)
		}
		for _, event := range s.Events {
			l.board.events.append(event)
		}
		return errors.Join(each(s.Tasks, l.loadTask), each(s.Edges, l.loadEdge), each(s.Locks, l.loadLock), l.loadMail(s))
	}
	return nil
}

func each[T any](items []T, load func(T) error) error {
	for _, item := range items {
		if err := load(item); err != nil {
			return err
		}
	}
	return nil
}

// maxSizeHint keeps a damaged count from reserving much memory.
const maxSizeHint = 1 << 21

func (l *loader) loadBoard(stored *storedBoard) error {
	if l.boards[stored.Name] != nil || stored.NextSeq > dibs.MaxTasksEver {
		return fmt.Errorf("board %q is repeated or too large", stored.Name)
	}
	l.endBoard()
	b := l.blankBoard(stored.Name, stored.Born)
	b.expectTasks(min(max(stored.Tasks, 0), maxSizeHint))
	b.events.base, b.events.trimmed, b.orphaned = stored.EventBase, stored.EventsTrimmed, stored.Orphaned
	l.boards[b.name], l.board, l.nextSeq = b, b, uint32(stored.NextSeq)
	return nil
}

func (l *loader) endBoard() {
	if l.board != nil {
		l.board.tasks.next = l.nextSeq
		l.board.sortNames()
		l.board = nil
	}
}

func (l *loader) loadTask(stored storedTask) error {
	b, s := l.board, stored.State
	if s == nil || s.Record == nil || !dibs.IsUUID(s.ID) || b.byID[s.ID] != nil || stored.Seq < uint64(b.tasks.next) || stored.Seq >= uint64(l.nextSeq) {
		return fmt.Errorf("task %d of board %q is incomplete or out of place", stored.Seq, b.name)
	}
	s.ShareText()
	b.add(uint32(stored.Seq), s)
	return nil
}

func (l *loader) loadEdge(stored storedEdge) error {
	b := l.board
	from, to := b.tasks.at(stored.Key.far()), b.tasks.at(stored.Key.near())
	if from == nil || to == nil || from == to || stored.Note == nil {
		return fmt.Errorf("an edge of board %q lacks an end", b.name)
	}
	if stored.Note.CreatedBy == to.CreatedBy {
		stored.Note.CreatedBy = to.CreatedBy // one copy of the name
	}
	b.addEdge(from, stored.Key.relation(), to, stored.Note)
	return nil
}

func (l *loader) loadLock(stored *lock) error {
	if stored == nil || stored.Fence == 0 || l.board.locks[stored.Fence] != nil {
		return fmt.Errorf("a path lock of board %q is incomplete or repeated", l.board.name)
	}
	l.board.replaceLock(nil, stored)
	return nil
}

func (s *storedMemo) memo() (memo, error) {
	m := memo{
		op: s.Op, result: Result{err: s.Error}, waiter: s.Waiter, grant: s.Grant, ticket: s.Ticket,
		seq: s.Seq, digest: s.Digest, at: s.At, bytes: s.Bytes,
	}
	if s.Reply == nil {
		return m, nil
	}
	op, encoded := dibs.OpByCode(s.Op), s.Reply
	if op == nil {
		return m, fmt.Errorf("a reply is to the unknown operation %d", s.Op)
	}
	m.result = lazy(func() any {
		reply := op.NewReply()
		if err := codec.Unmarshal(encoded, reply); err != nil {
			return dibs.Errorf(dibs.ErrInternal, "the first reply to this call cannot be read: %v", err)
		}
		return reply
	})
	return m, nil
}

func (l *loader) loadSession(stored storedSession) error {
	s := &session{seen: stored.Seen}
	l.retries.sessions[stored.ID] = s
	l.retries.slots += len(stored.Slots)
	return each(stored.Slots, func(slot storedMemo) error {
		m, err := slot.memo()
		s.slots = append(s.slots, m)
		return err
	})
}

func (l *loader) loadRequest(stored storedMemo) error {
	m, err := stored.memo()
	key := string(stored.Key)
	l.retries.byRequestID.Load(key, m)
	if l.retries.bytes += m.bytes; m.at != 0 {
		l.retries.byAge = append(l.retries.byAge, aged{m.at, key})
	}
	return err
}

// loadWaiter finds the waiter's queue by trying its command, which must stall
// as it did before: a snapshot is taken with every queue settled.
func (l *loader) loadWaiter(stored storedWaiter) error {
	var entry Entry
	if err := entry.Decode(stored.Entry); err != nil || len(entry.Commands) != 1 {
		return errors.Join(errors.New("a waiter lacks its command"), err)
	}
	x := &waiter{command: entry.Commands[0], arrival: stored.Arrival, deadline: stored.Deadline, tickets: stored.Tickets}
	var err error
	if x.request, err = decodeRequest(&x.command); err != nil {
		return err
	}
	if ref := subject(x.request); ref != nil {
		*ref = stored.TaskID
	}
	if _, refusal := dibs.NewCall(x.command.Scope, x.request); refusal != nil {
		return refusal
	}
	// No setting or seed can matter to a command that stalls, except by refusing it.
	l.useEntry(&Entry{Leases: Leases{Max: 1 << 31 * time.Second}})
	j := &job{Command: &x.command, request: x.request, board: l.boards[x.command.Board], now: l.now}
	if m, _ := l.retries.load(j.Command); j.board == nil || x.arrival == 0 || m.waiter != x.arrival && j.isRemembered() || !j.carryOut().Pending() {
		return errors.New("a waiter has nothing to wait for")
	}
	l.addWaiter(j.board, x, j.stall)
	return nil
}

// rebirthLeap covers what the old cluster's board time may have gained on the
// wall clock by giving each command a microsecond.
const rebirthLeap = time.Second

// Rebirth makes the state fit to start a new cluster, whose past callers may
// have seen writes that it lacks. It voids every token and remembered reply,
// moves board time past both now and its own, and tells watchers to start afresh.
func (m *FSM) Rebirth(now dibs.Time) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.dropAllWaiters()
	m.index, m.term, m.now, m.retries = 0, 0, max(m.now, now).Add(rebirthLeap), newRetries()
	// No board has had more than one event a microsecond.
	m.eventFloor = uint64(m.now)
	for _, b := range m.boards {
		for t := range b.tasks.all() {
			for _, c := range t.Claims {
				if !c.ByName() {
					b.tell(t, &actor.Void{Aspect: c.Aspect})
				}
			}
		}
		for _, l := range b.locks {
			if !l.Token.IsZero() {
				b.replaceLock(l, nil)
			}
		}
		b.events.chunks, b.events.count, b.events.base, b.events.trimmed = nil, 0, m.eventFloor, true
	}
	// The leap may have passed a timer, and a snapshot holds no deadline that is due.
	m.useEntry(&Entry{})
	m.end()
	m.publishProgress()
}
