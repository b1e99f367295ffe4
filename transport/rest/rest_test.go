package rest_test

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/internal/node"
	"github.com/dibs/dibs/internal/testcluster"
	"github.com/dibs/dibs/transport/rest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// post sends what curl -d sends.
func post(t *testing.T, url, op, body string) testcluster.Response {
	t.Helper()
	return testcluster.Do(t, http.MethodPost, url+"/v1/"+op, body, "Content-Type", "application/x-www-form-urlencoded")
}

func TestRefusalsWriteNothing(t *testing.T) {
	cluster := testcluster.Start(t, 1)
	for _, c := range []struct {
		method, path, body string
		status             int
		code               dibs.Code
	}{
		{"POST", "task_create", `{"title":"a","colour":1}`, 400, dibs.ErrInvalidInput},
		{"POST", "task_create", `title=a`, 400, dibs.ErrInvalidInput},
		{"POST", "task_create", `{"title":"a","metadata":` + strings.Repeat("[", 1e6), 400, dibs.ErrInvalidInput},
		{"POST", "task_create?board=x", `{"title":"a"}`, 400, dibs.ErrInvalidInput},
		{"POST", "task_create", `{"title":"` + strings.Repeat("a", dibs.MaxTitleBytes+1) + `"}`, 413, dibs.ErrTooLarge},
		{"POST", "task_get", `{"task_id":"nothing"}`, 404, dibs.ErrTaskNotFound},
		{"POST", "task_make", `{}`, 404, dibs.ErrNotFound},
		{"GET", "task_create", ``, 405, dibs.ErrInvalidInput},
		{"POST", "status", ``, 405, dibs.ErrInvalidInput},
		{"GET", "events?after=x", ``, 400, dibs.ErrInvalidInput},
		{"GET", "events?since=1", ``, 400, dibs.ErrInvalidInput},
		{"GET", "events?after=99", ``, 410, dibs.ErrEventsGone},
	} {
		var refusal dibs.Error
		got := testcluster.Do(t, c.method, cluster.URL()+"/v1/"+c.path, c.body)
		if got.Decode(t, &refusal); got.Status != c.status || refusal.Code != c.code || !strings.HasPrefix(got.Body, `{"status":"error"`) {
			t.Errorf("%s %s %.40s gave %+v", c.method, c.path, c.body, got)
		}
	}
	if stats, err := cluster.Client().Stats(t.Context()); err != nil || stats.LastEvent != 0 {
		t.Errorf("the board has %+v, %v", stats, err)
	}
}

func TestARepeatOnAnotherNodeGetsTheFirstReply(t *testing.T) {
	nodes := testcluster.Start(t, 3).Nodes
	post(t, nodes[0].URL, "task_create", `{"title":"A"}`)
	const pull = `{"agent":"ana","request_id":"0123456789abcdef"}`
	first := post(t, nodes[1].URL, "task_pull", pull)
	if again := post(t, nodes[2].URL, "task_pull", pull); again.Body != first.Body || !strings.Contains(first.Body, `"token"`) {
		t.Errorf("first %s, then %s", first.Body, again.Body)
	}
}

func TestEvents(t *testing.T) {
	cluster := testcluster.Start(t, 1)
	url := cluster.URL() + "/b/x"
	post(t, url, "task_create", `{"title":"one"}`)
	post(t, url, "task_create", `{"title":"two"}`)
	present := testcluster.Events(t, url+"/v1/events")
	if marker, _ := present(); marker != (testcluster.Event{ID: "2"}) {
		t.Errorf("a stream from the present began with %+v", marker)
	}
	post(t, url, "task_create", `{"title":"three\n\nevent: forged"}`)
	for want, next := range map[string]func() (testcluster.Event, bool){
		"1": testcluster.Events(t, url+"/v1/events?after=0"),
		"2": testcluster.Events(t, url+"/v1/events?after=0", "Last-Event-ID", "1"),
		"3": present,
	} {
		if event, _ := next(); event.ID != want || event.Name != "task.created" || !strings.HasPrefix(event.Data, `{"seq":`+want) {
			t.Errorf("got %+v, not event %s", event, want)
		}
	}
	post(t, url, "board_delete", ``)
	if event, _ := present(); event.Name != "error" || !strings.Contains(event.Data, `"events_gone"`) {
		t.Errorf("deleting the board gave %+v", event)
	}
	if event, open := present(); open {
		t.Errorf("the stream went on with %+v", event)
	}
}

func TestBackup(t *testing.T) {
	url := testcluster.Start(t, 1).URL()
	post(t, url, "task_create", `{"title":"A"}`)
	if summary, err := node.VerifyBackup(strings.NewReader(testcluster.Do(t, http.MethodGet, url+"/v1/backup", "").Body)); err != nil || summary.Tasks != 1 {
		t.Errorf("the backup has %+v, %v", summary, err)
	}
}

func TestHalfABackupIsAnError(t *testing.T) {
	server := httptest.NewServer(rest.Backup(func(_ context.Context, w io.Writer) error {
		_, _ = w.Write(make([]byte, 1<<16))
		return errors.New("planted")
	}))
	defer server.Close()
	resp, err := server.Client().Get(server.URL)
	if err != nil {
		t.Fatal(err)
	}
	defer resp.Body.Close()
	if _, err := io.ReadAll(resp.Body); err == nil {
		t.Error("it read as whole")
	}
}
