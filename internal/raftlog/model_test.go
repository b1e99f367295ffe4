package raftlog

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"testing"
	"time"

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

func randomEntry(r *rand.Rand, index uint64) *raft.Log {
	fill := func(limit int) []byte { return bytes.Repeat([]byte{byte(r.Uint32())}, r.IntN(limit)) }
	entry := &raft.Log{Index: index, Term: r.Uint64(), Type: raft.LogType(r.IntN(6)), Data: fill(1 << r.IntN(11)), Extensions: fill(3)}
	if r.IntN(2) == 0 {
		entry.AppendedAt = time.Unix(0, r.Int64())
	}
	return entry
}

func TestRandomOperationsMatchAModel(t *testing.T) {
	for seed := range uint64(4) {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			r := rand.New(rand.NewPCG(seed, 0))
			dir := t.TempDir()
			s := open(t, dir, Options{SegmentBytes: 1000})
			var model []*raft.Log
			for range 250 {
				switch roll := r.IntN(10); {
				case roll < 6:
					model = appendRandomly(t, r, s, model)
				case roll < 9:
					model = deleteRandomly(t, r, s, model)
				default:
					must(t, s.Close())
					var onDisk int64
					for _, path := range segmentPaths(t, dir) {
						onDisk += int64(len(readFile(t, path)))
					}
					if onDisk != storedBytes(model) {
						t.Fatalf("segments take %d bytes, want %d", onDisk, storedBytes(model))
					}
					s = open(t, dir, Options{SegmentBytes: 200 + r.IntN(3000)})
				}
				wantEntries(t, s, model)
				wantSizes(t, s, model, r.Int64N(3000))
			}
		})
	}
}

func appendRandomly(t *testing.T, r *rand.Rand, s *Store, model []*raft.Log) []*raft.Log {
	_, last := bounds(model)
	if last == 0 {
		last = r.Uint64N(1 << r.IntN(63)) // an empty log may jump either way
	}
	var batch []*raft.Log
	for i := range r.Uint64N(7) {
		batch = append(batch, randomEntry(r, last+1+i))
	}
	must(t, s.StoreLogs(batch))
	return append(model, batch...)
}

func deleteRandomly(t *testing.T, r *rand.Rand, s *Store, model []*raft.Log) []*raft.Log {
	first, last := bounds(model)
	pick := func() uint64 { return max(first, 2) - 2 + r.Uint64N(last-first+5) }
	low, high := pick(), pick()
	switch r.IntN(3) {
	case 0:
		low = 0
	case 1:
		high = last
	}
	err := s.DeleteRange(low, high)
	if leavesGap := first < low && low <= high && high < last; leavesGap != (err != nil) {
		t.Fatalf("DeleteRange(%d, %d) on %d to %d: %v", low, high, first, last, err)
	}
	if err != nil {
		return model
	}
	return slices.DeleteFunc(model, func(e *raft.Log) bool { return low <= e.Index && e.Index <= high })
}

func wantSizes(t *testing.T, s *Store, model []*raft.Log, budget int64) {
	t.Helper()
	if got, want := s.Bytes(), storedBytes(model); got != want {
		t.Fatalf("Bytes() = %d, want %d", got, want)
	}
	for len(model) > 1 && storedBytes(model) > budget {
		model = model[1:]
	}
	if want, _ := bounds(model); s.IndexKeeping(budget) != want {
		t.Fatalf("IndexKeeping(%d) = %d, want %d", budget, s.IndexKeeping(budget), want)
	}
}
