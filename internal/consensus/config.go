package consensus

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"regexp"
	"slices"
	"time"
)

// Defaults for the zero fields of a Config.
const (
	DefaultName            = "n1"
	DefaultElectionTimeout = 150 * time.Millisecond
	DefaultSnapshotBytes   = 32 << 20
	DefaultTrailingBytes   = 16 << 20
)

// Values of Config.FoundingDelay within which a running former peer calls.
const (
	// LocalFoundingDelay suits a node with no secret, whose peers share its host.
	LocalFoundingDelay = 3 * knockInterval
	// NetworkFoundingDelay allows for calls that got lost while the host was down.
	NetworkFoundingDelay = 2 * surveyInterval
)

const (
	minElectionTimeout = 10 * time.Millisecond
	maxMembers         = 32 // every member calls every other once a second

	// A larger state is snapshotted less often, but no less than this factor
	// allows, nor than entries that took longestReplay to apply.
	maxSnapshotScale = 3
	longestReplay    = 3 * time.Second
	// A follower that is catching up may hold this many times the usual log.
	maxTrailingScale = 16

	maxAppendEntries = 64
	maxAppendBytes   = 4 << 20 // of one AppendEntries, unless one entry is larger
	cachedEntries    = 256
	maxCachedBytes   = 128 << 10 // of one entry, so the cache holds at most 32 MiB
	entryOverhead    = 64        // bytes that an entry takes beside its data

	maxIdleConns     = 4 // per peer: entries, heartbeats, commit notices, votes
	maxCallBytes     = 64 << 10
	rpcTimeout       = 2 * time.Second
	operationTimeout = 10 * time.Second // of Remove and Transfer
	retryInterval    = 50 * time.Millisecond
	surveyInterval   = time.Second
	knockInterval    = 10 * time.Millisecond
)

var validName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]{0,62}$`)

// Peer is a node's name and the host:port at which the others reach it.
type Peer struct {
	Name    string
	Address string
}

// Config describes one node. Its zero value is a lone node in memory.
type Config struct {
	// Name is unique in the cluster. If empty, it is the name that Dir was
	// made with, or DefaultName.
	Name string
	// Dir is the data directory, made if missing. If empty, all is in memory.
	Dir string
	// Address is the host:port at which the others reach Handler. This node's
	// entry in Peers overrides it. An embedded node has none.
	Address string

	// Peers lists the founders of a cluster, this node included. Join lists
	// addresses in a running cluster. With neither, a new directory becomes a
	// cluster of one. A directory that is in a cluster stays in it.
	Peers []Peer
	Join  []string
	// FoundingDelay is how long a new directory waits before it becomes a
	// cluster of one. If a cluster calls for a member of its name meanwhile,
	// the node has lost its disk, and joins that cluster instead.
	FoundingDelay time.Duration

	// Secret is shared by the members. Without one, only loopback is served.
	Secret string
	// TLS, if set, is used to dial the other members.
	TLS *tls.Config

	// ElectionTimeout is how long a silent leader is tolerated.
	ElectionTimeout time.Duration
	// SnapshotBytes of log bring on a snapshot; up to three times as many when
	// the last snapshot was larger than that.
	SnapshotBytes int64
	// TrailingBytes of log outlive compaction, for followers that lag.
	TrailingBytes int64

	// Version is the software's version, which members tell each other.
	Version string
	// WallClock defaults to time.Now. Only QuorumTime depends on it.
	WallClock func() time.Time
	// Logger defaults to one that discards.
	Logger *slog.Logger
}

// complete fills in the defaults and checks the result.
func (c Config) complete() (Config, error) {
	c.ElectionTimeout = cmp.Or(c.ElectionTimeout, DefaultElectionTimeout)
	c.SnapshotBytes = cmp.Or(c.SnapshotBytes, DefaultSnapshotBytes)
	c.TrailingBytes = cmp.Or(c.TrailingBytes, DefaultTrailingBytes)
	c.Logger = cmp.Or(c.Logger, slog.New(slog.DiscardHandler))
	if c.WallClock == nil {
		c.WallClock = time.Now
	}
	c.Peers = slices.SortedFunc(slices.Values(c.Peers), func(a, b Peer) int { return cmp.Compare(a.Name, b.Name) })
	self := slices.IndexFunc(c.Peers, func(p Peer) bool { return p.Name == c.Name })
	if self >= 0 {
		c.Address = c.Peers[self].Address
	}
	switch {
	case c.ElectionTimeout < minElectionTimeout:
		return c, fmt.Errorf("election timeout %v: use %v or more", c.ElectionTimeout, minElectionTimeout)
	case c.SnapshotBytes < 0 || c.TrailingBytes < 0:
		return c, errors.New("the snapshot threshold and the trailing log cannot be negative")
	case len(c.Peers) > 0 && len(c.Join) > 0:
		return c, errors.New("give peers to form a cluster or an address to join one, not both")
	case len(c.Peers) > 0 && self < 0:
		return c, fmt.Errorf("this node's name %q is not among its peers %v", c.Name, c.peerNames())
	case len(c.Join) > 0 && (c.Name == "" || c.Address == ""):
		return c, errors.New("a node needs a name and an address of its own to join a cluster")
	case len(c.Peers) > maxMembers:
		return c, fmt.Errorf("%d peers: a cluster has at most %d members", len(c.Peers), maxMembers)
	}
	problems := []error{checkName(cmp.Or(c.Name, DefaultName)), checkPeers(c.Peers)}
	if c.Address != "" && self < 0 {
		problems = append(problems, checkAddress(c.Address))
	}
	for _, address := range c.Join {
		problems = append(problems, checkAddress(address))
	}
	return c, cmp.Or(problems...)
}

func (c Config) peerNames() []string {
	var names []string
	for _, p := range c.Peers {
		names = append(names, p.Name)
	}
	return names
}

// alone reports whether the configuration names no other node.
func (c Config) alone() bool { return len(c.Peers) <= 1 && len(c.Join) == 0 }

// contacts lists the other nodes that the configuration names. Those to join
// have no name.
func (c Config) contacts() []Peer {
	others := slices.Clone(c.Peers)
	for _, address := range c.Join {
		others = append(others, Peer{Address: address})
	}
	return slices.DeleteFunc(others, func(p Peer) bool { return p.Address == c.Address })
}

func checkPeers(peers []Peer) error {
	for i, p := range peers {
		if err := cmp.Or(checkName(p.Name), checkAddress(p.Address)); err != nil {
			return err
		}
		for _, q := range peers[:i] {
			if p.Name == q.Name || p.Address == q.Address {
				return fmt.Errorf("peers %s=%s and %s=%s: each needs its own name and address", q.Name, q.Address, p.Name, p.Address)
			}
		}
	}
	return nil
}

func checkName(name string) error {
	if !validName.MatchString(name) {
		return fmt.Errorf("node name %.80q: use up to 63 letters, digits, dots, dashes and underscores, starting with a letter or digit", name)
	}
	return nil
}

func checkAddress(address string) error {
	if _, port, err := net.SplitHostPort(address); err != nil || port == "" {
		return fmt.Errorf("address %.80q: write it as host:port", address)
	}
	return nil
}
