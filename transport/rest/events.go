package rest

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"strconv"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/transport/httpkit"
)

func serveEvents(w http.ResponseWriter, r *http.Request) error {
	if !httpkit.Allow(w, r, http.MethodGet) {
		return nil
	}
	client := httpkit.Client(r.Context())
	after, named, err := startingPoint(r, client)
	if err != nil {
		return err
	}
	httpkit.ServeStream(w, r, func(ctx context.Context, stream *httpkit.Stream) {
		// An id by itself is no event, but lets a browser resume from here.
		if !named && stream.Send(httpkit.Event{ID: strconv.FormatUint(after, 10)}) != nil {
			return
		}
		for event, err := range client.Watch(ctx, after) {
			frame, data := httpkit.Event{ID: strconv.FormatUint(event.Seq, 10), Name: string(event.Type)}, any(&event)
			if err != nil {
				if ctx.Err() != nil || errors.Is(err, dibs.ErrUnavailable) {
					return // the caller resumes on another node
				}
				frame, data = httpkit.Event{Name: "error"}, dibs.AsError(err)
			}
			if frame.Data, err = httpkit.Marshal(data); err != nil || stream.Send(frame) != nil {
				return
			}
		}
	})
	return nil
}

// startingPoint also meets any refusal while it can still have an HTTP status.
func startingPoint(r *http.Request, client *dibs.Client) (after uint64, named bool, err error) {
	query := r.URL.Query()
	// A browser reconnects with its first URL, so the header is the newer of the two.
	text := cmp.Or(r.Header.Get("Last-Event-ID"), query.Get("after"))
	if query.Del("after"); len(query) > 0 {
		return 0, false, dibs.Errorf(dibs.ErrInvalidInput, "the only parameter of this route is after")
	}
	if text == "" {
		stats, err := client.Stats(r.Context())
		if err != nil {
			return 0, false, err
		}
		return stats.LastEvent, false, nil
	}
	if after, err = strconv.ParseUint(text, 10, 64); err != nil {
		return 0, false, dibs.Invalid("after", "or Last-Event-ID must be the seq of the last event seen, or 0")
	}
	_, err = client.ListEvents(r.Context(), dibs.ListEventsRequest{After: after, Limit: 1})
	return after, true, err
}
