package consensus

import (
	"cmp"
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"fmt"
	"net/http"
	"net/netip"

	"github.com/go-json-experiment/json"
	"github.com/hashicorp/raft"
)

// SenderHeader holds the caller's name on every request between nodes.
const SenderHeader = "Dibs-Sender"

const (
	clusterHeader = "Dibs-Cluster"
	addressHeader = "Dibs-Address" // where the caller can be called back
	targetHeader  = "Dibs-Target"  // the member id that the caller means to reach

	helloPath    = "/peer/hello"
	joinPath     = "/peer/join"
	removePath   = "/peer/remove"
	transferPath = "/peer/transfer"
)

var errForbidden = errors.New("forbidden")

// refusals gives the errors that callers act on a code and an HTTP status.
var refusals = []struct {
	code   string
	status int
	err    error
}{
	{"forbidden", http.StatusForbidden, errForbidden},
	{"other_cluster", http.StatusConflict, errOtherCluster},
	{"removed", http.StatusGone, errRemoved},
	{"refused", http.StatusConflict, ErrRefused},
	{"not_leader", http.StatusServiceUnavailable, ErrNotLeader},
}

// refusal is an error as it travels between nodes.
type refusal struct {
	Code    string `json:"code"`
	Message string `json:"message"`
}

func (r *refusal) Error() string { return r.Message }

func (r *refusal) Unwrap() error {
	for _, known := range refusals {
		if known.code == r.Code {
			return known.err
		}
	}
	return nil
}

func writeRefusal(w http.ResponseWriter, err error) {
	code, status := "unavailable", http.StatusServiceUnavailable
	for _, known := range refusals {
		if errors.Is(err, known.err) {
			code, status = known.code, known.status
			break
		}
	}
	writeJSON(w, status, refusal{Code: code, Message: err.Error()})
}

func writeJSON(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.MarshalWrite(w, body) // fails only if the caller has gone
}

// Handler serves Raft and the calls between nodes. Mount it at "/peer/",
// with the path intact and outside any check of clients' credentials.
func (n *Node) Handler() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("POST "+helloPath, n.guard(true, serveCall(n.hello)))
	mux.Handle("GET "+raftPath, n.Guard(n.streams))
	mux.Handle("POST "+joinPath, n.Guard(serveCall(noReply(n.admit))))
	mux.Handle("POST "+removePath, n.Guard(serveCall(noReply(n.remove))))
	mux.Handle("POST "+transferPath, n.Guard(serveCall(noReply(n.transfer))))
	return mux
}

// Guard lets only this cluster's nodes reach next, for routes between nodes
// that other packages add. DialPeer gets past it.
func (n *Node) Guard(next http.Handler) http.Handler { return n.guard(false, next) }

// guard with newcomers set also serves when either side has no cluster yet.
func (n *Node) guard(newcomers bool, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if err := cmp.Or(n.authenticate(r), n.checkAddressee(r, newcomers)); err != nil {
			writeRefusal(w, err)
			return
		}
		next.ServeHTTP(w, r)
	})
}

// credential has a fixed length and suits a header, whatever the secret.
func (n *Node) credential() string {
	return fmt.Sprintf("Bearer %x", sha256.Sum256([]byte("dibs peer\n"+n.cfg.Secret)))
}

func (n *Node) authenticate(r *http.Request) error {
	remote, _ := netip.ParseAddrPort(r.RemoteAddr) // unparsed, it is not loopback
	switch {
	case len(r.Header.Values("Origin")) > 0:
		return fmt.Errorf("%w: this route is for nodes, not browsers", errForbidden)
	case subtle.ConstantTimeCompare([]byte(r.Header.Get("Authorization")), []byte(n.credential())) != 1:
		return fmt.Errorf("%w: wrong cluster secret; give every node the same one", errForbidden)
	case n.cfg.Secret == "" && !remote.Addr().IsLoopback():
		return fmt.Errorf("%w: nodes on different hosts need a cluster secret", errForbidden)
	}
	return nil
}

func (n *Node) checkAddressee(r *http.Request, newcomers bool) error {
	id, theirs, target := n.identity.Load(), r.Header.Get(clusterHeader), r.Header.Get(targetHeader)
	unformed := theirs == "" || id.Cluster == ""
	if target != string(id.ID) && nameOf(raft.ServerID(target)) == id.Name && n.ctx.Err() == nil {
		n.missedBy(Peer{Address: r.Header.Get(addressHeader)}, theirs)
	}
	switch {
	case n.ctx.Err() != nil:
		return cmp.Or(n.Err(), ErrClosed)
	case !unformed && theirs != id.Cluster:
		return fmt.Errorf("node %s is in %w (%s) than its caller %.64q (%.64q)", id.Name, errOtherCluster, id.Cluster, r.Header.Get(SenderHeader), theirs)
	case target != "" && target != string(id.ID):
		return fmt.Errorf("%w: this is member %s, not %.100q", ErrRefused, id.ID, target)
	case unformed && !newcomers:
		return fmt.Errorf("node %s or its caller is not in a cluster yet", id.Name)
	}
	return nil
}

func serveCall[Request, Reply any](call func(context.Context, Request) (Reply, error)) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var request Request
		if err := json.UnmarshalRead(http.MaxBytesReader(w, r.Body, maxCallBytes), &request); err != nil {
			writeRefusal(w, fmt.Errorf("%w: unreadable request: %w", ErrRefused, err))
		} else if reply, err := call(r.Context(), request); err != nil {
			writeRefusal(w, err)
		} else {
			writeJSON(w, http.StatusOK, reply)
		}
	})
}

func noReply[Request any](call func(context.Context, Request) error) func(context.Context, Request) (struct{}, error) {
	return func(ctx context.Context, request Request) (struct{}, error) { return struct{}{}, call(ctx, request) }
}
