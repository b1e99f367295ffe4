package remote

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"slices"
	"time"
)

const (
	readBufferBytes = 32 << 10
	writeChunkBytes = 256 << 10

	// stallLimit ends a stream whose other end sends nothing, or reads nothing.
	stallLimit = 20 * time.Second
)

// frameReader cuts a stream into frames.
type frameReader struct {
	in    *bufio.Reader
	limit uint32
}

func newFrameReader(r io.Reader, limit uint32) *frameReader {
	return &frameReader{in: bufio.NewReaderSize(r, readBufferBytes), limit: limit}
}

// next returns a frame that is valid until the following call.
func (r *frameReader) next() ([]byte, error) {
	head, err := r.in.Peek(lengthBytes)
	if err != nil {
		return nil, err
	}
	size := binary.BigEndian.Uint32(head)
	if size > r.limit {
		return nil, fmt.Errorf("a frame of %d bytes is over the limit of %d", size, r.limit)
	}
	_, _ = r.in.Discard(lengthBytes) // they were peeked at
	if size > readBufferBytes {
		// Memory follows the bytes that arrive, not the length that was declared.
		var large bytes.Buffer
		_, err = io.CopyN(&large, r.in, int64(size))
		return large.Bytes(), err
	}
	frame, err := r.in.Peek(int(size))
	_, _ = r.in.Discard(len(frame))
	return frame, err
}

// readerFunc lets a stream's owner act around each read from the connection.
type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }

// writeAll fails if the other end stops reading. It calls progress, if that is
// not nil, whenever a whole chunk has gone out.
func writeAll(conn net.Conn, data []byte, limit time.Duration, progress func()) error {
	for chunk := range slices.Chunk(data, writeChunkBytes) {
		if err := conn.SetWriteDeadline(time.Now().Add(limit)); err != nil {
			return err
		}
		if _, err := conn.Write(chunk); err != nil {
			return err
		}
		if progress != nil && len(chunk) == writeChunkBytes {
			progress()
		}
	}
	return nil
}

// emptied readies a buffer for reuse, unless one large frame has swollen it.
func emptied(buffer []byte) []byte {
	if cap(buffer) > 2*writeChunkBytes {
		return nil
	}
	return buffer[:0]
}
