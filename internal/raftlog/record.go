package raftlog

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"math/bits"
	"time"

	"github.com/hashicorp/raft"
)

const formatVersion = 1

// MaxEntryBytes bounds an entry's data plus extensions, and with it the size
// of a segment, which is read into memory whole.
const MaxEntryBytes = 64 << 20

// Offsets within a record, as laid out in the package doc.
const (
	atVersion     = 4
	atType        = 5
	atIndex       = 6
	atTerm        = 14
	atBatchStart  = 22
	atAppendedAt  = 30
	atExtensions  = 38
	atDataLength  = 42
	atHeaderCheck = 46
	headerBytes   = 50
)

var (
	le         = binary.LittleEndian
	castagnoli = crc32.MakeTable(crc32.Castagnoli)

	// errUnreadable marks bytes that an interrupted write could have left.
	errUnreadable = errors.New("record is incomplete or fails its checksum")
)

func checksum(b []byte) uint32 { return crc32.Checksum(b, castagnoli) }

// encodeRecord overwrites buf with the entry's record, growing it if need be.
func encodeRecord(buf []byte, entry *raft.Log, batchStart uint64) []byte {
	var appendedAt int64
	if !entry.AppendedAt.IsZero() {
		appendedAt = entry.AppendedAt.UnixNano()
	}
	buf = append(buf[:0], 0, 0, 0, 0, formatVersion, byte(entry.Type))
	buf = le.AppendUint64(buf, entry.Index)
	buf = le.AppendUint64(buf, entry.Term)
	buf = le.AppendUint64(buf, batchStart)
	buf = le.AppendUint64(buf, uint64(appendedAt))
	buf = le.AppendUint32(buf, uint32(len(entry.Extensions)))
	buf = le.AppendUint32(buf, uint32(len(entry.Data)))
	buf = le.AppendUint32(buf, checksum(buf[atVersion:]))
	buf = append(buf, entry.Extensions...)
	buf = append(buf, entry.Data...)
	le.PutUint32(buf, checksum(buf[atVersion:]))
	return buf
}

// header is what can be learnt of a record without trusting its body.
type header struct {
	batchStart  uint64
	recordBytes uint64
}

// decodeHeader reports whether b starts with an intact header.
func decodeHeader(b []byte) (header, bool) {
	if len(b) < headerBytes || b[atVersion] != formatVersion ||
		le.Uint32(b[atHeaderCheck:]) != checksum(b[atVersion:atHeaderCheck]) {
		return header{}, false
	}
	return header{
		batchStart:  le.Uint64(b[atBatchStart:]),
		recordBytes: headerBytes + uint64(le.Uint32(b[atExtensions:])) + uint64(le.Uint32(b[atDataLength:])),
	}, true
}

// decodeRecord checks a record and returns its entry, which shares its memory.
func decodeRecord(record []byte) (raft.Log, error) {
	if len(record) <= atType || le.Uint32(record) != checksum(record[atVersion:]) {
		return raft.Log{}, errUnreadable
	}
	if version := record[atVersion]; version > formatVersion {
		return raft.Log{}, fmt.Errorf("%w: it has format version %d and this release reads up to %d; upgrade dibs",
			ErrNewerFormat, version, formatVersion)
	}
	if h, ok := decodeHeader(record); !ok || h.recordBytes != uint64(len(record)) {
		return raft.Log{}, errUnreadable
	}
	entry := raft.Log{
		Type:  raft.LogType(record[atType]),
		Index: le.Uint64(record[atIndex:]),
		Term:  le.Uint64(record[atTerm:]),
	}
	if nanos := int64(le.Uint64(record[atAppendedAt:])); nanos != 0 {
		entry.AppendedAt = time.Unix(0, nanos)
	}
	atData := headerBytes + int(le.Uint32(record[atExtensions:]))
	if atData > headerBytes {
		entry.Extensions = record[headerBytes:atData:atData]
	}
	if atData < len(record) {
		entry.Data = record[atData:]
	}
	return entry, nil
}

// decodeFrame reads the frame at the start of b and returns its size as well.
func decodeFrame(b []byte) (raft.Log, int, error) {
	length, prefix := binary.Uvarint(b)
	if prefix <= 0 || length > uint64(len(b)-prefix) {
		return raft.Log{}, 0, errUnreadable
	}
	size := prefix + int(length)
	entry, err := decodeRecord(b[prefix:size])
	return entry, size, err
}

// frameBytes is the room that a record takes in a segment.
func frameBytes(recordBytes int) int64 {
	return int64(recordBytes + (bits.Len(uint(recordBytes))+6)/7)
}

func wrongIndex(got, want uint64) error {
	return fmt.Errorf("found entry %d where entry %d belongs", got, want)
}
