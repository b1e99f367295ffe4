package consensus

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"

	"github.com/go-json-experiment/json"
	"github.com/hashicorp/raft"

	"github.com/dibs/dibs/internal/upgrade"
)

// newPeerClient uses no proxy and follows no redirect: the secret goes to
// members only.
func newPeerClient(config *tls.Config) *http.Client {
	return &http.Client{
		Transport: &http.Transport{
			DialContext:         (&net.Dialer{Timeout: rpcTimeout}).DialContext,
			TLSClientConfig:     config.Clone(),
			TLSHandshakeTimeout: rpcTimeout,
			IdleConnTimeout:     5 * surveyInterval,
		},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

func (n *Node) peerHeader(target raft.ServerID) http.Header {
	id := n.identity.Load()
	return http.Header{
		"Authorization": {n.credential()},
		SenderHeader:    {id.Name},
		clusterHeader:   {id.Cluster},
		addressHeader:   {n.cfg.Address},
		targetHeader:    {string(target)},
	}
}

// DialPeer opens an upgraded stream to a route that another member serves
// behind Guard. The caller closes it.
func (n *Node) DialPeer(ctx context.Context, address, path, protocol string) (net.Conn, error) {
	return n.dial(ctx, address, "", path, protocol)
}

func (n *Node) dial(ctx context.Context, address string, target raft.ServerID, path, protocol string) (net.Conn, error) {
	conn, err := upgrade.Dial(ctx, upgrade.Request{
		Address: address, TLS: n.cfg.TLS, Path: path, Protocol: protocol, Header: n.peerHeader(target),
	})
	if refused, ok := errors.AsType[*upgrade.RefusedError](err); ok {
		err = readRefusal(address, refused.Status, refused.Body)
	}
	return conn, err
}

// call posts request to the node at address, which must be target if that is given.
func (n *Node) call(ctx context.Context, address string, target raft.ServerID, path string, request, reply any) error {
	// An old configuration may hold noAddress, which must not be taken for a host.
	if err := checkAddress(address); err != nil {
		return err
	}
	body, err := json.Marshal(request)
	if err != nil {
		return err
	}
	scheme := "http://"
	if n.cfg.TLS != nil {
		scheme = "https://"
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, scheme+address+path, bytes.NewReader(body))
	if err != nil {
		return err
	}
	req.Header = n.peerHeader(target)
	resp, err := n.client.Do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	if body, err = io.ReadAll(io.LimitReader(resp.Body, maxCallBytes)); err != nil {
		return fmt.Errorf("%s: %w", address, err)
	}
	if resp.StatusCode != http.StatusOK {
		return readRefusal(address, resp.StatusCode, body)
	}
	if err := json.Unmarshal(body, reply); err != nil {
		return fmt.Errorf("%s does not answer like a dibs node: %w", address, err)
	}
	return nil
}

func readRefusal(address string, status int, body []byte) error {
	r := new(refusal)
	if json.Unmarshal(body, r) != nil || r.Message == "" {
		return fmt.Errorf("%s answered HTTP %d: %.200q", address, status, bytes.TrimSpace(body))
	}
	return fmt.Errorf("%s: %w", address, r)
}
