package tirith

import (
	"cmp"
	"slices"
	"strings"

	"github.com/dibs/dibs"
)

const (
	overview = "overview"
	purpose  = "This board lets several agents work in one repository without taking the same task or editing the same file."
)

var (
	workLoop = []string{
		"task_pull to get a task",
		"claim the paths that you will edit",
		"do the work, and read inbox and lost in every result",
		"release the paths",
		"task_update to done, or to blocked with a note",
	}
	firstRules = []string{
		"Send the same agent name in every call, and one that no other agent uses.",
		"Edit only what you have claimed. After a conflict, wait or work on something else.",
		"If a result has lost, stop editing those paths and claim them again.",
	}
)

type topic struct {
	name    string
	Summary string    `json:"summary"`
	Tools   []toolUse `json:"tools"`
	Rules   []string  `json:"rules"`
}

type toolUse struct {
	Tool string `json:"tool"`
	When string `json:"when"`
}

func notServed(name string) topic {
	return topic{name: name, Summary: "This server does not have Tirith's tools for " + name + ".",
		Tools: []toolUse{{"message_send", "to tell other agents now"}, {"task_update", "to leave a note that lasts"}}}
}

var topics = []topic{
	{"claims", "A claim leases paths to you, so that nobody else edits them.", []toolUse{
		{"claim", "before you edit"}, {"release", "as soon as you are done"},
		{"renew", "when the work outlasts four times the TTL"}, {"claims_list", "to see who holds what"},
	}, []string{
		"A claim is all or nothing. A folder covers all below it, and file#Symbol covers one symbol.",
		"Any call of yours extends your leases by their TTL, up to four TTLs from the claim or the last renew.",
		"Use wait_secs rather than calling again and again.",
		"previous_owner means that a lease expired there, so look for half-finished edits.",
	}},
	{"tasks", "Tasks wait in a queue by priority, behind their dependencies.", []toolUse{
		{"task_create", "to queue work"}, {"task_pull", "to get your next task"},
		{"task_update", "when it is done, blocked or given back"}, {"task_list", "to see the queue"},
	}, []string{
		"A task's paths lease nothing: claim them after you pull it. waiting_on names who is there.",
		"If you make no call for too long, half an hour by default, your tasks in progress return to todo.",
		"Only force changes a task that another agent has in progress.",
	}},
	notServed("contracts"), notServed("notices"), notServed("decisions"), notServed("memory"),
	{"messages", "Messages arrive as inbox in the result of the recipient's next call.", []toolUse{
		{"message_send", "to ask, answer or warn"}, {"message_list", "for the full text, or older messages"},
	}, []string{
		"An inbox shows each message once, cut to 200 characters. inbox_more counts those still waiting.",
		"Messages are kept for 24 hours.",
	}},
	{"lead", "The lead is whoever has claimed exactly " + leadPath + ".", []toolUse{
		{"claim", "to become the lead, best with ttl_secs 3600"}, {"status", "to see who leads"}, {"release", "to step down"},
	}, []string{
		"While there is a lead, only the lead creates tasks or forces another agent's task.",
		"The lead is told when an agent sets blocked with a note, or is refused the same paths three times in six minutes.",
	}},
	{"roles", "A lead plans and unblocks, and workers pull. With no lead, every agent does both.", []toolUse{
		{"task_create", "as the lead, with paths and dependencies"}, {"task_pull", "as a worker"}, {"message_send", "to ask the lead for a task or a decision"},
	}, []string{"Give tasks paths that do not overlap, so that workers do not wait for each other."}},
	{"server", "This is dibs, which keeps the board on one node or on several.", []toolUse{
		{"status", "for counts, and with verbose for who holds what"}, {"guide", "for these pages"},
	}, []string{
		"A result with the status error means that the cluster gave no answer. If its code is outcome_unknown, look before you repeat the call.",
		"Other programs may share the board. What they hold with a token cannot be forced from here.",
	}},
}

func topicNames() []string {
	names := []string{overview}
	for _, t := range topics {
		names = append(names, t.name)
	}
	return names
}

type guideCall struct {
	Topic string `json:"topic" enum:"overview,claims,tasks,contracts,notices,decisions,memory,messages,lead,roles,server"`
}

func (in *guideCall) ask(*dibs.TurnRequest) *dibs.Error {
	if in.Topic = cmp.Or(strings.ToLower(strings.TrimSpace(in.Topic)), overview); !slices.Contains(topicNames(), in.Topic) {
		return dibs.Invalid("topic", "must be one of %s", strings.Join(topicNames(), ", "))
	}
	return nil
}

type guidePage struct {
	outcome
	Topic string `json:"topic"`
}

func (in *guideCall) answer(string, *dibs.TurnReply) result {
	page := guidePage{outcome{Status: statusOK, Message: "guide to " + in.Topic, summary: "guide to " + in.Topic}, in.Topic}
	toolsByTopic := map[string][]string{}
	for _, t := range topics {
		if t.name == in.Topic {
			return &struct {
				guidePage
				topic
			}{page, t}
		}
		for _, use := range t.Tools {
			toolsByTopic[t.name] = append(toolsByTopic[t.name], use.Tool)
		}
	}
	return &struct {
		guidePage
		Purpose string              `json:"purpose"`
		Loop    []string            `json:"loop"`
		Rules   []string            `json:"rules"`
		Tools   map[string][]string `json:"tools"`
		Topics  []string            `json:"topics"`
	}{page, purpose, workLoop, firstRules, toolsByTopic, topicNames()}
}
