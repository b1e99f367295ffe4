package dibs

import (
	"fmt"
	"slices"
)

// CreateRequest adds one task.
type CreateRequest struct {
	Title        string   `json:"title" required:"true"`
	Description  string   `json:"description,omitzero"`
	Tags         []string `json:"tags,omitempty"`
	Metadata     JSON     `json:"metadata,omitzero"`
	TaskType     TaskType `json:"task_type,omitzero" enum:"task,epic,gate" doc:"Only a task is pulled. A gate needs metadata.gate_type"`
	Priority     int      `json:"priority,omitzero" doc:"Higher is pulled first; default 0"`
	Paths        []string `json:"paths,omitempty" doc:"Files or folders that a work claim on it locks"`
	DependsOn    []string `json:"depends_on,omitempty" doc:"Tasks that must be completed first"`
	ParentTaskID string   `json:"parent_task_id,omitzero"`
	MaxAttempts  int      `json:"max_attempts,omitzero" doc:"Failed or expired claims before it is parked; default 5"`
	Key          string   `json:"key,omitzero" doc:"Your own unique name for it; if taken, that task is returned"`

	Blanks     Blanks `json:"-" msgpack:"blanks"`
	ActiveForm string `json:"-" msgpack:"active_form"`
}

func (r *CreateRequest) check(c *checker) {
	c.text("active_form", r.ActiveForm, MaxTitleBytes)
	c.required("title", r.Title, MaxTitleBytes)
	c.text("description", r.Description, MaxTextBytes)
	c.tags("tags", r.Tags)
	c.object("metadata", r.Metadata)
	oneOf(c, "task_type", r.TaskType, TypeTask, TypeEpic, TypeGate)
	c.between("priority", r.Priority, -MaxPriority, MaxPriority)
	c.paths("paths", r.Paths)
	c.taskIDs("depends_on", r.DependsOn)
	c.text("parent_task_id", r.ParentTaskID, MaxTitleBytes)
	c.between("max_attempts", r.MaxAttempts, 0, MaxMaxAttempts)
	c.key(r.Key)
	if r.TaskType == TypeGate && c.err == nil {
		_, _, c.err = CheckGate(r.Metadata)
	}
}

func (c *checker) key(key string) {
	c.name("key", key)
	c.invalidIf(key != "" && IsBlank(key), "key", "is only white space")
	c.invalidIf(IsUUID(key), "key", "may not be a UUID, which could be mistaken for an id")
}

// IsUUID reports whether text is a hyphenated UUID, in either case.
func IsUUID(text string) bool {
	if len(text) != 36 {
		return false
	}
	for i := range len(text) {
		ch := text[i]
		isHex := '0' <= ch && ch <= '9' || 'a' <= ch|0x20 && ch|0x20 <= 'f'
		if hyphenHere := i == 8 || i == 13 || i == 18 || i == 23; hyphenHere && ch != '-' || !hyphenHere && !isHex {
			return false
		}
	}
	return true
}

// CreateReply answers a CreateRequest or a SpawnRequest.
type CreateReply struct {
	Task    Task `json:"task"`
	Created bool `json:"created"` // false when the key was taken

	// DependsOn has the full id for each item of the request's DependsOn.
	DependsOn    []string `json:"depends_on,omitempty"`
	SourceTaskID string   `json:"source_task_id,omitzero"`
}

// PlanRequest adds many tasks, all or none.
type PlanRequest struct {
	Tasks []PlanTask `json:"tasks" required:"true"`
}

// PlanTask is one task of a plan.
type PlanTask struct {
	Ref string `json:"ref" required:"true" doc:"A name that the plan's other tasks may use in depends_on and parent_task_id"`
	CreateRequest
}

func (r *PlanRequest) check(c *checker) {
	c.invalidIf(len(r.Tasks) == 0, "tasks", "is required")
	c.atMost("tasks", len(r.Tasks), MaxBatchTasks, "items")
	items := len(r.Tasks)
	for i := range r.Tasks {
		items += len(r.Tasks[i].DependsOn) + len(r.Tasks[i].Tags) + len(r.Tasks[i].Paths)
	}
	c.atMost("tasks", items, MaxRequestItems, "tasks, dependencies, tags and paths in all")
	refs, keys := map[string]bool{}, map[string]bool{}
	c.each("tasks", len(r.Tasks), func(i int) {
		t := &r.Tasks[i]
		c.required("ref", t.Ref, MaxNameBytes)
		c.unique("ref", t.Ref, refs)
		c.unique("key", t.Key, keys)
		t.check(c)
	})
}

// each checks the items of a list, and names the one at fault.
func (c *checker) each(field string, n int, check func(i int)) {
	for i := 0; i < n && c.err == nil; i++ {
		if check(i); c.err != nil {
			place := fmt.Sprintf("%s[%d].", field, i)
			c.err.Field, c.err.Message = place+c.err.Field, place+c.err.Message
		}
	}
}

func (c *checker) unique(field, value string, seen map[string]bool) {
	if value != "" && seen[value] {
		c.fail(Invalid(field, "%q is used twice", value))
	}
	seen[value] = true
}

// PlanReply answers a PlanRequest.
type PlanReply struct {
	IDs     map[string]string `json:"ids"`     // by ref
	Created int               `json:"created"` // the others had keys that were taken
}

// SpawnRequest adds a task that follows from another one.
type SpawnRequest struct {
	SourceTaskID    string   `json:"source_task_id" required:"true"`
	Title           string   `json:"title" required:"true"`
	Description     string   `json:"description,omitzero"`
	RelationType    EdgeType `json:"relation_type,omitzero" enum:"discovered_from,blocks" doc:"The edge from the source; default discovered_from"`
	InheritTags     bool     `json:"inherit_tags,omitzero"`
	InheritMetadata []string `json:"inherit_metadata,omitempty" doc:"Metadata keys to copy from the source"`
	Metadata        JSON     `json:"metadata,omitzero" doc:"Laid over the inherited keys"`

	Blanks Blanks `json:"-" msgpack:"blanks"`
}

func (r *SpawnRequest) check(c *checker) {
	c.taskID("source_task_id", r.SourceTaskID)
	c.required("title", r.Title, MaxTitleBytes)
	c.text("description", r.Description, MaxTextBytes)
	oneOf(c, "relation_type", r.RelationType, EdgeDiscoveredFrom, EdgeBlocks)
	c.tags("inherit_metadata", r.InheritMetadata)
	c.object("metadata", r.Metadata)
}

// Field names something that an update can erase.
type Field string

// The fields that [UpdateRequest.Clear] takes.
const (
	FieldDescription Field = "description"
	FieldTags        Field = "tags"
	FieldMetadata    Field = "metadata"
	FieldPaths       Field = "paths"
	FieldDependsOn   Field = "depends_on"
	FieldParent      Field = "parent_task_id"
	FieldKey         Field = "key"
)

// UpdateRequest edits a task. A blank field means "leave it"; Clear erases.
// Clearing comes first, so clearing and setting metadata replaces it whole.
type UpdateRequest struct {
	TaskID            string   `json:"task_id" required:"true"`
	Title             string   `json:"title,omitzero"`
	Description       string   `json:"description,omitzero"`
	Tags              []string `json:"tags,omitempty" doc:"Replaces the list"`
	AddTags           []string `json:"add_tags,omitempty"`
	RemoveTags        []string `json:"remove_tags,omitempty"`
	Metadata          JSON     `json:"metadata,omitzero" doc:"Merged by key; null deletes a key"`
	Priority          *int     `json:"priority,omitzero"`
	Paths             []string `json:"paths,omitempty"`
	DependsOn         []string `json:"depends_on,omitempty" doc:"Replaces the list"`
	AddDependsOn      []string `json:"add_depends_on,omitempty"`
	RemoveDependsOn   []string `json:"remove_depends_on,omitempty"`
	ParentTaskID      string   `json:"parent_task_id,omitzero"`
	MaxAttempts       int      `json:"max_attempts,omitzero"`
	Key               string   `json:"key,omitzero"`
	TaskType          TaskType `json:"task_type,omitzero" mcp:"-" doc:"Never changes; if given it must be the task's own"`
	Parked            *bool    `json:"parked,omitzero" doc:"true hides it from pulls; false offers it again with fresh attempts"`
	Reason            string   `json:"reason,omitzero" doc:"Why it is parked"`
	Clear             []Field  `json:"clear,omitempty" enum:"description,tags,metadata,paths,depends_on,parent_task_id,key" doc:"Fields to erase"`
	ExpectedUpdatedAt Time     `json:"expected_updated_at,omitzero" doc:"Refuse unless the task's updated_at is still this"`
	Token             string   `json:"token,omitzero" doc:"Refuse unless this claim is still yours"`

	Blanks Blanks `json:"-" msgpack:"blanks"`
	// HeedTokens refuses the update while a claim that has a token is live.
	HeedTokens bool `json:"-" msgpack:"heed_tokens"`
}

// Clears reports whether the request erases f.
func (r *UpdateRequest) Clears(f Field) bool { return slices.Contains(r.Clear, f) }

func (r *UpdateRequest) check(c *checker) {
	c.taskID("task_id", r.TaskID)
	c.text("title", r.Title, MaxTitleBytes)
	c.text("description", r.Description, MaxTextBytes)
	c.tags("tags", r.Tags)
	c.tags("add_tags", r.AddTags)
	c.tags("remove_tags", r.RemoveTags)
	c.invalidIf(len(r.Tags) > 0 && len(r.AddTags)+len(r.RemoveTags) > 0, "tags",
		"replaces the list, so it cannot go with add_tags or remove_tags")
	if c.err == nil && slices.ContainsFunc(r.AddTags, func(tag string) bool { return slices.Contains(r.RemoveTags, tag) }) {
		c.fail(Invalid("add_tags", "and remove_tags name the same tag"))
	}
	c.object("metadata", r.Metadata)
	if r.Priority != nil {
		c.between("priority", *r.Priority, -MaxPriority, MaxPriority)
	}
	c.paths("paths", r.Paths)
	c.taskIDs("depends_on", r.DependsOn)
	c.taskIDs("add_depends_on", r.AddDependsOn)
	c.taskIDs("remove_depends_on", r.RemoveDependsOn)
	c.text("parent_task_id", r.ParentTaskID, MaxTitleBytes)
	c.between("max_attempts", r.MaxAttempts, 0, MaxMaxAttempts)
	c.key(r.Key)
	oneOf(c, "task_type", r.TaskType, TypeTask, TypeEpic, TypeGate)
	c.text("reason", r.Reason, MaxTextBytes)
	c.atMost("clear", len(r.Clear), MaxTags, "items")
	for _, field := range r.Clear {
		oneOf(c, "clear", field, FieldDescription, FieldTags, FieldMetadata, FieldPaths, FieldDependsOn, FieldParent, FieldKey)
	}
	c.token(r.Token, false)
}

// TaskReply is the task as a write left it.
type TaskReply struct {
	Task Task `json:"task"`
}

// CompleteRequest closes a task as done, and ends its claims.
type CompleteRequest struct {
	TaskID  string `json:"task_id" required:"true"`
	Outcome string `json:"outcome,omitzero"`
	Token   string `json:"token,omitzero" doc:"From your claim; needed while the task is claimed"`
	Force   bool   `json:"force,omitzero" doc:"Override whoever holds it"`

	Blanks     Blanks `json:"-" msgpack:"blanks"`
	Annotation JSON   `json:"-" msgpack:"annotation"` // shown only in the event
}

func (r *CompleteRequest) check(c *checker) {
	c.taskID("task_id", r.TaskID)
	c.text("outcome", r.Outcome, MaxTextBytes)
	c.token(r.Token, false)
	c.object("annotation", r.Annotation)
}

// CompleteReply answers a CompleteRequest.
type CompleteReply struct {
	Task      Task     `json:"task"`
	Unblocked []string `json:"unblocked"` // ids of the tasks that it was the last to hold back
}

// CancelRequest closes a task as not done. Its dependents stay blocked.
type CancelRequest struct {
	TaskID string `json:"task_id" required:"true"`
	Reason string `json:"reason,omitzero"`
	Token  string `json:"token,omitzero" doc:"From your claim; needed while the task is claimed"`
	Force  bool   `json:"force,omitzero" doc:"Override whoever holds it"`

	Blanks Blanks `json:"-" msgpack:"blanks"`
}

func (r *CancelRequest) check(c *checker) {
	c.taskID("task_id", r.TaskID)
	c.text("reason", r.Reason, MaxTextBytes)
	c.token(r.Token, false)
}

// ReopenRequest opens a closed task again, with fresh attempts, and notes its
// former outcome in a finding that begins "[Reopened]".
type ReopenRequest struct {
	TaskID string `json:"task_id" required:"true"`
}

func (r *ReopenRequest) check(c *checker) { c.taskID("task_id", r.TaskID) }

// ReopenReply answers a ReopenRequest.
type ReopenReply struct {
	Task      Task     `json:"task"`
	Reblocked []string `json:"reblocked"` // ids of the tasks that nothing held back before
}

// DeleteRequest removes one task, or all that were resolved before a time,
// with their edges, findings and history. The second form keeps a cancelled
// task that still holds an open one back.
type DeleteRequest struct {
	TaskID         string `json:"task_id,omitzero"`
	ResolvedBefore Time   `json:"resolved_before,omitzero"`
	Token          string `json:"token,omitzero" doc:"From your claim; needed while the task is claimed"`
	Force          bool   `json:"force,omitzero" doc:"Override whoever holds it"`
}

func (r *DeleteRequest) check(c *checker) {
	c.invalidIf((r.TaskID == "") == (r.ResolvedBefore == 0), "task_id", "or resolved_before is required, and not both")
	c.text("task_id", r.TaskID, MaxTitleBytes)
	c.token(r.Token, false)
}

// DeleteReply counts what a call removed.
type DeleteReply struct {
	Deleted int `json:"deleted"`
}

// PostFindingRequest adds a note to a task of any status.
type PostFindingRequest struct {
	TaskID      string  `json:"task_id" required:"true"`
	Summary     string  `json:"summary" required:"true"`
	KnowledgeID *string `json:"knowledge_id,omitzero" mcp:"-" doc:"A reference into another system"`
}

func (r *PostFindingRequest) check(c *checker) {
	c.taskID("task_id", r.TaskID)
	c.required("summary", r.Summary, MaxTextBytes)
	c.optional("knowledge_id", r.KnowledgeID)
}

func (c *checker) optional(field string, value *string) {
	if value != nil {
		c.text(field, *value, MaxTitleBytes)
	}
}

// FindingReply answers a PostFindingRequest.
type FindingReply struct {
	Finding Finding `json:"finding"`
	TaskID  string  `json:"task_id"`
	Title   string  `json:"-" msgpack:"title"`
}
