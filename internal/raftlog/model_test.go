package raftlog

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/hashicorp/raft"
)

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
				case r.IntN(2) == 0:
					killed := copyDir(t, dir)
					must(t, s.Close())
					dir = killed
					s = open(t, dir, Options{SegmentBytes: 200 + r.IntN(3000)})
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
