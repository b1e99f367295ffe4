package dibs

import "context"

func do[Reply any](ctx context.Context, c *Client, req Request) (*Reply, error) {
	reply, err := c.Do(ctx, req)
	if err != nil {
		return nil, err
	}
	return reply.(*Reply), nil
}

// Create adds a task.
func (c *Client) Create(ctx context.Context, req CreateRequest) (*CreateReply, error) {
	return do[CreateReply](ctx, c, &req)
}

// Plan adds many tasks, all or none.
func (c *Client) Plan(ctx context.Context, req PlanRequest) (*PlanReply, error) {
	return do[PlanReply](ctx, c, &req)
}

// Update edits a task.
func (c *Client) Update(ctx context.Context, req UpdateRequest) (*TaskReply, error) {
	return do[TaskReply](ctx, c, &req)
}

// Get reads a task.
func (c *Client) Get(ctx context.Context, req GetRequest) (*GetReply, error) {
	return do[GetReply](ctx, c, &req)
}

// List lists a page of tasks in brief.
func (c *Client) List(ctx context.Context, req ListRequest) (*ListReply, error) {
	return do[ListReply](ctx, c, &req)
}

// Pull claims the next ready task. With none, the reply's Task is nil.
func (c *Client) Pull(ctx context.Context, req PullRequest) (*PullReply, error) {
	return do[PullReply](ctx, c, &req)
}

// Claim claims one aspect of a named task.
func (c *Client) Claim(ctx context.Context, req ClaimRequest) (*ClaimReply, error) {
	return do[ClaimReply](ctx, c, &req)
}

// Renew extends a claim.
func (c *Client) Renew(ctx context.Context, req RenewRequest) (*ClaimReply, error) {
	return do[ClaimReply](ctx, c, &req)
}

// Release gives a claim back.
func (c *Client) Release(ctx context.Context, req ReleaseRequest) (*TaskReply, error) {
	return do[TaskReply](ctx, c, &req)
}

// Complete closes a task as done.
func (c *Client) Complete(ctx context.Context, req CompleteRequest) (*CompleteReply, error) {
	return do[CompleteReply](ctx, c, &req)
}

// Cancel closes a task as not done.
func (c *Client) Cancel(ctx context.Context, req CancelRequest) (*TaskReply, error) {
	return do[TaskReply](ctx, c, &req)
}

// Reopen opens a closed task again.
func (c *Client) Reopen(ctx context.Context, req ReopenRequest) (*ReopenReply, error) {
	return do[ReopenReply](ctx, c, &req)
}

// PostFinding leaves a note on a task.
func (c *Client) PostFinding(ctx context.Context, req PostFindingRequest) (*FindingReply, error) {
	return do[FindingReply](ctx, c, &req)
}

// Lock locks paths, or renews a lock.
func (c *Client) Lock(ctx context.Context, req LockRequest) (*LockReply, error) {
	return do[LockReply](ctx, c, &req)
}

// Unlock ends a path lock.
func (c *Client) Unlock(ctx context.Context, req UnlockRequest) (*LockReply, error) {
	return do[LockReply](ctx, c, &req)
}

// Query lists a page of whole tasks.
func (c *Client) Query(ctx context.Context, req QueryRequest) (*QueryReply, error) {
	return do[QueryReply](ctx, c, &req)
}

// Children lists a task's children or descendants.
func (c *Client) Children(ctx context.Context, req ChildrenRequest) (*QueryReply, error) {
	return do[QueryReply](ctx, c, &req)
}

// Resolve turns keys and id prefixes into ids.
func (c *Client) Resolve(ctx context.Context, req ResolveRequest) (*ResolveReply, error) {
	return do[ResolveReply](ctx, c, &req)
}

// Spawn adds a task that follows from another.
func (c *Client) Spawn(ctx context.Context, req SpawnRequest) (*CreateReply, error) {
	return do[CreateReply](ctx, c, &req)
}

// Delete deletes a task, or all that were resolved before a time.
func (c *Client) Delete(ctx context.Context, req DeleteRequest) (*DeleteReply, error) {
	return do[DeleteReply](ctx, c, &req)
}

// Link adds an edge.
func (c *Client) Link(ctx context.Context, req LinkRequest) (*LinkReply, error) {
	return do[LinkReply](ctx, c, &req)
}

// Unlink removes an edge.
func (c *Client) Unlink(ctx context.Context, req UnlinkRequest) (*DeleteReply, error) {
	return do[DeleteReply](ctx, c, &req)
}

// ListEdges lists a task's edges.
func (c *Client) ListEdges(ctx context.Context, req ListEdgesRequest) (*EdgesReply, error) {
	return do[EdgesReply](ctx, c, &req)
}

// ListFindings lists a task's findings.
func (c *Client) ListFindings(ctx context.Context, req ListFindingsRequest) (*FindingsReply, error) {
	return do[FindingsReply](ctx, c, &req)
}

// ListLocks lists a page of the live path locks.
func (c *Client) ListLocks(ctx context.Context, req ListLocksRequest) (*LocksReply, error) {
	return do[LocksReply](ctx, c, &req)
}

// RegisterAgent describes an agent.
func (c *Client) RegisterAgent(ctx context.Context, req RegisterAgentRequest) (*AgentReply, error) {
	return do[AgentReply](ctx, c, &req)
}

// GetAgent reads an agent.
func (c *Client) GetAgent(ctx context.Context, req GetAgentRequest) (*AgentReply, error) {
	return do[AgentReply](ctx, c, &req)
}

// ListAgents lists agents.
func (c *Client) ListAgents(ctx context.Context, req ListAgentsRequest) (*AgentsReply, error) {
	return do[AgentsReply](ctx, c, &req)
}

// ArchiveAgent hides an agent until it next writes.
func (c *Client) ArchiveAgent(ctx context.Context, req ArchiveAgentRequest) (*AgentReply, error) {
	return do[AgentReply](ctx, c, &req)
}

// ListEvents reads a page of events.
func (c *Client) ListEvents(ctx context.Context, req ListEventsRequest) (*EventsReply, error) {
	return do[EventsReply](ctx, c, &req)
}

// Stats counts what is on the board.
func (c *Client) Stats(ctx context.Context) (*Stats, error) {
	return do[Stats](ctx, c, &StatsRequest{})
}

// ListBoards lists the boards.
func (c *Client) ListBoards(ctx context.Context) (*BoardsReply, error) {
	return do[BoardsReply](ctx, c, &ListBoardsRequest{})
}

// DeleteBoard deletes the client's board.
func (c *Client) DeleteBoard(ctx context.Context, req DeleteBoardRequest) (*DeleteReply, error) {
	return do[DeleteReply](ctx, c, &req)
}

// Import adds records with their own ids and stamps.
func (c *Client) Import(ctx context.Context, req ImportRequest) (*ImportReply, error) {
	return do[ImportReply](ctx, c, &req)
}

// Status describes a node and its cluster.
func (c *Client) Status(ctx context.Context, req StatusRequest) (*NodeStatus, error) {
	return do[NodeStatus](ctx, c, &req)
}

// RemoveMember takes a node out of the cluster.
func (c *Client) RemoveMember(ctx context.Context, req RemoveMemberRequest) (*NodeStatus, error) {
	return do[NodeStatus](ctx, c, &req)
}

// Transfer hands leadership to another node.
func (c *Client) Transfer(ctx context.Context, req TransferRequest) (*NodeStatus, error) {
	return do[NodeStatus](ctx, c, &req)
}
