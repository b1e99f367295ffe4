package compat

import (
	"archive/zip"
	"bytes"
	"flag"
	"os"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/internal/consensus"
)

var keep = flag.Bool("write", false, "keep TestWriteFixture's fixture in testdata, which must have none of this format")

// TestWriteFixture tells one story on two boards, so that all of it is stored
// both in a snapshot and as log entries.
func TestWriteFixture(t *testing.T) {
	f := fixture(t.TempDir())
	w := &writer{t: t, used: map[*dibs.Op]bool{}}
	cfg := configAtEpoch(t.TempDir())
	cfg.WallClock = func() time.Time { return epoch.Add(time.Duration(w.elapsed.Load())) }

	eager := cfg
	eager.SnapshotBytes, eager.TrailingBytes = 1, 1
	n := open(t, eager)
	w.tellStory(dibs.NewClient(n).Board("snapshot"))
	w.await(func() bool { raft := n.Gauges().Raft; return raft.SnapshotIndex == raft.LastIndex })
	check(t, n.Close())

	n = open(t, cfg)
	client := dibs.NewClient(n)
	w.tellStory(client.Board("log"))
	calls := slices.Concat(w.readBoard(client.Board("snapshot")), w.readBoard(client.Board("log")), w.later)
	for _, op := range slices.Concat(dibs.Ops, dibs.UnlistedOps) {
		if op.Kind == dibs.KindWrite && !w.used[op] {
			t.Errorf("the story has no %s", op.Name)
		}
	}

	left := make(chan error, 1)
	go func() {
		_, err := client.Board("log").As("ana").Pull(t.Context(), dibs.PullRequest{Tags: []string{"none"}, WaitSecs: 60})
		left <- err
	}()
	w.await(func() bool { return n.Gauges().Waiters == 1 })
	var backup bytes.Buffer
	check(t, n.Backup(t.Context(), &backup))
	check(t, n.Close())
	<-left

	f.save(t, cfg.Dir, backup.Bytes(), calls)
	f.repeatCalls(t, dibs.NewClient(open(t, configAtEpoch(f.unpack(t)))))
	if *keep && !t.Failed() {
		check(t, os.CopyFS(string(fixtureOf(consensus.Format)), os.DirFS(string(f)))) // replaces no file
	}
}

func (f fixture) save(t *testing.T, dir string, backup []byte, calls []call) {
	var data, lines bytes.Buffer
	archive := zip.NewWriter(&data)
	check(t, archive.AddFS(os.DirFS(dir)))
	check(t, archive.Close())
	for _, c := range calls {
		lines.Write(append(encode(t, c), '\n'))
	}
	check(t, os.WriteFile(f.dataPath(), data.Bytes(), 0o600))
	check(t, os.WriteFile(f.backupPath(), backup, 0o600))
	check(t, os.WriteFile(f.callsPath(), lines.Bytes(), 0o600))
}

type writer struct {
	t       *testing.T
	elapsed atomic.Int64 // since epoch, by the wall clock
	used    map[*dibs.Op]bool
	later   []call // writes that bring out what no read shows
}

func (w *writer) await(holds func() bool) {
	w.t.Helper()
	for began := time.Now(); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Since(began) > time.Minute {
			w.t.Fatal("waited in vain")
		}
	}
}

func (w *writer) do(client *dibs.Client, request dibs.Request) any {
	w.t.Helper()
	w.used[dibs.OpOf(request)] = true
	reply, err := client.Do(w.t.Context(), request)
	check(w.t, err)
	return reply
}

func (w *writer) callOf(client *dibs.Client, request dibs.Request, reply any) call {
	scope := client.Scope()
	return call{
		Op: dibs.OpOf(request).Code, Board: scope.Board, Agent: scope.Agent, RequestID: scope.RequestID, Rules: scope.Rules,
		Request: encode(w.t, request), Reply: encode(w.t, reply),
	}
}

func (w *writer) expectLater(client *dibs.Client, request dibs.Request, reply any) {
	w.later = append(w.later, w.callOf(client, request, reply))
}

func (w *writer) readBoard(client *dibs.Client) (calls []call) {
	for _, request := range []dibs.Request{
		&dibs.QueryRequest{WithBlockers: true, WithEdges: true, WithFindings: true, WithHistory: true, WithLapsed: true},
		&dibs.ListLocksRequest{},
		&dibs.ListAgentsRequest{IncludeArchived: true},
		&dibs.ListMessagesRequest{},
		&dibs.ListEventsRequest{},
	} {
		calls = append(calls, w.callOf(client, request, w.do(client, request)))
	}
	return calls
}
