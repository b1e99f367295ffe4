package importer

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/google/go-cmp/cmp"
	"go.uber.org/goleak"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/internal/direct"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type board struct {
	*dibs.Client
	t *testing.T
}

func newBoard(t *testing.T) board { return board{dibs.NewClient(direct.New(time.Now)).As("admin"), t} }

// ok returns a function that fails the test on an error.
func ok[T any](v T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return v
	}
}

func same[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s (-want +got):\n%s", what, cmp.Diff(want, got))
	}
}

// realFile skips the test if the data that is kept beside the repository is absent.
func realFile(t *testing.T, name string) string {
	path := filepath.Join("../../../shared/data", name)
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		t.Skip("the real data is not beside the repository:", err)
	}
	return path
}

func saved(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "input")
	ok(0, os.WriteFile(path, []byte(text), 0o600))(t)
	return path
}

func readPath(t *testing.T, path string, format Format) (*Source, error) {
	file := ok(os.Open(path))(t)
	defer file.Close()
	return Read(t.Context(), file, format)
}

// load imports a file, and checks what holds for any: a dry run writes nothing
// and foretells the report, and a second run changes nothing.
func (b board) load(path string) *Report {
	t := b.t
	t.Helper()
	run := func(dryRun bool) *Report {
		t.Helper()
		return ok(ok(readPath(t, path, ""))(t).Import(t.Context(), b.Client, Options{DryRun: dryRun}))(t)
	}
	before := b.export()
	foretold := run(true)
	same(t, "the board after a dry run", b.export(), before)
	report := run(false)
	foretold.DryRun = false
	same(t, "the dry run's report", foretold, report)
	after, events := b.export(), b.stats().LastEvent
	again := run(false)
	same(t, "added by a second run", again.Tasks.Added+again.Edges.Added+again.Agents.Added, 0)
	same(t, "events after a second run", b.stats().LastEvent, events)
	same(t, "the board after a second run", b.export(), after)
	return report
}

// export leaves the time out, so that exports compare.
func (b board) export() string {
	var text strings.Builder
	ok(0, Export(b.t.Context(), b.Client, func(l *ExportLine) error {
		l.ExportedAt = 0
		defer text.WriteByte('\n')
		return json.MarshalWrite(&text, l)
	}))(b.t)
	return text.String()
}

func (b board) stats() *dibs.Stats { return ok(b.Stats(b.t.Context()))(b.t) }

func (b board) get(name string) *dibs.GetReply {
	b.t.Helper()
	return ok(b.Get(b.t.Context(), dibs.GetRequest{TaskID: name}))(b.t)
}

func (b board) query(filter dibs.ListRequest) []dibs.Detail {
	req := dibs.QueryRequest{ListRequest: filter, WithBlockers: true, WithEdges: true, WithFindings: true, Unpaged: dibs.MaxTasksEver}
	return ok(b.Query(b.t.Context(), req))(b.t).Tasks
}

func (b board) states() map[string]dibs.State {
	states := map[string]dibs.State{}
	for _, task := range b.query(dibs.ListRequest{}) {
		states[task.Key] = task.State
	}
	return states
}

// lost counts the items of the losses whose description has the words.
func (r *Report) lost(words string) (n int) {
	for _, loss := range r.Losses {
		if strings.Contains(loss.What, words) {
			n += len(loss.Items)
		}
	}
	return n
}

func (r *Report) expectLost(t *testing.T, want map[string]int) {
	t.Helper()
	total := 0
	for words, n := range want {
		same(t, words, r.lost(words), n)
		total += n
	}
	if r.lost("") != total {
		t.Errorf("other losses among %v", r.Losses)
	}
}

func at(text string) dibs.Time {
	t, _ := dibs.ParseTime(text)
	return t
}
