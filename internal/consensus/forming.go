package consensus

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"
)

// answer is the result of greeting a node.
type answer struct {
	greeting
	from Peer
	err  error
}

// greetAll asks the nodes at once, so that a dead one delays nobody else's answer.
func (n *Node) greetAll(peers []Peer) []answer {
	answers := make([]answer, len(peers))
	var asking sync.WaitGroup
	for i, peer := range peers {
		asking.Go(func() {
			g, err := n.greet(n.ctx, peer.Address, "")
			if err == nil && peer.Name != "" && peer.Name != nameOf(g.ID) {
				g, err = greeting{}, fmt.Errorf("%s is listed as %s, but node %q answers there", peer.Address, peer.Name, nameOf(g.ID))
			}
			answers[i] = answer{greeting: g, from: peer, err: err}
		})
	}
	asking.Wait()
	return answers
}

// findCluster takes up the cluster that a contact is in, or else forms one
// if all the peers are new. Only the peer with the first name forms, so there
// is one cluster id and one first configuration; the others learn both here.
func (n *Node) findCluster() error {
	contacts := n.cfg.contacts()
	if n.cfg.alone() {
		for began := time.Now(); n.formerPeer.Load() == nil && time.Since(began) < n.cfg.FoundingDelay; {
			if !n.pause(n.ctx, knockInterval) {
				return ErrClosed
			}
		}
		caller := n.formerPeer.Load()
		if caller == nil {
			return n.foundAlone()
		}
		contacts = []Peer{*caller}
	}
	answers := n.greetAll(contacts)
	var found answer
	for _, a := range answers {
		if a.Cluster == "" {
			continue
		}
		if found.Cluster != "" && found.Cluster != a.Cluster {
			return fmt.Errorf("%s is in %w than %s; list the nodes of one", a.from.Address, errOtherCluster, found.from.Address)
		}
		if len(found.Founders) == 0 {
			found = a
		}
	}
	if found.Cluster != "" {
		return n.enroll(found.Cluster, found.Founders)
	}

	founders := []founder{{ID: n.id(), Address: n.cfg.Address}}
	var problems []error
	for _, a := range answers {
		if a.err == nil && len(n.cfg.Peers) > 0 && !slices.Equal(a.Peers, n.cfg.peerNames()) {
			a.err = fmt.Errorf("%s lists the peers %q and this node %q; give all the same list", a.from.Name, a.Peers, n.cfg.peerNames())
		}
		problems = append(problems, a.err)
		founders = append(founders, founder{ID: a.ID, Address: a.from.Address})
	}
	switch problem := errors.Join(problems...); {
	case len(n.cfg.Peers) <= 1:
		return fmt.Errorf("waiting for a cluster to join: %w", cmp.Or(problem, errors.New("no other node at the addresses given is in one")))
	case problem != nil:
		return fmt.Errorf("waiting for every peer before forming a cluster: %w", problem)
	case n.cfg.Peers[0].Name != n.Name():
		return fmt.Errorf("waiting for %s to form the cluster", n.cfg.Peers[0].Name)
	}
	return n.enroll(randomID(), founders)
}

func (n *Node) foundAlone() error {
	return n.enroll(randomID(), []founder{{ID: n.id(), Address: n.cfg.Address}})
}

// missedBy is told of a caller that looks here for another member of this
// node's name. A node that began alone, let others join and lost its disk has
// no peers to ask: only their calls tell it, in time to rejoin or too late.
func (n *Node) missedBy(caller Peer, cluster string) {
	switch id := n.identity.Load(); {
	case id.Cluster == "" || id.Cluster == cluster:
		n.formerPeer.Store(&caller)
	case len(id.Founders) == 1 && n.soleVoter():
		n.health.fail(fmt.Errorf("this node began a cluster of its own, but %w has a member %s at its address; "+
			"to take that place, empty the data directory and join that cluster", errOtherCluster, id.Name))
	}
}

// enroll binds the node to a cluster and starts Raft. A node whose id is not
// among the founders starts with no log and has yet to be admitted.
func (n *Node) enroll(cluster string, founders []founder) error {
	id := *n.identity.Load()
	id.Cluster, id.Founders = cluster, founders
	id.Admitted = id.isFounder()
	err := n.store.enroll(id)
	if err == nil {
		n.identity.Store(&id)
		err = n.run()
	}
	if err != nil {
		n.health.fail(fmt.Errorf("enter cluster %s: %w", cluster, err))
		return err
	}
	n.cfg.Logger.Info("entered a cluster", "cluster", cluster, "founder", id.Admitted)
	signal(n.survey.due)
	return nil
}
