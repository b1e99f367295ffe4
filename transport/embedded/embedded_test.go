package embedded_test

import (
	"errors"
	"net/http/httptest"
	"testing"

	"go.uber.org/goleak"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/internal/consensus"
	"github.com/dibs/dibs/internal/node"
	"github.com/dibs/dibs/transport/embedded"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func open(t *testing.T, dir string) *dibs.Client {
	t.Helper()
	n, err := embedded.Open(embedded.Options{Dir: dir})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { n.Close() })
	return n.Client().As("ana")
}

func TestADirectoryServesBothWays(t *testing.T) {
	ctx, dir := t.Context(), t.TempDir()
	client := open(t, dir)
	if _, err := client.Create(ctx, dibs.CreateRequest{Title: "kept"}); err != nil {
		t.Fatal(err)
	}
	work, err := client.Pull(ctx, dibs.PullRequest{})
	if err != nil {
		t.Fatal(err)
	}
	if second, err := embedded.Open(embedded.Options{Dir: dir}); err == nil {
		second.Close()
		t.Fatal("two nodes opened one directory")
	}
	client.Close()
	if _, err := client.Stats(ctx); !errors.Is(err, dibs.ErrClosed) {
		t.Fatalf("a closed client gave %v", err)
	}

	server := httptest.NewUnstartedServer(nil)
	served, err := node.Open(node.Config{Config: consensus.Config{Dir: dir, Address: server.Listener.Addr().String()}})
	if err != nil {
		t.Fatal(err)
	}
	server.Config.Handler = served.PeerHandler()
	server.Start()
	defer server.Close()
	_, err = dibs.NewClient(served).Complete(ctx, dibs.CompleteRequest{TaskID: work.Task.ID, Token: work.Claim.Token})
	if err := errors.Join(err, served.Close()); err != nil {
		t.Fatal(err)
	}

	got, err := open(t, dir).Get(ctx, dibs.GetRequest{TaskID: work.Task.ID})
	if err != nil || got.Task.Status != "completed" {
		t.Fatalf("got %+v, %v", got, err)
	}
}

func TestACallerOwnsItsRequestAndReply(t *testing.T) {
	ctx, client := t.Context(), open(t, "")
	tags := []string{"mine"}
	created, err := client.Create(ctx, dibs.CreateRequest{Title: "t", Tags: tags})
	if err != nil {
		t.Fatal(err)
	}
	tags[0], created.Task.Tags[0] = "changed", "changed"
	if got, err := client.Get(ctx, dibs.GetRequest{TaskID: created.Task.ID}); err != nil || got.Task.Tags[0] != "mine" {
		t.Fatalf("got %+v, %v", got, err)
	}
}
