package remote

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/internal/upgrade"
)

const dialTimeout = 5 * time.Second

// Options are the settings of a client. The zero value suits a cluster without
// authentication or TLS.
type Options struct {
	// Token is the bearer token.
	Token string

	// TLS turns TLS on for addresses without a scheme. An https:// address uses
	// TLS in any case, with the system's roots if this is nil.
	TLS *tls.Config

	// Pinned keeps the client on the given addresses, as behind a proxy, and
	// on its present node for as long as that is in touch with a leader.
	// Otherwise it learns the cluster's members and moves to the leader.
	Pinned bool

	// Patience is how long a call whose context has no deadline goes on
	// without a leader. The default is 10 seconds.
	Patience time.Duration
}

// Dial connects to a cluster through the first of addrs that answers. An
// address is host:port or an http:// or https:// URL. ctx bounds only the
// dialling: the client reconnects by itself until it is closed.
//
// Its errors are [*dibs.Error]s, with [dibs.ErrUnavailable] if nothing answers.
func Dial(ctx context.Context, addrs []string, opts Options) (*dibs.Client, error) {
	if len(addrs) == 0 {
		return nil, dibs.Invalid("addrs", "is empty; name at least one node, such as 127.0.0.1:7400")
	}
	var seeds []endpoint
	for _, addr := range addrs {
		seed, err := parseEndpoint(addr, opts.TLS != nil)
		if err != nil {
			return nil, err
		}
		if !slices.Contains(seeds, seed) {
			seeds = append(seeds, seed)
		}
	}
	if strings.ContainsFunc(opts.Token, func(r rune) bool { return r < ' ' || r == 0x7f }) {
		return nil, dibs.Invalid("token", "has a control character, such as a line break")
	}
	c := startCluster(seeds, opts)
	if err := c.awaitContact(ctx); err != nil {
		c.Close()
		return nil, err
	}
	return dibs.NewClient(c), nil
}

// endpoint is one place to dial.
type endpoint struct {
	address string // host:port
	secure  bool
}

func parseEndpoint(addr string, secure bool) (endpoint, *dibs.Error) {
	addr = strings.TrimSpace(addr)
	scheme, _, isURL := strings.Cut(addr, "://")
	text := addr
	if !isURL {
		text = "//" + addr
	}
	u, err := url.Parse(text)
	switch {
	case strings.Contains(addr, "@"):
		// Not quoted, since it may hold a password.
		return endpoint{}, dibs.Invalid("address", "has a user name; send a bearer token instead")
	case err != nil || u.Hostname() == "" || !isURL && u.Port() == "" || isURL && u.Scheme != "http" && u.Scheme != "https":
		return endpoint{}, dibs.Invalid("address", "%.100q is neither host:port nor an http:// or https:// URL", addr)
	case u.Path != "" && u.Path != "/" || u.RawQuery != "":
		return endpoint{}, dibs.Invalid("address", "%.100q has a path or query; give only the node, and choose the board apart", addr)
	case u.Scheme == "http" && secure:
		return endpoint{}, dibs.Invalid("address", "%.100q begins with %s://, but TLS was asked for", addr, scheme)
	case u.Port() != "":
		return endpoint{u.Host, secure || u.Scheme == "https"}, nil
	case u.Scheme == "https":
		return endpoint{net.JoinHostPort(u.Hostname(), "443"), true}, nil
	default:
		return endpoint{net.JoinHostPort(u.Hostname(), "80"), false}, nil
	}
}

func (e endpoint) connect(ctx context.Context, opts *Options) (net.Conn, error) {
	req := upgrade.Request{Address: e.address, Path: StreamPath, Protocol: Protocol}
	if e.secure {
		if req.TLS = opts.TLS; req.TLS == nil {
			req.TLS = new(tls.Config)
		}
	}
	if opts.Token != "" {
		req.Header = http.Header{"Authorization": {"Bearer " + opts.Token}}
	}
	return upgrade.Dial(ctx, req)
}

// denial returns the refusal in a failure to connect that trying again will not mend.
func (e endpoint) denial(err error) *dibs.Error {
	refused, ok := errors.AsType[*upgrade.RefusedError](err)
	switch {
	case ok && refused.Status == http.StatusUnauthorized:
		return dibs.Errorf(dibs.ErrUnauthorized, "%s wants a valid bearer token", e.address)
	case ok && refused.Status == http.StatusForbidden:
		return dibs.Errorf(dibs.ErrForbidden, "%s: %v", e.address, err)
	}
	return nil
}
