package tirith

import (
	"strings"
	"unicode/utf8"

	"github.com/dibs/dibs"
)

const maxTextRunes = 1000

// message is only ever sent in the compact form.
type message struct {
	ID       string   `json:"id"`
	From     string   `json:"from"`
	To       string   `json:"to"`
	Text     string   `json:"text"`
	ReplyTo  string   `json:"reply_to,omitzero"`
	Paths    []string `json:"paths,omitempty"`
	At       string   `json:"at"`
	Audience []string `json:"audience,omitempty"`
}

func messageOf(m *dibs.Message) message {
	return message{compact.id(m.ID), m.From, m.To, m.Text, compact.id(m.ReplyTo), m.Paths, compact.time(m.At), m.Audience}
}

type sendCall struct {
	To      string   `json:"to" required:"true" doc:"An agent, * for all that called in the past hour, or human"`
	Text    string   `json:"text" required:"true" doc:"At most 1000 characters; an inbox shows the first 200"`
	ReplyTo string   `json:"reply_to" doc:"The id of the message that this answers"`
	Paths   []string `json:"paths" doc:"Files that it is about"`
}

func (in *sendCall) ask(turn *dibs.TurnRequest) *dibs.Error {
	to, fault := cleanName("to", in.To)
	if fault != nil {
		return fault
	}
	text := strings.TrimSpace(in.Text)
	if n := utf8.RuneCountInString(text); n < 1 || n > maxTextRunes {
		return dibs.Invalid("text", "has %d characters; it must have from 1 to %d", n, maxTextRunes)
	}
	turn.Send = &dibs.SendRequest{To: to, Text: text, ReplyTo: strings.TrimSpace(in.ReplyTo), Paths: in.Paths}
	return nil
}

func (*sendCall) answer(_ string, reply *dibs.TurnReply) result {
	return &struct {
		outcome
		Message message `json:"message"` // in place of the outcome's text
	}{ok(""), messageOf(reply.Sent)}
}

type messageListCall struct {
	With   string `json:"with" doc:"Only those from or to this agent, or human"`
	Since  string `json:"since" doc:"Only those sent at or after this RFC 3339 time"`
	Unread bool   `json:"unread" doc:"Only those to you that no inbox has shown"`
	paging
}

func (in *messageListCall) ask(turn *dibs.TurnRequest) (fault *dibs.Error) {
	filter := &dibs.ListMessagesRequest{Unread: in.Unread}
	if filter.Page, fault = in.page(); fault == nil && !dibs.IsBlank(in.With) {
		filter.With, fault = cleanName("with", in.With)
	}
	if !dibs.IsBlank(in.Since) {
		var valid bool
		if filter.Since, _, valid = parseTime(in.Since); !valid {
			return dibs.Invalid("since", "must be an RFC 3339 time, such as 2027-01-02T15:04:05Z")
		}
	}
	if fault == nil {
		turn.Survey = &dibs.SurveyRequest{Messages: filter}
	}
	return fault
}

func (*messageListCall) answer(_ string, reply *dibs.TurnReply) result {
	page := reply.Survey.Messages
	r := &struct {
		paged
		Messages []message `json:"messages"`
	}{paged: pageOf("messages", page.Messages, page.Total, func(m dibs.Message) (dibs.Time, string) { return m.At, m.ID })}
	for i := range page.Messages {
		r.Messages = append(r.Messages, messageOf(&page.Messages[i]))
	}
	return r
}
