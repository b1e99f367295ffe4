package raftlog

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/hashicorp/raft"
	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t testing.TB, dir string, opts Options) *Store {
	t.Helper()
	s, err := Open(dir, opts)
	must(t, err)
	t.Cleanup(func() { s.Close() })
	return s
}

func sameEntry(a, b *raft.Log) bool {
	return a.Index == b.Index && a.Term == b.Term && a.Type == b.Type && a.AppendedAt.Equal(b.AppendedAt) &&
		bytes.Equal(a.Data, b.Data) && bytes.Equal(a.Extensions, b.Extensions)
}

func bounds(entries []*raft.Log) (first, last uint64) {
	if len(entries) == 0 {
		return 0, 0
	}
	return entries[0].Index, entries[len(entries)-1].Index
}

// wantEntries checks that the store holds exactly these entries.
func wantEntries(t testing.TB, s *Store, want []*raft.Log) {
	t.Helper()
	first, err := s.FirstIndex()
	must(t, err)
	last, err := s.LastIndex()
	must(t, err)
	if wantFirst, wantLast := bounds(want); first != wantFirst || last != wantLast {
		t.Fatalf("log holds %d to %d, want %d to %d", first, last, wantFirst, wantLast)
	}
	var got raft.Log
	for _, entry := range want {
		must(t, s.GetLog(entry.Index, &got))
		if !sameEntry(&got, entry) {
			t.Fatalf("entry %d differs from what was stored", entry.Index)
		}
	}
	for _, index := range []uint64{0, first - 1, last + 1} {
		if err := s.GetLog(index, &got); err != raft.ErrLogNotFound { //nolint:errorlint // Raft compares with ==
			t.Fatalf("GetLog(%d) = %v, want a bare ErrLogNotFound", index, err)
		}
	}
}

func storedBytes(entries []*raft.Log) (total int64) {
	for _, entry := range entries {
		total += frameBytes(headerBytes + len(entry.Data) + len(entry.Extensions))
	}
	return total
}

func segmentPaths(t testing.TB, dir string) (paths []string) {
	t.Helper()
	files, err := listDir(dir)
	must(t, err)
	for _, position := range files.segments {
		paths = append(paths, segmentPath(dir, position))
	}
	return paths
}

func readFile(t testing.TB, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	must(t, err)
	return data
}

func writeFile(t testing.TB, path string, data []byte) {
	t.Helper()
	must(t, os.WriteFile(path, data, fileMode))
}

// copyDir returns the files as a process killed at this moment would leave them.
func copyDir(t testing.TB, dir string) string {
	t.Helper()
	copied := t.TempDir()
	must(t, os.CopyFS(copied, os.DirFS(dir)))
	return copied
}

// frameSize is the size on disk of each entry that span makes.
const frameSize = 1 + headerBytes + 9

// fourPerSegment fills a segment exactly with four entries from span.
var fourPerSegment = Options{SegmentBytes: 4 * frameSize}

// span makes the entries from first to last, in term 1.
func span(first, last uint64) (entries []*raft.Log) {
	for index := first; index <= last; index++ {
		entries = append(entries, &raft.Log{Index: index, Term: 1, Data: fmt.Appendf(nil, "entry%04d", index)})
	}
	return entries
}

// closedLog stores each batch in a new log and returns its directory.
func closedLog(t testing.TB, opts Options, batches ...[]*raft.Log) string {
	t.Helper()
	dir := t.TempDir()
	s := open(t, dir, opts)
	for _, batch := range batches {
		must(t, s.StoreLogs(batch))
	}
	must(t, s.Close())
	return dir
}

// wantRecovered checks that dir opens with these entries, and that an entry
// appended then survives another reopening.
func wantRecovered(t testing.TB, dir string, want []*raft.Log) {
	t.Helper()
	s := open(t, dir, Options{})
	wantEntries(t, s, want)
	_, last := bounds(want)
	next := span(last+1, last+1)
	must(t, s.StoreLogs(next))
	must(t, s.Close())
	s = open(t, dir, Options{})
	wantEntries(t, s, append(want[:len(want):len(want)], next...))
	must(t, s.Close())
}

func wantError(t testing.TB, err, kind error, mentions string) {
	t.Helper()
	if !errors.Is(err, kind) || !strings.Contains(err.Error(), mentions) {
		t.Fatalf("got error %v; want %q, mentioning %q", err, kind, mentions)
	}
}

func place(path string, offset int) string { return fmt.Sprintf("%s at offset %d:", path, offset) }
