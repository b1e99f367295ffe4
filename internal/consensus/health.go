package consensus

import "sync"

// health records the first error after which a node must not go on.
type health struct {
	once    sync.Once
	isolate func(error) // has returned by the time fail does, or err gives the cause
	cause   error       // written before failed is closed
	failed  chan struct{}
}

func (h *health) fail(cause error) {
	h.once.Do(func() {
		h.cause = cause
		h.isolate(cause)
		close(h.failed)
	})
}

func (h *health) err() error {
	select {
	case <-h.failed:
		return h.cause
	default:
		return nil
	}
}

// Failed is closed when the node has stopped for good: its disk gave an
// error, or its peers turn out to be another cluster. It then acknowledges
// nothing, and should be closed. Err gives the cause.
func (n *Node) Failed() <-chan struct{} { return n.health.failed }

// Err returns why the node failed, or nil.
func (n *Node) Err() error { return n.health.err() }

func (n *Node) isolate(cause error) {
	n.disconnect()
	n.publishLeadership()
	n.cfg.Logger.Error("this node has failed and acknowledges nothing more", "error", cause)
}
