package raftlog

import (
	"errors"
	"fmt"
	"os"
)

// survey is what reading every segment found.
type survey struct {
	held      extent
	tailPath  string // the last segment
	tailBytes int    // how much of it is whole records
	leftover  []byte // the rest of it: spare zeros, or a write that never finished
}

// scanSegments checks every record and changes nothing.
func scanSegments(dir string, segments []uint64) (survey, error) {
	found := survey{held: extent{firstPosition: 1}}
	for i, position := range segments {
		path := segmentPath(dir, position)
		if i == 0 {
			found.held.firstPosition = position
		}
		if want := found.held.nextPosition(); position != want {
			return survey{}, corruptAt(found.tailPath, found.tailBytes,
				fmt.Errorf("segment %s should come next, but %s does", segmentPath(dir, want), path))
		}
		data, err := os.ReadFile(path)
		if err != nil {
			return survey{}, err
		}
		if err := found.addSegment(path, data, i == len(segments)-1); err != nil {
			return survey{}, err
		}
	}
	return found, nil
}

func (s *survey) addSegment(path string, data []byte, last bool) error {
	offset := 0
	for offset < len(data) {
		entry, size, err := decodeFrame(data[offset:])
		if errors.Is(err, ErrNewerFormat) {
			return fmt.Errorf("%s at offset %d: %w", path, offset, err)
		}
		if err != nil {
			if !last || hasLaterWrite(data[offset:], s.held.nextPosition()) {
				return corruptAt(path, offset, err)
			}
			s.leftover = data[offset:]
			break
		}
		if want := s.held.lastIndex() + 1; entry.Index == 0 || !s.held.empty() && entry.Index != want {
			return corruptAt(path, offset, wrongIndex(entry.Index, want))
		}
		s.held.add(entry.Index, int64(size))
		offset += size
	}
	s.tailPath, s.tailBytes = path, offset
	return nil
}

// hasLaterWrite reports whether b holds a header from a write that began after
// the given position. Such a write proves that the position had been synced.
// Records of the same write prove nothing: its pages land in any order.
func hasLaterWrite(b []byte, position uint64) bool {
	for len(b) >= headerBytes {
		h, ok := decodeHeader(b)
		switch {
		case !ok:
			b = b[1:]
		case h.batchStart > position:
			return true
		default:
			// Skip the body, where a user's data might imitate a header.
			b = b[min(h.recordBytes, uint64(len(b))):]
		}
	}
	return false
}
