package transport

import (
	"net"
	"net/http"
	"net/netip"
	"slices"
	"strings"

	"github.com/dibs/dibs"
)

// checkOrigin keeps other sites' pages out. Such a page either says where it
// is from, or has pointed a name of its own at this node and sends that as Host.
func (s *Server) checkOrigin(r *http.Request) *dibs.Error {
	if !s.knowsHost(r.Host) {
		return dibs.Errorf(dibs.ErrForbidden, "this node does not answer to the host %.100q; if that is its name, start it with --allow-host", r.Host)
	}
	for _, origin := range r.Header["Origin"] {
		if scheme, host, _ := strings.Cut(origin, "://"); !strings.EqualFold(host, r.Host) || scheme != "https" && (scheme != "http" || r.TLS != nil) {
			return dibs.Errorf(dibs.ErrForbidden, "a page from the origin %.100q may not call this node", origin)
		}
	}
	// An image or script tag sends no Origin. A link to the web board is fine.
	if site := r.Header.Get("Sec-Fetch-Site"); (site == "cross-site" || site == "same-site") && r.Header.Get("Sec-Fetch-Dest") != "document" {
		return dibs.Errorf(dibs.ErrForbidden, "a page from another origin may not call this node")
	}
	return nil
}

func (s *Server) knowsHost(hostPort string) bool {
	host := HostOf(hostPort)
	if IsLoopback(host) || slices.Contains(s.opts.Hosts, host) {
		return true
	}
	_, err := netip.ParseAddr(host)
	return err == nil && s.opts.AnyIP
}

// HostOf gives the name or IP address in address, which may have a port, in
// the spelling that [Options.Hosts] wants.
func HostOf(address string) string {
	host, _, err := net.SplitHostPort(address)
	if err != nil {
		host = strings.Trim(address, "[]")
	}
	return strings.TrimSuffix(strings.ToLower(host), ".")
}

// IsLoopback reports whether host, a name or an IP address, can only be this machine.
func IsLoopback(host string) bool {
	ip, err := netip.ParseAddr(host)
	return err == nil && ip.IsLoopback() || host == "localhost"
}
