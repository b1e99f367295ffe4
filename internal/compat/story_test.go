package compat

import (
	"time"

	"github.com/dibs/dibs"
)

// tellStory leaves one of each thing that is stored on the client's board.
func (w *writer) tellStory(board *dibs.Client) {
	w.planTasks(board.As("ana"))
	w.workOnTasks(board.As("ana"), board.As("bo"))
	w.takeTurns(board)
	w.talk(board.As("ana"), board.As("bo"))

	w.elapsed.Add(int64(time.Minute)) // ends the leases of 30 seconds
	w.await(func() bool { return w.do(board, &dibs.StatsRequest{}).(*dibs.Stats).LapsedClaims > 0 })

	gone := board.Board("gone")
	w.do(gone, &dibs.CreateRequest{Title: "On a board that is deleted"})
	w.do(gone, &dibs.DeleteBoardRequest{})
}

func task(key string, request dibs.CreateRequest) dibs.PlanTask {
	request.Key, request.Title = key, "Task "+key
	return dibs.PlanTask{Ref: key, CreateRequest: request}
}

func (w *writer) planTasks(ana *dibs.Client) {
	w.do(ana, &dibs.PlanRequest{Tasks: []dibs.PlanTask{
		task("epic", dibs.CreateRequest{TaskType: dibs.TypeEpic}),
		task("gate", dibs.CreateRequest{TaskType: dibs.TypeGate, Metadata: `{"gate_type":"timer","ready_at":"2200-01-01T00:00:00Z"}`}),
		task("done", dibs.CreateRequest{ParentTaskID: "epic", Tags: []string{"first"}}),
		task("held", dibs.CreateRequest{DependsOn: []string{"done"}, Paths: []string{"src/api"}, Priority: 3, MaxAttempts: 7}),
		task("blocked", dibs.CreateRequest{DependsOn: []string{"held"}}),
		task("deleted", dibs.CreateRequest{}),
		task("cancelled", dibs.CreateRequest{}),
	}})
	w.do(ana, &dibs.LinkRequest{FromTaskID: "gate", ToTaskID: "blocked", Type: dibs.EdgeWaitsOnGate, Metadata: `{"why":"embargo"}`})
	w.do(ana, &dibs.LinkRequest{FromTaskID: "done", ToTaskID: "blocked", Type: dibs.EdgeBlocks})
	w.do(ana, &dibs.UnlinkRequest{FromTaskID: "done", ToTaskID: "blocked", Type: dibs.EdgeBlocks})
	w.do(ana, &dibs.SpawnRequest{SourceTaskID: "done", Title: "Found on the way", InheritTags: true})
	w.do(ana, &dibs.UpdateRequest{TaskID: "blocked", Parked: new(true), Reason: "needs a decision", AddTags: []string{"later"}})
	w.do(ana, &dibs.DeleteRequest{TaskID: "deleted"})
	w.do(ana, &dibs.CancelRequest{TaskID: "cancelled"})
	w.do(ana, &dibs.ReopenRequest{TaskID: "cancelled"})
	w.do(ana, &dibs.CancelRequest{TaskID: "cancelled", Reason: "out of scope"})
	w.do(ana, &dibs.ImportRequest{Agents: []dibs.Agent{{ID: "imported"}}})

	once := ana.Once("a-request-id-of-the-story")
	create := &dibs.CreateRequest{Title: "Größe \"日本\"", Description: "Two\nlines", Metadata: `{"big":9007199254740993,"list":[1.50,null]}`}
	w.expectLater(once, create, w.do(once, create))
}

func (w *writer) workOnTasks(ana, bo *dibs.Client) {
	claim := func(client *dibs.Client, request dibs.ClaimRequest) dibs.Claim {
		return w.do(client, &request).(*dibs.ClaimReply).Claim
	}
	pulled := w.do(ana, &dibs.PullRequest{Tags: []string{"first"}}).(*dibs.PullReply)
	w.do(ana, &dibs.CompleteRequest{TaskID: "done", Token: pulled.Claim.Token, Outcome: "merged"})
	w.do(ana, &dibs.PostFindingRequest{TaskID: "done", Summary: "The cache was stale", KnowledgeID: new("note-1")})

	w.do(ana, &dibs.ReleaseRequest{TaskID: "held", Token: claim(ana, dibs.ClaimRequest{TaskID: "held"}).Token, Failed: true, Reason: "crashed"})
	live := claim(bo, dibs.ClaimRequest{TaskID: "held"})
	lapsed := claim(ana, dibs.ClaimRequest{TaskID: "held", Aspect: "review", TTLSecs: 30})
	w.do(bo, &dibs.RenewRequest{TaskID: "held", Token: live.Token, TTLSecs: 7200})
	for _, c := range []dibs.Claim{live, lapsed} {
		w.expectLater(ana.As(c.Agent), &dibs.RenewRequest{TaskID: "held", Token: c.Token}, object{"claim": object{"fence": c.Fence}})
	}

	lock := func(path string) dibs.Lock {
		return w.do(bo, &dibs.LockRequest{Paths: []string{path}, Reason: "editing"}).(*dibs.LockReply).Lock
	}
	w.do(bo, &dibs.UnlockRequest{Token: lock("go.mod").Token})
	kept := lock("docs")
	w.expectLater(bo, &dibs.UnlockRequest{Token: kept.Token}, object{"lock": object{"fence": kept.Fence}})
}

// object is part of a reply.
type object = map[string]any

// takeTurns does what agents do through the Tirith dialect.
func (w *writer) takeTurns(board *dibs.Client) {
	const leadPath = ".tirith/lead"
	agent := func(name string) *dibs.Client {
		return board.With(dibs.Scope{Board: board.Scope().Board, Agent: name, Rules: dibs.ByName | dibs.Anchors})
	}
	turn := func(request dibs.TurnRequest) *dibs.TurnRequest {
		request.Guard.LeadPath, request.Presence = leadPath, &dibs.Presence{SilenceSecs: 30, Inbox: 5, Escalator: "server"}
		return &request
	}
	lock := func(path string, ttl int) *dibs.TurnRequest {
		return turn(dibs.TurnRequest{Lock: &dibs.LockByName{Paths: []string{path}, Reason: "mine", TTLSecs: ttl}})
	}
	lead, silent, refused := agent("lead"), agent("silent"), agent("refused")

	w.do(lead, lock(leadPath, 3600))
	create := &dibs.CreateRequest{Title: "A card", ActiveForm: "Carding", Paths: []string{"main.go#run"}}
	card := w.do(lead, turn(dibs.TurnRequest{Create: create})).(*dibs.TurnReply).Card
	w.do(silent, turn(dibs.TurnRequest{Move: &dibs.Move{TaskID: card.ID, To: dibs.StageInProgress, Note: "starting"}}))
	w.do(silent, lock("lib.go#parse", 30))
	w.expectLater(silent, turn(dibs.TurnRequest{}), object{"lost": []object{{"path": "lib.go#parse"}}})

	// One more refusal is the third, of which the lead is told.
	w.do(refused, lock(leadPath, 60))
	w.do(refused, lock(leadPath, 60))
	w.expectLater(refused, lock(leadPath, 60), object{"locked": nil})
	w.expectLater(lead, turn(dibs.TurnRequest{}), object{"inbox": object{"messages": []object{{"from": "server", "to": "lead"}}}})
}

func (w *writer) talk(ana, bo *dibs.Client) {
	w.do(ana, &dibs.RegisterAgentRequest{ID: "ana", Name: new("Planner"), Type: new("model"), Metadata: `{"cores":2}`})
	w.do(ana, &dibs.ArchiveAgentRequest{ID: "imported"})
	read := w.do(ana, &dibs.SendRequest{To: "bo", Text: "Delivered", Paths: []string{"docs"}}).(*dibs.SendReply)
	w.do(bo, &dibs.ReceiveRequest{})
	unread := w.do(ana, &dibs.SendRequest{To: "bo", Text: "Not yet delivered", ReplyTo: read.Message.ID}).(*dibs.SendReply)
	w.expectLater(bo, &dibs.ReceiveRequest{}, dibs.ReceiveReply{Messages: []dibs.Message{unread.Message}})
}
