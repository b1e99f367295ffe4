package node

import (
	"io"
	"time"
)

const (
	// A snapshot that is written while entries are applied works in slices
	// shorter than a commit, and takes a small share of one core.
	snapshotSlice = 300 * time.Microsecond
	snapshotRest  = 5 // times the slice
	longestRest   = 20 * time.Millisecond
)

// pacedWriter makes the goroutine that encodes a snapshot give way to calls.
// On an idle node it goes at full speed.
type pacedWriter struct {
	out          io.Writer
	appliedIndex func() uint64

	seen    uint64
	resumed time.Time
}

func newPacedWriter(out io.Writer, appliedIndex func() uint64) *pacedWriter {
	return &pacedWriter{out: out, appliedIndex: appliedIndex, seen: appliedIndex(), resumed: time.Now()}
}

func (w *pacedWriter) Write(p []byte) (int, error) {
	n, err := w.out.Write(p)
	if worked := time.Since(w.resumed); worked >= snapshotSlice {
		if index := w.appliedIndex(); index != w.seen {
			w.seen = index
			time.Sleep(min(snapshotRest*worked, longestRest))
		}
		w.resumed = time.Now()
	}
	return n, err
}
