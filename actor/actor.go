// Package actor is one task: its state, its typed messages, its rules and its
// mailbox.
//
// An actor is the only writer of its task. It takes messages in the order they
// were posted and publishes immutable values, which readers and snapshots
// share. Exactly one goroutine owns it while it has mail, and none while it has
// not. Its rules read no clock and no random source: a message brings both.
//
// After every message:
//   - an aspect has at most one claim, live or lapsed;
//   - a closed task has no claims;
//   - a record that changed has a later stamp;
//   - a refusal has changed nothing.
package actor

import (
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/dibs/dibs"
)

// Message is something that an actor can be told.
type Message interface {
	// apply returns the next state and leaves s as it is.
	apply(s *State) (*State, *dibs.Error)
}

// From is who sends a message, and when.
type From struct {
	Agent   string
	Now     dibs.Time // unique to this message
	ByName  bool      // see dibs.ByName
	Anchors bool      // the paths of a new task are regions; see dibs.Anchors
}

// Envelope carries a message to an actor, and its answer back.
type Envelope struct {
	Message Message

	State *State // after the message; unchanged if it was refused
	Err   *dibs.Error

	next *Envelope
}

// Actor owns one task. Its size is all that an idle task adds to its state.
type Actor struct {
	state       *State
	first, last *Envelope
}

// New returns an actor that starts from s.
func New(s *State) Actor { return Actor{state: s} }

// Ask has the calling goroutine own the actor for one message. The actor must
// have no mail.
func (a *Actor) Ask(message Message) (*State, *dibs.Error) {
	next, err := message.apply(a.state)
	if err == nil {
		a.state = next
	}
	return a.state, err
}

// Preview tells what Ask would answer, and changes nothing. The state that it
// returns is good only until the actor's next message.
func (a *Actor) Preview(message Message) (*State, *dibs.Error) { return message.apply(a.state) }

func (a *Actor) emptyMailbox() {
	for e := a.first; e != nil; e = e.next {
		e.State, e.Err = a.Ask(e.Message)
	}
	a.first, a.last = nil, nil
}

// Post hands mail to many actors at once. One goroutine uses it at a time.
type Post struct {
	// ActorsPerGoroutine is how many actors with mail justify one more
	// goroutine. Zero picks a number at which starting it pays off.
	ActorsPerGoroutine int

	withMail []*Actor
}

const defaultActorsPerGoroutine = 512

// Send adds e to the actor's mailbox.
func (p *Post) Send(a *Actor, e *Envelope) {
	e.next = nil
	if a.first == nil {
		a.first = e
		p.withMail = append(p.withMail, a)
	} else {
		a.last.next = e
	}
	a.last = e
}

// Deliver returns once every envelope has its answer. Goroutines, the caller's
// among them, each take an actor that has mail and own it until it has none.
func (p *Post) Deliver() {
	share := p.ActorsPerGoroutine
	if share == 0 {
		share = defaultActorsPerGoroutine
	}
	var taken atomic.Int64
	own := func() {
		for i := taken.Add(1); i <= int64(len(p.withMail)); i = taken.Add(1) {
			p.withMail[i-1].emptyMailbox()
		}
	}
	var others sync.WaitGroup
	if wanted := len(p.withMail) / share; wanted > 1 {
		for range min(wanted, runtime.GOMAXPROCS(0)) - 1 {
			others.Go(own)
		}
	}
	own()
	others.Wait()
	clear(p.withMail)
	p.withMail = p.withMail[:0]
}
