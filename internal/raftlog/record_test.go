package raftlog

import (
	"bytes"
	"encoding/hex"
	"errors"
	"testing"
	"time"

	"github.com/hashicorp/raft"
)

// A segment in format 1, field by field. Logs like it must always stay readable.
const formatOneSegment = "37" + "0eebe63b" + "01" + "05" + "0900000000000000" + "0300000000000000" +
	"0100000000000000" + "e803000000000000" + "01000000" + "04000000" + "8e3d52cf" + "78" + "64617461"

func TestFormatOneIsStable(t *testing.T) {
	entries := []*raft.Log{{
		Index: 9, Term: 3, Type: raft.LogConfiguration, AppendedAt: time.Unix(0, 1000),
		Extensions: []byte("x"), Data: []byte("data"),
	}}
	dir := closedLog(t, Options{}, entries)
	if got := hex.EncodeToString(readFile(t, segmentPath(dir, 1))); got != formatOneSegment {
		t.Fatalf("segment is\n%s, want\n%s", got, formatOneSegment)
	}
	wantRecovered(t, dir, entries)
}

func FuzzRecord(f *testing.F) {
	f.Add(encodeRecord(nil, &raft.Log{Index: 1, Data: []byte("data"), Extensions: []byte("x")}, 1))
	f.Add(encodeRecord(nil, &raft.Log{}, 0))
	f.Add([]byte{})
	f.Fuzz(func(t *testing.T, input []byte) {
		// Mend the checksums, or hardly any input would get past them.
		record := bytes.Clone(input)
		if len(record) >= headerBytes {
			le.PutUint32(record[atHeaderCheck:], checksum(record[atVersion:atHeaderCheck]))
		}
		if len(record) >= atVersion {
			le.PutUint32(record, checksum(record[atVersion:]))
		}
		entry, err := decodeRecord(record)
		if err != nil {
			return
		}
		if again := encodeRecord(nil, &entry, le.Uint64(record[atBatchStart:])); !bytes.Equal(again, record) {
			t.Fatalf("%x was accepted but encodes back as %x", record, again)
		}
	})
}

func FuzzSegment(f *testing.F) {
	whole := readFile(f, segmentPath(closedLog(f, Options{}, span(1, 2), span(3, 4)), 1))
	f.Add(whole, false)
	f.Add(whole[:len(whole)-5], true)
	f.Add(whole[5:], true)
	f.Add(bytes.Repeat([]byte{0xff}, 70), true)
	f.Fuzz(func(t *testing.T, data []byte, last bool) {
		found := survey{held: extent{firstPosition: 1}}
		if err := found.addSegment("segment", data, last); err != nil {
			if !errors.Is(err, ErrCorrupt) && !errors.Is(err, ErrNewerFormat) {
				t.Fatalf("error of no known kind: %v", err)
			}
			return
		}
		if found.held.bytes() != int64(found.tailBytes) || found.tailBytes+len(found.leftover) != len(data) {
			t.Fatalf("%d bytes became %d of records and %d left over", len(data), found.held.bytes(), len(found.leftover))
		}
		// What a repair keeps must be sound even as a middle segment.
		repaired := survey{held: extent{firstPosition: 1}}
		must(t, repaired.addSegment("segment", data[:found.tailBytes], false))
		if !last && len(found.leftover) > 0 {
			t.Fatal("bytes were dropped from a middle segment")
		}
	})
}
