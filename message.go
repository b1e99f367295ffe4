package dibs

import "context"

// Everyone, as a message's recipient, stands for every other agent that was
// active on the board within [ActiveWindow] of the sending.
const Everyone = "*"

// Message goes from agent to agent, and is kept for [MessageWindow].
type Message struct {
	ID       string   `json:"id"`
	From     string   `json:"from"`
	To       string   `json:"to"`
	Text     string   `json:"text"`
	ReplyTo  string   `json:"reply_to,omitzero"`
	Paths    []string `json:"paths,omitempty"`
	At       Time     `json:"at"`                 // unique on its board
	Audience []string `json:"audience,omitempty"` // whom Everyone stood for, by name
}

// SendRequest sends a message. The recipient need not have been seen yet.
type SendRequest struct {
	To      string   `json:"to" required:"true" doc:"An agent, or * for all others that were active in the past hour"`
	Text    string   `json:"text" required:"true"`
	ReplyTo string   `json:"reply_to,omitzero" doc:"The id of the message that this answers, or its beginning"`
	Paths   []string `json:"paths,omitempty" doc:"Files or folders that it is about"`
}

func (r *SendRequest) check(c *checker) {
	c.holder()
	c.required("to", r.To, MaxNameBytes)
	c.required("text", r.Text, MaxMessageBytes)
	c.name("reply_to", r.ReplyTo)
	c.paths("paths", r.Paths)
}

// SendReply answers a SendRequest.
type SendReply struct {
	Message Message `json:"message"`
}

// ReceiveRequest takes the caller's undelivered messages, oldest first. Each is
// delivered once, and can still be listed afterwards.
type ReceiveRequest struct {
	Limit int `json:"limit,omitzero" doc:"Default 50"`
}

func (r *ReceiveRequest) check(c *checker) {
	c.holder()
	c.between("limit", r.Limit, 0, MaxPageRows)
}

// ReceiveReply answers a ReceiveRequest.
type ReceiveReply struct {
	Messages []Message `json:"messages"`
	More     int       `json:"more"` // still undelivered
}

// Page picks rows from a list that descends by time, and then by id.
type Page struct {
	Limit  int  `json:"limit,omitzero" doc:"Default 50"`
	Before Time `json:"before,omitzero" doc:"Only what is older than this, such as next_before of the page before"`

	// BeforeID admits the rows at Before itself whose ids are lower.
	BeforeID string `json:"-" msgpack:"before_id"`
}

func (p *Page) check(c *checker) {
	c.between("limit", p.Limit, 0, MaxPageRows)
	c.name("before", p.BeforeID)
}

// ListMessagesRequest lists, newest first, what the caller sent or was sent, or
// all messages if the call names no agent. It marks nothing as delivered.
type ListMessagesRequest struct {
	With   string `json:"with,omitzero" doc:"Only those from or to this agent"`
	Since  Time   `json:"since,omitzero" doc:"Sent at or after this"`
	Unread bool   `json:"unread,omitzero" doc:"Only those not yet delivered to you"`
	Page
}

func (r *ListMessagesRequest) check(c *checker) {
	if r.Unread {
		c.holder()
	}
	c.name("with", r.With)
	r.Page.check(c)
}

// MessagesReply answers a ListMessagesRequest.
type MessagesReply struct {
	Messages   []Message `json:"messages"`
	Total      int       `json:"total"` // on this page and those after it
	NextBefore Time      `json:"next_before,omitzero"`
}

// Send sends a message to another agent, or to [Everyone].
func (c *Client) Send(ctx context.Context, req SendRequest) (*SendReply, error) {
	return do[SendReply](ctx, c, &req)
}

// Receive takes the messages that have not been delivered to the client's agent.
func (c *Client) Receive(ctx context.Context, req ReceiveRequest) (*ReceiveReply, error) {
	return do[ReceiveReply](ctx, c, &req)
}

// ListMessages lists a page of messages, delivered or not.
func (c *Client) ListMessages(ctx context.Context, req ListMessagesRequest) (*MessagesReply, error) {
	return do[MessagesReply](ctx, c, &req)
}
