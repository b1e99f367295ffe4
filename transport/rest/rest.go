// Package rest is the native HTTP front end: POST /v1/{operation} for every row
// of dibs.Ops, the event stream, the node's status and its backup. The OpenAPI
// document comes from the same rows.
//
// A body is read as JSON whatever its Content-Type, and every refusal is a
// dibs.Error under its code's HTTP status.
package rest

import (
	"net/http"
	"strings"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/internal/args"
	"github.com/dibs/dibs/transport/httpkit"
)

// Prefix is where [Handler] is mounted.
const Prefix = "/v1/"

// Handler serves the operations, the events and the status through httpkit.Client.
func Handler() http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var err error
		switch name := strings.TrimPrefix(r.URL.Path, Prefix); name {
		case "events":
			err = serveEvents(w, r)
		case "status":
			err = serveStatus(w, r)
		default:
			err = serveOperation(w, r, name)
		}
		if err != nil {
			httpkit.WriteError(w, err)
		}
	})
}

func serveOperation(w http.ResponseWriter, r *http.Request, name string) error {
	op := dibs.OpByName(name)
	if op == nil {
		return dibs.Errorf(dibs.ErrNotFound, "there is no operation %.80q; /openapi.json lists them all", name)
	}
	if !httpkit.Allow(w, r, http.MethodPost) {
		return nil
	}
	if r.URL.RawQuery != "" {
		// Ignoring ?board=x or ?force=true would do something else than was meant.
		return dibs.Errorf(dibs.ErrInvalidInput, "arguments go in the JSON body, not in the query; another board's route is /b/BOARD/v1/%s", op.Name)
	}
	body, refusal := httpkit.ReadBody(w, r)
	if refusal != nil {
		return refusal
	}
	client, req, refusal := args.Request(httpkit.Client(r.Context()), op, body)
	if refusal != nil {
		return refusal
	}
	return answer(w, r, client, req)
}

func serveStatus(w http.ResponseWriter, r *http.Request) error {
	if !httpkit.Allow(w, r, http.MethodGet) {
		return nil
	}
	return answer(w, r, httpkit.Client(r.Context()), new(dibs.StatusRequest))
}

func answer(w http.ResponseWriter, r *http.Request, client *dibs.Client, req dibs.Request) error {
	reply, err := client.Do(r.Context(), req)
	if err == nil {
		httpkit.WriteJSON(w, http.StatusOK, reply)
	}
	return err
}
