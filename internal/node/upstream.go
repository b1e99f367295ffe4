package node

import (
	"context"
	"time"

	"github.com/dibs/dibs/internal/relay"
	"github.com/dibs/dibs/transport/remote"
)

const (
	forwardPath = "/peer/forward"

	peerDialTimeout = 2 * time.Second
	firstRedial     = 10 * time.Millisecond
	lastRedial      = 500 * time.Millisecond

	// peerSilence is generous, because an election ends the stream to a frozen leader sooner.
	peerSilence = 5 * time.Second
)

// follow keeps a stream to the leader at address, until term ends.
func (n *Node) follow(term context.Context, address string) {
	for pause := firstRedial; term.Err() == nil; pause = min(2*pause, lastRedial) {
		link, err := n.dialLeader(term, address)
		if err == nil {
			n.forwardOver(term, link)
			pause = firstRedial
		} else if term.Err() == nil {
			n.log.Debug("cannot forward to the leader", "address", address, "error", err)
		}
		select {
		case <-time.After(pause):
		case <-term.Done():
		}
	}
}

func (n *Node) dialLeader(ctx context.Context, address string) (*remote.Link, error) {
	ctx, cancel := context.WithTimeout(ctx, peerDialTimeout)
	defer cancel()
	conn, err := n.raft.DialPeer(ctx, address, forwardPath, remote.Protocol)
	if err != nil {
		return nil, err
	}
	return remote.OpenLink(ctx, conn, peerSilence, func() {})
}

func (n *Node) forwardOver(term context.Context, link *remote.Link) {
	n.upstream.Store(link)
	relay.Signal(n.review)
	select {
	case <-link.Done():
	case <-term.Done():
	}
	n.upstream.Store(nil)
	relay.Signal(n.review)
	link.Close()
}
