package rest_test

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/internal/testcluster"
)

// TestOpenAPI has an outside validator check the document, and then a real
// call of every operation against it.
func TestOpenAPI(t *testing.T) {
	url := testcluster.Start(t, 1).URL()
	spec, err := openapi3.NewLoader().LoadFromData([]byte(testcluster.Do(t, http.MethodGet, url+"/openapi.json", "").Body))
	if err != nil {
		t.Fatal(err)
	}
	if err := spec.Validate(t.Context()); err != nil {
		t.Fatal(err)
	}

	conforms := func(op string, content openapi3.Content, text string) {
		t.Helper()
		var value any
		testcluster.Response{Body: text}.Decode(t, &value)
		if err := content["application/json"].Schema.Value.VisitJSON(value); err != nil {
			t.Errorf("%s: %s: %v", op, text, err)
		}
	}
	called := map[string]bool{}
	call := func(op string, status int, format string, values ...any) testcluster.Response {
		t.Helper()
		called[op] = true
		described, body := spec.Paths.Find("/v1/"+op).Post, fmt.Sprintf(format, values...)
		conforms(op, described.RequestBody.Value.Content, body)
		got, response := post(t, url, op, body), described.Responses.Default()
		if got.Status != status {
			t.Errorf("%s gave %+v", op, got)
		} else if status == http.StatusOK {
			response = described.Responses.Status(status)
		}
		conforms(op, response.Value.Content, got.Body)
		return got
	}

	var pulled dibs.PullReply
	var locked dibs.LockReply
	call("task_pull", 200, `{"agent":"ana"}`)
	call("task_create", 200, `{"title":"A","key":"a","metadata":{"n":1}}`)
	call("task_plan", 200, `{"tasks":[{"ref":"b","key":"b","title":"B","depends_on":["a"],"parent_task_id":"a"}]}`)
	call("task_pull", 200, `{"agent":"ana"}`).Decode(t, &pulled)
	call("task_claim", 409, `{"agent":"bo","task_id":"a"}`)
	call("task_claim", 200, `{"agent":"bo","task_id":"a","aspect":"review"}`)
	call("task_renew", 200, `{"task_id":"a","token":%q}`, pulled.Claim.Token)
	call("task_release", 200, `{"task_id":"a","token":%q}`, pulled.Claim.Token)
	call("path_lock", 200, `{"agent":"ana","paths":["src"]}`).Decode(t, &locked)
	call("lock_list", 200, `{}`)
	call("path_unlock", 200, `{"token":%q}`, locked.Lock.Token)
	const edge = `{"from_task_id":"a","to_task_id":"b","type":"discovered_from"}`
	for _, step := range [][2]string{
		{"finding_post", `{"task_id":"a","summary":"s"}`}, {"finding_list", `{"task_id":"a"}`},
		{"task_update", `{"task_id":"b","parked":true,"clear":["tags"]}`}, {"task_get", `{"task_id":"a","history":true}`},
		{"task_list", `{"stale":true}`}, {"task_query", `{"with_edges":true,"with_blockers":true}`},
		{"task_children", `{"task_id":"a"}`}, {"task_resolve", `{"task_ids":["a"]}`}, {"task_spawn", `{"source_task_id":"a","title":"C"}`},
		{"edge_upsert", edge}, {"edge_list", `{"task_id":"a"}`}, {"edge_delete", edge},
		{"task_complete", `{"task_id":"a","force":true}`}, {"task_reopen", `{"task_id":"a"}`}, {"task_cancel", `{"task_id":"b"}`},
		{"task_delete", `{"task_id":"b"}`}, {"agent_register", `{"id":"cy"}`}, {"agent_get", `{"id":"cy"}`}, {"agent_list", `{}`},
		{"agent_archive", `{"id":"cy"}`}, {"event_list", `{}`}, {"board_stats", `{}`}, {"board_list", `{}`},
		{"board_import", `{"tasks":[{"key":"i","title":"I"}]}`}, {"board_delete", `{}`}, {"cluster_status", `{}`},
	} {
		call(step[0], 200, "%s", step[1])
	}
	for _, op := range dibs.Ops {
		if item := spec.Paths.Find("/v1/" + op.Name); item == nil || item.Post.OperationID != op.Name {
			t.Errorf("%s is not described", op.Name)
		} else if !called[op.Name] {
			// Whatever it makes of no arguments, the route answers in a described shape.
			got, response := post(t, url, op.Name, ""), item.Post.Responses.Default()
			if got.Status == http.StatusOK {
				response = item.Post.Responses.Status(got.Status)
			}
			conforms(op.Name, response.Value.Content, got.Body)
		}
	}
}
