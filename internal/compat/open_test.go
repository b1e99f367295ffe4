package compat

import (
	"archive/zip"
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/fsm"
	"github.com/dibs/dibs/internal/consensus"
	"github.com/dibs/dibs/internal/node"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// fixture is a folder of testdata.
type fixture string

func fixtureOf(format int) fixture { return fixture(fmt.Sprint("testdata/format-", format)) }

func (f fixture) dataPath() string   { return filepath.Join(string(f), "data.zip") }
func (f fixture) backupPath() string { return filepath.Join(string(f), "dibs.backup") }
func (f fixture) callsPath() string  { return filepath.Join(string(f), "calls.jsonl") }

// epoch is when every fixture's story begins. A node whose clock stays there
// takes board time from its data, so no lease or remembered reply has run out.
var epoch = time.Date(2026, time.January, 1, 0, 0, 0, 0, time.UTC)

func configAtEpoch(dir string) (cfg node.Config) {
	cfg.Dir, cfg.WallClock = dir, func() time.Time { return epoch }
	return cfg
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t *testing.T, cfg node.Config) *node.Node {
	t.Helper()
	n, err := node.Open(cfg)
	check(t, err)
	t.Cleanup(func() { n.Close() })
	return n
}

func (f fixture) unpack(t *testing.T) (dir string) {
	archive, err := zip.OpenReader(f.dataPath())
	check(t, err)
	defer archive.Close()
	dir = t.TempDir()
	check(t, os.CopyFS(dir, archive))
	return dir
}

func (f fixture) backup(t *testing.T) []byte {
	backup, err := os.ReadFile(f.backupPath())
	check(t, err)
	return backup
}

func eachFixture(t *testing.T, test func(*testing.T, fixture)) {
	for format := 1; format <= consensus.Format; format++ {
		t.Run(fmt.Sprint("format-", format), func(t *testing.T) { test(t, fixtureOf(format)) })
	}
}

func TestDataDirectoriesOpenWhole(t *testing.T) {
	eachFixture(t, func(t *testing.T, f fixture) {
		n := open(t, configAtEpoch(f.unpack(t)))
		// The new term adds an entry or two of its own.
		if raft := n.Gauges().Raft; raft.SnapshotIndex == 0 || raft.LastIndex < raft.SnapshotIndex+10 {
			t.Fatalf("want a snapshot and a log after it; the snapshot ends at %d and the log at %d", raft.SnapshotIndex, raft.LastIndex)
		}
		f.repeatCalls(t, dibs.NewClient(n))
	})
}

// A restore voids tokens, replies and events, so this serves the backup as it is.
func TestBackupsOpenWhole(t *testing.T) {
	eachFixture(t, func(t *testing.T, f fixture) {
		state, dir := fsm.New(), t.TempDir()
		check(t, state.Restore(bytes.NewReader(f.backup(t))))
		// A later term than the writer's drops its waiters, as a restart does.
		origin := consensus.Origin{Index: state.AppliedIndex(), Term: 100}
		check(t, consensus.Create(dir, origin, bytes.NewReader(f.backup(t))))
		f.repeatCalls(t, dibs.NewClient(open(t, configAtEpoch(dir))))
	})
}

func TestRestoreAndRecoveryKeepEveryTask(t *testing.T) {
	eachFixture(t, func(t *testing.T, f fixture) {
		restored, recovered := t.TempDir(), t.TempDir()
		_, err := node.Restore(bytes.NewReader(f.backup(t)), node.Founding{Dir: restored})
		check(t, err)
		_, err = node.Recover(f.unpack(t), node.Founding{Dir: recovered})
		check(t, err)
		for _, dir := range []string{restored, recovered} {
			client, compared := dibs.NewClient(open(t, configAtEpoch(dir))), 0
			for _, c := range f.calls(t) {
				if _, isQuery := dibs.OpByCode(c.Op).NewRequest().(*dibs.QueryRequest); isQuery {
					c.repeat(t, client, "claims", "history", "state", "attempts") // leases have ended since
					compared++
				}
			}
			if compared == 0 {
				t.Error("the fixture lists no tasks")
			}
		}
	})
}

func TestANewerFormatIsRefusedByName(t *testing.T) {
	f, dir := fixtureOf(consensus.Format), fixtureOf(consensus.Format).unpack(t)
	refused := func(what string, err error, format int) {
		if name := fmt.Sprint("format ", format); err == nil || !strings.Contains(err.Error(), name) || !strings.Contains(err.Error(), "run a newer dibs") {
			t.Errorf("%s of %s: %v", what, name, err)
		}
	}

	identity := fmt.Appendf(nil, `{"format": %d, "name": {"of": "another shape"}}`, consensus.Format+1)
	check(t, os.WriteFile(filepath.Join(dir, "identity.json"), identity, 0o600))
	_, err := node.Open(configAtEpoch(dir))
	refused("opening a directory", err, consensus.Format+1)
	_, err = node.Recover(dir, node.Founding{Dir: t.TempDir()})
	refused("recovering a directory", err, consensus.Format+1)

	backup := f.backup(t)
	backup[len("dibs-snapshot\n")+1] = fsm.Format + 1
	_, err = node.Restore(bytes.NewReader(backup), node.Founding{Dir: t.TempDir()})
	refused("restoring a backup", err, fsm.Format+1)
}
