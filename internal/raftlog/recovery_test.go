package raftlog

import (
	"bytes"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/hashicorp/raft"
)

func TestCutAtEveryByteOfTheLastWrite(t *testing.T) {
	dir := closedLog(t, Options{}, span(7, 8), span(9, 11))
	path := segmentPath(dir, 1)
	whole := readFile(t, path)
	for cut := 2 * frameSize; cut <= len(whole); cut++ {
		for _, zeroFill := range []int{0, 4096} {
			writeFile(t, path, append(whole[:cut:cut], make([]byte, zeroFill)...))
			wantRecovered(t, dir, span(7, 11)[:cut/frameSize])
		}
	}
}

func TestFlipAtEveryByte(t *testing.T) {
	dir := closedLog(t, fourPerSegment, span(1, 3), span(4, 5), span(6, 7))
	for segment, path := range segmentPaths(t, dir) {
		whole := readFile(t, path)
		for at := range whole {
			for _, mask := range []byte{0x02, 0x80} {
				damaged := slices.Clone(whole)
				damaged[at] ^= mask
				writeFile(t, path, damaged)
				if index := uint64(segment*4 + at/frameSize + 1); index >= 6 {
					wantRecovered(t, dir, span(1, index-1))
					continue
				}
				_, err := Open(dir, Options{})
				wantError(t, err, ErrCorrupt, place(path, at-at%frameSize))
				if !bytes.Equal(readFile(t, path), damaged) {
					t.Fatalf("refusing a flip at %d changed %s", at, path)
				}
			}
		}
		writeFile(t, path, whole)
	}
}

func TestZeroedRecords(t *testing.T) {
	// Each case zeroes one of five entries, written as 1-2 and 3-5.
	for index := uint64(1); index <= 5; index++ {
		dir := closedLog(t, Options{}, span(1, 2), span(3, 5))
		path := segmentPath(dir, 1)
		data := readFile(t, path)
		offset := int(index-1) * frameSize
		clear(data[offset : offset+frameSize])
		writeFile(t, path, data)
		if index >= 3 {
			wantRecovered(t, dir, span(1, index-1))
			continue
		}
		_, err := Open(dir, Options{})
		wantError(t, err, ErrCorrupt, place(path, offset))
	}
}

func TestRepairWarnsAndKeepsACopyUnlessItDropsOnlyZeros(t *testing.T) {
	for _, torn := range []string{"", "half a record"} {
		dir := closedLog(t, Options{})
		writeFile(t, segmentPath(dir, 1), append([]byte(torn), make([]byte, 4096)...))
		var logged strings.Builder
		wantEntries(t, open(t, dir, Options{Logger: slog.New(slog.NewTextHandler(&logged, nil))}), nil)
		kept, _ := os.ReadFile(filepath.Join(dir, tornTailName))
		if warned := strings.Contains(logged.String(), "WARN"); string(kept) != torn || warned != (torn != "") {
			t.Errorf("dropping %q kept %q and logged %q", torn, kept, logged.String())
		}
	}
}

func TestDataThatImitatesARecordDoesNotBlockRepair(t *testing.T) {
	imitation := encodeRecord(nil, span(99, 99)[0], 99)
	dir := closedLog(t, Options{}, span(1, 1), []*raft.Log{{Index: 2, Data: append(imitation, "end"...)}})
	path := segmentPath(dir, 1)
	data := readFile(t, path)
	writeFile(t, path, data[:len(data)-1])
	wantRecovered(t, dir, span(1, 1))
}

func TestBrokenRunOfSegmentsIsRefused(t *testing.T) {
	foreign := readFile(t, segmentPath(closedLog(t, Options{}, span(105, 108)), 1))
	for name, tc := range map[string]struct {
		change   func(middle string) error
		mentions string
	}{
		"missing":          {os.Remove, "05 should come next"},
		"emptied":          {func(p string) error { return os.Truncate(p, 0) }, "05 at offset 0"},
		"an entry short":   {func(p string) error { return os.Truncate(p, 3*frameSize) }, "08 should come next"},
		"zeros at its end": {func(p string) error { return os.Truncate(p, 5*frameSize) }, "05 at offset 240"},
		"of another log":   {func(p string) error { return os.WriteFile(p, foreign, fileMode) }, "entry 105 where entry 5"},
	} {
		t.Run(name, func(t *testing.T) {
			dir := closedLog(t, fourPerSegment, span(1, 10))
			must(t, tc.change(segmentPath(dir, 5)))
			_, err := Open(dir, Options{})
			wantError(t, err, ErrCorrupt, tc.mentions)
		})
	}
}

func TestNewerFormatIsRefusedNotRepaired(t *testing.T) {
	dir := closedLog(t, Options{}, span(1, 2))
	path := segmentPath(dir, 1)
	data := readFile(t, path)
	record := data[frameSize+1:]
	record[atVersion] = 2
	le.PutUint32(record, checksum(record[atVersion:]))
	writeFile(t, path, data)
	_, err := Open(dir, Options{})
	wantError(t, err, ErrNewerFormat, "format version 2")
	if !bytes.Equal(readFile(t, path), data) {
		t.Fatal("the segment was changed")
	}
}

func TestInterruptedTruncation(t *testing.T) {
	original := closedLog(t, fourPerSegment, span(1, 14))
	second := readFile(t, segmentPath(original, 5))
	for _, tc := range []struct {
		name     string
		position uint64
		suffix   string
		content  []byte
		removals []uint64 // the segments that the truncation goes on to remove, in order
		want     []*raft.Log
	}{
		{"front", 7, ".START", second[2*frameSize:], []uint64{1, 5}, span(7, 14)},
		{"front at a boundary", 5, ".START", second, []uint64{1, 5}, span(5, 14)},
		{"everything", 15, ".START", nil, []uint64{1, 5, 9, 13}, nil},
		{"back", 5, ".END", second[:2*frameSize], []uint64{5, 9, 13}, span(1, 6)},
		{"front not synced", 7, ".START.TEMP", second[:9], nil, span(1, 14)},
		{"back not synced", 5, ".END.TEMP", second[:9], nil, span(1, 14)},
	} {
		for done := range len(tc.removals) + 1 {
			t.Run(fmt.Sprintf("%s after %d removals", tc.name, done), func(t *testing.T) {
				dir := copyDir(t, original)
				must(t, os.Truncate(segmentPath(dir, 13), 4*frameSize)) // spare zeros
				replacement := segmentPath(dir, tc.position) + tc.suffix
				writeFile(t, replacement, tc.content)
				for _, position := range tc.removals[:done] {
					must(t, os.Remove(segmentPath(dir, position)))
				}
				wantRecovered(t, dir, tc.want)
				if _, err := os.Stat(replacement); err == nil {
					t.Errorf("%s was left behind", replacement)
				}
			})
		}
	}
}

func TestTwoUnfinishedTruncationsAreRefused(t *testing.T) {
	dir := closedLog(t, fourPerSegment, span(1, 10))
	writeFile(t, segmentPath(dir, 2)+".START", nil)
	writeFile(t, segmentPath(dir, 5)+".END", nil)
	_, err := Open(dir, Options{})
	wantError(t, err, ErrCorrupt, "second unfinished truncation")
}
