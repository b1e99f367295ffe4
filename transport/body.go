package transport

import (
	"io"
	"sync/atomic"

	"github.com/dibs/dibs"
)

// meteredBody counts a long body against the server's budget. It goes by the
// bytes that have arrived, so announcing a long body takes nothing from others.
type meteredBody struct {
	io.ReadCloser
	inFlight *atomic.Int64
	limit    int64
	charged  int64
}

func (b *meteredBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	b.charged += int64(n)
	if b.inFlight.Add(int64(n)) > b.limit {
		b.refund() // at once, so that the bodies still arriving can finish
		return 0, dibs.Errorf(dibs.ErrOverloaded, "this node is reading its limit of %d bytes of requests; try again shortly", b.limit)
	}
	return n, err
}

func (b *meteredBody) refund() {
	b.inFlight.Add(-b.charged)
	b.charged = 0
}
