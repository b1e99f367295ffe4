package server

import (
	"cmp"
	"crypto/rand"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/netip"
	"os"
	"time"

	"github.com/dibs/dibs/internal/auth"
	"github.com/dibs/dibs/internal/consensus"
	"github.com/dibs/dibs/transport"
)

// Config describes one server. Errors name its fields by the flags of dibs serve.
type Config struct {
	ID        string
	Dir       string // empty for all in memory
	Listen    string
	Advertise string // where others reach it; default its entry in Peers, or else Listen
	Peers     []consensus.Peer
	Join      []string

	Tokens         *auth.Tokens
	ClusterSecret  string
	TLS            *tls.Config // has the certificate, and the roots by which other nodes are checked
	TrustedNetwork bool        // allows plain HTTP off loopback
	AllowHosts     []string

	DefaultLease, MaxLease       time.Duration
	TirithOwnerTimeout           *time.Duration // nil for the default, and zero for none
	ElectionTimeout              time.Duration
	SnapshotBytes, TrailingBytes int64
	MaxConns                     int
	Pprof                        bool
	Logger                       *slog.Logger
}

// ErrConfig marks a refusal to start that a change of settings will mend.
var ErrConfig = errors.New("cannot start")

func (c *Config) listensOnLoopback() bool { return transport.IsLoopback(transport.HostOf(c.Listen)) }

func (c *Config) others() []string {
	addresses := append([]string(nil), c.Join...)
	for _, peer := range c.Peers {
		addresses = append(addresses, peer.Address)
	}
	return addresses
}

// outside returns an address of the cluster that is not on loopback, or "".
func (c *Config) outside() string {
	for _, address := range append([]string{c.Listen, c.Advertise}, c.others()...) {
		if address != "" && !transport.IsLoopback(transport.HostOf(address)) {
			return address
		}
	}
	return ""
}

// check reports all that is missing at once, so that one more try is enough.
func (c *Config) check() error {
	for _, address := range append([]string{c.Listen, cmp.Or(c.Advertise, c.Listen)}, c.others()...) {
		if _, _, err := net.SplitHostPort(address); err != nil {
			return fmt.Errorf("%w: write the address %.80q as HOST:PORT, such as 127.0.0.1:7400", ErrConfig, address)
		}
	}
	var problems []error
	refuseIf := func(bad bool, format string, args ...any) {
		if bad {
			problems = append(problems, fmt.Errorf(format, args...))
		}
	}
	outside, clustered := c.outside(), len(c.others()) > 0
	refuseIf(outside != "" && c.Tokens == nil,
		"%s is not on loopback, so clients need authentication: give --tokens-file FILE or DIBS_TOKENS", outside)
	refuseIf(outside != "" && c.TLS == nil && !c.TrustedNetwork,
		"%s is not on loopback, so tokens would cross the network unencrypted: give --tls-cert and --tls-key, or --trusted-network if nobody can listen in", outside)
	refuseIf(clustered && c.ClusterSecret == "" && (outside != "" || c.Tokens != nil),
		"nodes need a secret of their own, or any client could pose as one: give each the same --cluster-secret-file FILE or DIBS_CLUSTER_SECRET")
	if c.ClusterSecret != "" {
		err := auth.CheckSecret(c.ClusterSecret)
		refuseIf(err != nil, "the cluster secret %v", err)
		refuseIf(c.Tokens.Has(c.ClusterSecret), "the cluster secret is also a client's token: make it a different one")
	}
	refuseIf(clustered && c.ID == "", "a member of a cluster needs a name: give --id NAME")
	refuseIf(len(c.Join) > 0 && isWildcard(cmp.Or(c.Advertise, c.Listen)),
		"other nodes cannot reach this one at %s: give --advertise HOST:PORT", cmp.Or(c.Advertise, c.Listen))
	refuseIf(c.MaxConns != 0 && c.MaxConns < minConns, "--max-connections must be %d or more", minConns)
	if len(problems) > 0 {
		return fmt.Errorf("%w: %w", ErrConfig, errors.Join(problems...))
	}
	return nil
}

func isWildcard(address string) bool {
	host := transport.HostOf(address)
	ip, err := netip.ParseAddr(host)
	return host == "" || err == nil && ip.IsUnspecified()
}

// foundingDelay is long only for a node whose secret says that it may have had
// peers on other hosts. A lone node is otherwise expected to serve at once.
func (c *Config) foundingDelay() time.Duration {
	if c.ClusterSecret != "" {
		return consensus.NetworkFoundingDelay
	}
	return consensus.LocalFoundingDelay
}

// secret is random for a lone node that has tokens but no secret, since
// anyone who reached it could otherwise join it.
func (c *Config) secret() string {
	if c.ClusterSecret == "" && c.Tokens != nil {
		return rand.Text()
	}
	return c.ClusterSecret
}

// advertised is the address at which others reach a node that listens at bound.
func (c *Config) advertised(bound net.Addr) string {
	for _, peer := range c.Peers {
		if peer.Name == c.ID {
			return peer.Address
		}
	}
	host := transport.HostOf(c.Listen)
	if isWildcard(c.Listen) {
		host, _ = os.Hostname() // if unknown, a lone node still serves
	}
	_, port, _ := net.SplitHostPort(bound.String())
	return cmp.Or(c.Advertise, net.JoinHostPort(host, port))
}

// hosts are the names that the node answers to.
func (c *Config) hosts(advertised string) []string {
	names := append([]string{c.Listen, advertised, c.Advertise}, c.AllowHosts...)
	if c.TLS != nil && len(c.TLS.Certificates) > 0 && c.TLS.Certificates[0].Leaf != nil {
		names = append(names, c.TLS.Certificates[0].Leaf.DNSNames...)
	}
	var hosts []string
	for _, name := range names {
		if host := transport.HostOf(name); host != "" {
			hosts = append(hosts, host)
		}
	}
	return hosts
}
