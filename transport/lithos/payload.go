package lithos

import (
	"cmp"

	"github.com/dibs/dibs"
)

// header has the keys that events share. Those that a type lacks are zero.
type header struct {
	Agent     string    `json:"agent"`
	Tags      []string  `json:"tags"`
	Timestamp dibs.Time `json:"timestamp"`
	TaskID    string    `json:"task_id,omitzero"`
	UpdatedAt dibs.Time `json:"updated_at,omitzero"`
	AgentID   *string   `json:"agent_id,omitzero"`
}

// payloadOf returns the data of an event, or nil if Lithos has no such event.
func payloadOf(e *dibs.Event) any {
	h := header{Agent: e.Agent, Timestamp: e.At, TaskID: e.TaskID, UpdatedAt: e.UpdatedAt}
	d := cmp.Or(e.Detail, &dibs.EventDetail{})
	switch e.Type {
	case dibs.EventUpdated:
		return &h
	case dibs.EventCreated:
		return &struct {
			header
			Title string `json:"title"`
		}{h, d.Title}
	case dibs.EventClaimed, dibs.EventReleased:
		return &struct {
			header
			Aspect string `json:"aspect"`
		}{h, e.Aspect}
	case dibs.EventCompleted:
		asText := func(key string) string { return cmp.Or(d.Annotation.Get(key), "null") }
		return &struct {
			header
			Outcome         *string `json:"outcome"`
			CitedNodes      string  `json:"cited_nodes"`
			MisleadingNodes string  `json:"misleading_nodes"`
			ReceiptID       string  `json:"receipt_id"`
		}{h, d.Outcome, asText("cited_nodes"), asText("misleading_nodes"), asText("receipt_id")}
	case dibs.EventCancelled:
		return &struct {
			header
			Reason *string `json:"reason"`
		}{h, d.Reason}
	case dibs.EventReopened:
		return &struct {
			header
			PriorStatus  dibs.Status `json:"prior_status"`
			PriorOutcome *string     `json:"prior_outcome"`
		}{h, d.PriorStatus, d.PriorOutcome}
	case dibs.EventFindingPosted:
		return &struct {
			header
			FindingID   string  `json:"finding_id"`
			KnowledgeID *string `json:"knowledge_id,omitzero"`
		}{h, d.FindingID, d.KnowledgeID}
	case dibs.EventAgentRegistered:
		h.AgentID = &d.AgentID
		return &struct {
			header
			Name string `json:"name"`
		}{h, d.Name}
	case dibs.EventAgentArchived:
		h.AgentID = &d.AgentID
		return &struct {
			header
			ArchivedAt dibs.Time `json:"archived_at"`
		}{h, e.At}
	default:
		return nil
	}
}
