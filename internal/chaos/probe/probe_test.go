//go:build unix

package probe

import (
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func TestPowerCutKeepsOnlyWhatWasSynced(t *testing.T) {
	for name, c := range map[string]struct {
		cut  Cut
		want map[string]string
	}{
		"nothing more": {Cut{}, map[string]string{"old": "before", "log": "synced", "deleted": "back", "empty": ""}},
		"names too":    {Cut{Names: true}, map[string]string{"moved": "before", "log": "synced", "empty": "", "unlisted": "data"}},
	} {
		t.Run(name, func(t *testing.T) {
			shared, data := Dir(t.TempDir()), filepath.Join(t.TempDir(), "data")
			in := func(name string) string { return filepath.Join(data, name) }
			write := func(name, text string) { must(os.WriteFile(in(name), []byte(text), 0o600)) }
			must(os.Mkdir(data, 0o700))
			write("old", "before")
			write("deleted", "back")
			recorder, err := shared.Record(data)
			must(err)
			defer recorder.Close()
			begin := func(name string) func() error {
				file, err := os.Open(in(name))
				must(err)
				defer file.Close()
				persist, err := recorder.Begin(file)
				must(err)
				return persist
			}

			write("log", "synced")
			write("empty", "never synced")
			persist := begin("log")
			write("log", "synced, and more during the sync")
			must(persist())
			must(begin(".")())
			begin("log") // a sync that never returns
			must(os.Remove(in("deleted")))
			write("unlisted", "data")
			must(begin("unlisted")())
			must(os.Rename(in("old"), in("moved")))

			changed, err := shared.CutPower(data, c.cut)
			must(err)
			got := map[string]string{}
			names, err := fs.Glob(os.DirFS(data), "*")
			must(err)
			for _, name := range names {
				content, err := os.ReadFile(in(name))
				must(err)
				got[name] = string(content)
			}
			if !maps.Equal(got, c.want) || changed == 0 {
				t.Errorf("got %q with %d changes, want %q", got, changed, c.want)
			}
		})
	}
}

func TestTearKeepsAFirstPartOfTheWrite(t *testing.T) {
	const synced, present = "old\x00\x00\x00\x00\x00", "oldnew!\x00"
	seen := map[string]bool{}
	dice := rand.New(rand.NewPCG(1, 1))
	for range 100 {
		seen[strings.ReplaceAll(string(tear([]byte(synced), []byte(present), dice)), "\x00", "0")] = true
	}
	if want := map[string]bool{"old00000": true, "oldn0000": true, "oldne000": true, "oldnew00": true}; !maps.Equal(seen, want) {
		t.Errorf("got %v", seen)
	}
}

func TestShiftWallLeavesTheMonotonicClock(t *testing.T) {
	now := time.Now()
	shifted := ShiftWall(now, -time.Hour)
	if wall, monotonic := shifted.Unix()-now.Unix(), shifted.Sub(now); wall != -3600 || monotonic != 0 {
		t.Errorf("the wall clock moved by %d s and the monotonic one by %v", wall, monotonic)
	}
}
