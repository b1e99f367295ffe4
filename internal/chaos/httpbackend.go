package chaos

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/dibs/dibs"
)

const (
	firstAttemptLimit = 250 * time.Millisecond // doubles, so a slow machine still gets answers
	retryPause        = 20 * time.Millisecond
)

// httpBackend makes calls as a script would: JSON over HTTP, to each node in
// turn. It repeats a call only if that has a request id. One goroutine uses it.
type httpBackend struct {
	addrs  []string
	turn   int
	client http.Client
}

func newHTTPClient(addrs ...string) *dibs.Client {
	return dibs.NewClient(&httpBackend{addrs: addrs, client: http.Client{Transport: &http.Transport{}}})
}

func (b *httpBackend) Close() error {
	b.client.CloseIdleConnections()
	return nil
}

func (b *httpBackend) Call(ctx context.Context, call *dibs.Call) (any, error) {
	body, err := httpBody(call)
	if err != nil {
		return nil, dibs.AsError(err)
	}
	if call.RequestID == "" {
		reply, err := b.attempt(ctx, call, body)
		if err != nil {
			return nil, err
		}
		return reply, nil
	}
	failure := &dibs.Error{Code: dibs.ErrUnavailable}
	for limit := firstAttemptLimit; ctx.Err() == nil; sleep(ctx, retryPause) {
		// Some attempts hang up in the middle of their wait.
		attempt, cancel := context.WithTimeout(ctx, limit+call.Wait/2)
		reply, err := b.attempt(attempt, call, body)
		if attempt.Err() != nil {
			limit *= 2
		}
		cancel()
		switch {
		case err == nil:
			return reply, nil
		case err.Code == dibs.ErrOutcomeUnknown:
			failure = err
		case err.Code != dibs.ErrUnavailable:
			return nil, err
		}
	}
	return nil, failure
}

func httpBody(call *dibs.Call) ([]byte, error) {
	arguments, err := json.Marshal(call.Request)
	if err != nil {
		return nil, err
	}
	body := struct {
		Agent     string         `json:"agent,omitzero"`
		RequestID string         `json:"request_id,omitzero"`
		Stale     bool           `json:"stale,omitzero"`
		Arguments jsontext.Value `json:",embed"` //nolint:staticcheck // it knows only the tags of encoding/json
	}{RequestID: call.RequestID, Stale: call.Stale, Arguments: arguments}
	if call.Op.Kind == dibs.KindWrite {
		body.Agent = call.Agent
	}
	return json.Marshal(body)
}

func (b *httpBackend) attempt(ctx context.Context, call *dibs.Call, body []byte) (any, *dibs.Error) {
	b.turn++
	url := "http://" + b.addrs[b.turn%len(b.addrs)] + "/b/" + call.Board + "/v1/" + call.Op.Name
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, url, bytes.NewReader(body))
	if err != nil {
		return nil, dibs.AsError(err)
	}
	req.Header.Set("Content-Type", "application/json")
	resp, err := b.client.Do(req)
	if err == nil {
		defer resp.Body.Close()
		body, err = io.ReadAll(resp.Body)
	}
	if err != nil {
		return nil, dibs.Errorf(dibs.ErrOutcomeUnknown, "%v", err)
	}
	reply, refusal := call.Op.NewReply(), new(dibs.Error)
	if resp.StatusCode == http.StatusOK && json.Unmarshal(body, reply) == nil {
		return reply, nil
	}
	if json.Unmarshal(body, refusal) != nil || refusal.Code == "" {
		return nil, dibs.Errorf(dibs.ErrInternal, "%s: %.200q", resp.Status, body)
	}
	return nil, refusal
}
