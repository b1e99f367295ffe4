package raftlog

import (
	"bytes"
	"errors"
	"os"
	"os/exec"
	"sync"
	"testing"

	"github.com/hashicorp/raft"
)

func TestLockKeepsOutOtherStoresAndProcesses(t *testing.T) {
	const lockedDir = "RAFTLOG_TEST_LOCKED_DIR"
	if dir := os.Getenv(lockedDir); dir != "" {
		_, err := Open(dir, Options{})
		wantError(t, err, ErrLocked, dir)
		return
	}
	dir := t.TempDir()
	s := open(t, dir, Options{})
	_, err := Open(dir, Options{})
	wantError(t, err, ErrLocked, dir)

	child := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	child.Env = append(os.Environ(), lockedDir+"="+dir)
	if output, err := child.CombinedOutput(); err != nil {
		t.Fatalf("second process: %v\n%s", err, output)
	}

	must(t, s.Close())
	wantEveryCallFails(t, s, ErrClosed)
	open(t, dir, Options{})
}

func wantEveryCallFails(t *testing.T, s *Store, want error) {
	t.Helper()
	_, firstErr := s.FirstIndex()
	_, lastErr := s.LastIndex()
	for i, err := range []error{
		firstErr, lastErr, s.GetLog(10, new(raft.Log)), s.StoreLog(span(11, 11)[0]),
		s.DeleteRange(1, 1), s.AlignWithSnapshot(0, 0),
	} {
		if !errors.Is(err, want) {
			t.Errorf("call %d returned %v, want %v", i, err, want)
		}
	}
}

func TestFailureIsReportedOnceAndSticks(t *testing.T) {
	for name, provoke := range map[string]func(t *testing.T, s *Store) error{
		"write": func(t *testing.T, s *Store) error {
			must(t, s.wal.Close())
			return s.StoreLogs(span(11, 11))
		},
		"sync": func(t *testing.T, s *Store) error {
			must(t, s.StoreLogs(span(11, 13)))
			must(t, s.StoreLogs(span(14, 14))) // lays down the zeros, so only the sync is left to fail
			must(t, s.tail.file.Close())
			return s.StoreLogs(span(15, 15))
		},
		"new segment": func(t *testing.T, s *Store) error {
			must(t, os.Mkdir(segmentPath(s.dir, 13), dirMode))
			return s.StoreLogs(span(11, 14))
		},
		"truncation": func(t *testing.T, s *Store) error {
			must(t, os.Mkdir(segmentPath(s.dir, 3)+".START.TEMP", dirMode))
			return s.DeleteRange(1, 2)
		},
		"read of a changed byte": func(t *testing.T, s *Store) error {
			path := segmentPath(s.dir, 5)
			writeFile(t, path, bytes.Replace(readFile(t, path), []byte("entry0006"), []byte("entry0060"), 1))
			err := s.GetLog(6, new(raft.Log))
			wantError(t, err, ErrCorrupt, place(path, frameSize))
			return err
		},
		"read of the wrong entry": func(t *testing.T, s *Store) error {
			writeFile(t, segmentPath(s.dir, 5), readFile(t, segmentPath(s.dir, 1)))
			return s.GetLog(6, new(raft.Log))
		},
		"read of a missing segment": func(t *testing.T, s *Store) error {
			must(t, os.Remove(segmentPath(s.dir, 1)))
			return s.GetLog(2, new(raft.Log))
		},
		"truncation in a shortened segment": func(t *testing.T, s *Store) error {
			must(t, os.Truncate(segmentPath(s.dir, 5), frameSize))
			return s.DeleteRange(1, 7)
		},
	} {
		t.Run(name, func(t *testing.T) {
			var s *Store
			var reported []error
			opts := fourPerSegment
			opts.OnFailure = func(err error) {
				reported = append(reported, err)
				s.Bytes() // would deadlock if the lock were still held
			}
			s = open(t, closedLog(t, opts, span(1, 10)), opts)
			failure := provoke(t, s)
			if failure == nil {
				t.Fatal("the call succeeded")
			}
			wantEveryCallFails(t, s, failure)
			if len(reported) != 1 || !errors.Is(reported[0], failure) {
				t.Fatalf("OnFailure got %v, want only %v", reported, failure)
			}
		})
	}
}

func TestBadAppendChangesNothing(t *testing.T) {
	s := open(t, closedLog(t, Options{}, span(5, 6)), Options{OnFailure: func(err error) { t.Error(err) }})
	for name, batch := range map[string][]*raft.Log{
		"gap":        span(8, 9),
		"overlap":    span(6, 7),
		"inner gap":  append(span(7, 7), span(9, 9)...),
		"index zero": span(0, 1),
		"too large":  {{Index: 7, Data: make([]byte, MaxEntryBytes), Extensions: []byte{1}}},
	} {
		if s.StoreLogs(batch) == nil {
			t.Errorf("%s was accepted", name)
		}
		wantEntries(t, s, span(5, 6))
	}
	must(t, s.StoreLogs(span(7, 7)))
	wantEntries(t, s, span(5, 7))
}

func TestAlignWithSnapshot(t *testing.T) {
	for name, tc := range map[string]struct {
		log              []*raft.Log
		index, term      uint64
		emptied, refused bool
	}{
		"new node":                 {},
		"empty log":                {index: 9, term: 1},
		"no snapshot":              {log: span(1, 3)},
		"log follows snapshot":     {log: span(5, 8), index: 4, term: 7},
		"snapshot at first":        {log: span(5, 8), index: 5, term: 1},
		"snapshot at last":         {log: span(5, 8), index: 8, term: 1},
		"log ends below":           {log: span(5, 8), index: 9, term: 1, emptied: true},
		"other term":               {log: span(5, 8), index: 6, term: 2, emptied: true},
		"gap after snapshot":       {log: span(5, 8), index: 3, term: 1, refused: true},
		"gap and snapshot is lost": {log: span(2, 3), refused: true},
	} {
		t.Run(name, func(t *testing.T) {
			dir := closedLog(t, Options{}, tc.log)
			s := open(t, dir, Options{})
			if err := s.AlignWithSnapshot(tc.index, tc.term); tc.refused {
				wantError(t, err, ErrCorrupt, dir)
			} else {
				must(t, err)
			}
			must(t, s.Close())
			if tc.emptied {
				tc.log = nil
			}
			wantRecovered(t, dir, tc.log)
		})
	}
}

func TestMixedSizesSurviveAKill(t *testing.T) {
	s := open(t, t.TempDir(), Options{})
	var want []*raft.Log
	for i, size := range []int{100, 100 << 10, 100 << 10, 100 << 10, 600 << 10, 100, 17 << 20, 100} {
		entry := &raft.Log{Index: uint64(i + 1), Data: bytes.Repeat([]byte{byte(i + 1)}, size)}
		must(t, s.StoreLog(entry))
		want = append(want, entry)
		if cap(s.record) > 2*maxReusedBytes {
			t.Fatalf("a buffer of %d bytes was kept", cap(s.record))
		}
	}
	wantRecovered(t, copyDir(t, s.dir), want)
}

func TestSmallAppendsLeaveTheFileSizeAlone(t *testing.T) {
	s := open(t, t.TempDir(), Options{})
	for _, entry := range span(1, 20) {
		must(t, s.StoreLog(entry))
		if size := len(readFile(t, segmentPath(s.dir, 1))); size != frameSize+spareBytes {
			t.Fatalf("after entry %d the segment has %d bytes, want %d", entry.Index, size, frameSize+spareBytes)
		}
	}
}

func TestReadersRunBesideAppendsAndTruncations(t *testing.T) {
	want := span(1, 200)
	s := open(t, closedLog(t, fourPerSegment, want[:100]), fourPerSegment)
	var readers sync.WaitGroup
	defer readers.Wait()
	for reader := range 4 {
		readers.Go(func() {
			for i := range 1000 {
				entry := want[50+(i*7+reader*13)%50]
				var got raft.Log
				if err := s.GetLog(entry.Index, &got); err != nil || !sameEntry(&got, entry) {
					t.Errorf("entry %d: got %+v, %v", entry.Index, got, err)
					return
				}
			}
		})
	}
	for i, entry := range want[100:] {
		must(t, s.StoreLog(entry))
		must(t, s.DeleteRange(0, uint64(i/2)))
	}
	wantEntries(t, s, want[49:])
}
