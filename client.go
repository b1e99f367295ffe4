package dibs

import "context"

// Client calls one board as one agent. It is safe for concurrent use, and the
// clients derived from it share its connection. Every error that an operation
// returns is an [*Error].
type Client struct {
	backend Backend
	scope   Scope
}

// NewClient returns a client of the default board. Most programs get theirs
// from embedded.Open or remote.Dial instead.
func NewClient(backend Backend) *Client { return &Client{backend: backend} }

// Scope returns what the client sends with each call.
func (c *Client) Scope() Scope { return c.scope }

// With returns a client that sends scope with each call.
func (c *Client) With(scope Scope) *Client { return &Client{backend: c.backend, scope: scope} }

// As returns a client that acts as agent. Claims and locks need one.
func (c *Client) As(agent string) *Client {
	derived := *c
	derived.scope.Agent = agent
	return &derived
}

// Board returns a client of another board, which its first write makes.
func (c *Client) Board(name string) *Client {
	derived := *c
	derived.scope.Board = name
	return &derived
}

// Stale returns a client whose reads use one node's own copy. They are faster
// and need no quorum, but may miss the latest writes.
func (c *Client) Stale() *Client {
	derived := *c
	derived.scope.Stale = true
	return &derived
}

// Once returns a client for one write that stays safe to repeat, from any
// process, for [RetryWindow]. The id must be random. Retries within one call
// need no id.
func (c *Client) Once(requestID string) *Client {
	derived := *c
	derived.scope.RequestID = requestID
	return &derived
}

// Do carries out any request, and returns a pointer to its reply type.
func (c *Client) Do(ctx context.Context, req Request) (any, error) {
	call, err := NewCall(c.scope, req)
	if err != nil {
		return nil, err
	}
	return c.backend.Call(ctx, call)
}

// Close stops the backend, for every client that shares it.
func (c *Client) Close() error { return c.backend.Close() }
