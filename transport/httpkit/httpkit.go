// Package httpkit has what every HTTP front end needs: the caller's client,
// bounded request bodies, JSON answers and server-sent events.
//
// A front end never sees a bearer token or a /b/{board} prefix. The router has
// dealt with both, and left a client for that caller and board in the context.
package httpkit

import (
	"bytes"
	"context"
	"errors"
	"net/http"
	"strconv"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/dibs/dibs"
)

// SmallBodyBytes is the most that is set aside for a body before it has arrived.
const SmallBodyBytes = 16 << 10

const maxPooledBytes = 64 << 10

type clientKey struct{}

// WithClient returns a context whose calls go through client.
func WithClient(ctx context.Context, client *dibs.Client) context.Context {
	return context.WithValue(ctx, clientKey{}, client)
}

// Client returns the client that [WithClient] put in ctx, or nil.
func Client(ctx context.Context) *dibs.Client {
	client, _ := ctx.Value(clientKey{}).(*dibs.Client)
	return client
}

// Bind serves every request through one client, for use without the router.
func Bind(client *dibs.Client, handler http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		handler.ServeHTTP(w, r.WithContext(WithClient(r.Context(), client)))
	})
}

// ReadBody reads a body of at most dibs.MaxRequestBytes.
func ReadBody(w http.ResponseWriter, r *http.Request) ([]byte, *dibs.Error) {
	if r.ContentLength > dibs.MaxRequestBytes {
		return nil, bodyTooLarge()
	}
	body := bytes.NewBuffer(make([]byte, 0, min(max(r.ContentLength, 0), SmallBodyBytes)+bytes.MinRead))
	_, err := body.ReadFrom(http.MaxBytesReader(w, r.Body, dibs.MaxRequestBytes))
	if err == nil {
		return body.Bytes(), nil
	}
	if _, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return nil, bodyTooLarge()
	}
	if refusal, ok := errors.AsType[*dibs.Error](err); ok {
		return nil, refusal
	}
	return nil, dibs.Errorf(dibs.ErrInvalidInput, "the request's body did not arrive whole: %v", err)
}

func bodyTooLarge() *dibs.Error {
	return dibs.Errorf(dibs.ErrTooLarge, "the request's body is over the limit of %d bytes", dibs.MaxRequestBytes)
}

var buffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

// trusted skips checks that our own types cannot fail, and mends bad UTF-8
// rather than losing the answer to a write that has happened.
var trusted = json.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))

// Marshal encodes a reply as [WriteJSON] does.
func Marshal(v any) (jsontext.Value, error) { return json.Marshal(v, trusted) }

// WriteJSON answers with v.
func WriteJSON(w http.ResponseWriter, status int, v any) {
	buffer := buffers.Get().(*bytes.Buffer)
	buffer.Reset()
	if err := json.MarshalWrite(buffer, v, trusted); err != nil {
		WriteError(w, dibs.Errorf(dibs.ErrInternal, "the reply could not be encoded: %v", err))
		return
	}
	buffer.WriteByte('\n')
	WriteEncoded(w, status, buffer.Bytes())
	if buffer.Cap() <= maxPooledBytes {
		buffers.Put(buffer)
	}
}

// WriteEncoded answers with JSON text.
func WriteEncoded(w http.ResponseWriter, status int, text []byte) {
	values := []string{"application/json", strconv.Itoa(len(text))}
	header := w.Header()
	header["Content-Type"], header["Content-Length"] = values[:1:1], values[1:]
	w.WriteHeader(status)
	_, _ = w.Write(text) // a caller that has gone cannot be told
}

// WriteError answers with err in the native shape, under its code's status.
func WriteError(w http.ResponseWriter, err error) {
	refusal := dibs.AsError(err)
	switch refusal.Code {
	case dibs.ErrUnauthorized:
		w.Header().Set("WWW-Authenticate", `Bearer realm="dibs"`)
	case dibs.ErrOverloaded, dibs.ErrUnavailable:
		w.Header().Set("Retry-After", "1")
	}
	WriteJSON(w, refusal.Code.HTTPStatus(), refusal)
}

// Allow reports whether the request has the given method, and if not answers it.
func Allow(w http.ResponseWriter, r *http.Request, method string) bool {
	if r.Method == method {
		return true
	}
	w.Header().Set("Allow", method)
	WriteJSON(w, http.StatusMethodNotAllowed, dibs.Errorf(dibs.ErrInvalidInput, "this route takes %s, not %.20s", method, r.Method))
	return false
}
