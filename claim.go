package dibs

// ClaimRequest asks for a lease on one aspect of a task.
type ClaimRequest struct {
	TaskID   string `json:"task_id" required:"true"`
	Aspect   string `json:"aspect,omitzero" doc:"Default work; others, such as review, are held side by side"`
	TTLSecs  int    `json:"ttl_secs,omitzero" doc:"Lease length; default 1 hour"`
	WaitSecs int    `json:"wait_secs,omitzero" doc:"Queue this long if it is held or blocked"`
	Takeover bool   `json:"takeover,omitzero" doc:"Void the present holder's token, as when you lost your own"`
}

func (r *ClaimRequest) check(c *checker) {
	c.holder()
	c.taskID("task_id", r.TaskID)
	c.name("aspect", r.Aspect)
	c.ttl(r.TTLSecs)
	c.wait(r.WaitSecs)
}

func (r *ClaimRequest) waitSecs() int { return r.WaitSecs }

// ClaimReply answers a ClaimRequest or a RenewRequest.
type ClaimReply struct {
	Claim  Claim  `json:"claim"`
	TaskID string `json:"task_id"`
	Title  string `json:"-" msgpack:"title"` // only under ByName
}

// PullRequest claims the ready task of highest priority, oldest first, whose
// paths are free.
type PullRequest struct {
	Tags     []string `json:"tags,omitempty" doc:"Only tasks that have all of these"`
	TTLSecs  int      `json:"ttl_secs,omitzero" doc:"Lease length; default 1 hour"`
	WaitSecs int      `json:"wait_secs,omitzero" doc:"Queue this long if nothing is ready"`
}

func (r *PullRequest) check(c *checker) {
	c.holder()
	c.tags("tags", r.Tags)
	c.ttl(r.TTLSecs)
	c.wait(r.WaitSecs)
}

func (r *PullRequest) waitSecs() int { return r.WaitSecs }

// PullReply has a task and its claim, or else says why there is none.
type PullReply struct {
	Task   *Task    `json:"task"`
	Claim  *Claim   `json:"claim,omitzero"`
	Reason Shortage `json:"reason,omitzero"`
	Counts *Counts  `json:"counts,omitzero"` // of the tasks that have the pull's tags
}

// Shortage is why a pull found nothing: the first of these that fits.
type Shortage string

// The reasons for an empty pull. After the first two, work comes by itself.
const (
	ShortPathsHeld Shortage = "paths_held" // tasks are ready, but their paths are held
	ShortClaimed   Shortage = "claimed"    // others are at work, which may unblock or return tasks
	ShortBlocked   Shortage = "blocked"    // what is left waits for a gate, or for tasks that are parked, cancelled or lack the tags
	ShortParked    Shortage = "parked"     // what is left needs someone to unpark it
	ShortAllDone   Shortage = "all_done"   // no task is open
)

// RenewRequest restarts a lease. A claim that merely lapsed can be renewed.
type RenewRequest struct {
	TaskID  string `json:"task_id" required:"true"`
	Token   string `json:"token" required:"true"`
	TTLSecs int    `json:"ttl_secs,omitzero" doc:"From now; default as before"`

	Aspect string `json:"-" msgpack:"aspect"` // in place of Token under ByName
}

func (r *RenewRequest) check(c *checker) {
	c.taskID("task_id", r.TaskID)
	c.token(r.Token, c.scope.Rules&ByName == 0)
	c.name("aspect", r.Aspect)
	c.ttl(r.TTLSecs)
}

// ReleaseRequest gives a claim back and voids its token.
type ReleaseRequest struct {
	TaskID string `json:"task_id" required:"true"`
	Token  string `json:"token,omitzero" doc:"From your claim"`
	Aspect string `json:"aspect,omitzero" doc:"With force; default work"`
	Force  bool   `json:"force,omitzero" doc:"Free someone else's claim, without its token"`
	Failed bool   `json:"failed,omitzero" doc:"Count it as a failed attempt"`
	Reason string `json:"reason,omitzero"`
}

func (r *ReleaseRequest) check(c *checker) {
	c.taskID("task_id", r.TaskID)
	c.token(r.Token, c.scope.Rules&ByName == 0 && !r.Force)
	c.name("aspect", r.Aspect)
	c.text("reason", r.Reason, MaxTextBytes)
}
