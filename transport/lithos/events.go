package lithos

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/transport/httpkit"
)

// feed is one subscriber's place among a board's events.
type feed struct {
	client   *dibs.Client
	types    []string // empty for all
	silenced bool     // it asked for tags, which none of these events has
	after    uint64
	lostID   string // the id that it cannot be resumed from, until it has been told so
}

// Events serves Lithos's change feed, through httpkit.Client.
func Events() http.Handler { return http.HandlerFunc(serveEvents) }

func serveEvents(w http.ResponseWriter, r *http.Request) {
	if !httpkit.Allow(w, r, http.MethodGet) {
		return
	}
	query := r.URL.Query()
	f := &feed{client: httpkit.Client(r.Context()), types: commaList(query.Get("types")), silenced: len(commaList(query.Get("tags"))) > 0}
	// The place is fixed before the headers go, so a subscriber misses nothing that it does after them.
	if err := f.seek(r.Context(), cmp.Or(r.Header.Get("Last-Event-ID"), query.Get("since"))); err != nil {
		httpkit.WriteError(w, err)
		return
	}
	httpkit.ServeStream(w, r, func(ctx context.Context, stream *httpkit.Stream) {
		for f.follow(ctx, stream) {
		}
	})
}

func commaList(text string) (items []string) {
	for item := range strings.SplitSeq(text, ",") {
		if item = strings.TrimSpace(item); item != "" {
			items = append(items, item)
		}
	}
	return items
}

// seek puts the feed after the event with that id or, failing that, at the present.
func (f *feed) seek(ctx context.Context, id string) error {
	if seq, err := strconv.ParseUint(id, 10, 64); err == nil && seq > 0 {
		f.after = seq
		if _, err := f.client.ListEvents(ctx, dibs.ListEventsRequest{After: seq, Limit: 1}); !errors.Is(err, dibs.ErrEventsGone) {
			return err
		}
	}
	present, err := f.client.Stats(ctx)
	if err == nil {
		f.after, f.lostID = present.LastEvent, id
	}
	return err
}

// follow sends events until the stream ends, or until it has fallen so far
// behind that it must go on from the present.
func (f *feed) follow(ctx context.Context, stream *httpkit.Stream) (goOn bool) {
	if f.lostID != "" && send(stream, "", "resync", &resync{"replay_gap", f.lostID, resyncAdvice}) != nil {
		return false
	}
	for event, err := range f.client.Watch(ctx, f.after) {
		if errors.Is(err, dibs.ErrEventsGone) {
			f.after, f.lostID = dibs.AsError(err).LastEvent, eventID(f.after)
			return true
		} else if err != nil {
			break
		}
		f.after = event.Seq
		if f.silenced || len(f.types) > 0 && !slices.Contains(f.types, string(event.Type)) {
			continue
		}
		if data := payloadOf(&event); data != nil && send(stream, eventID(event.Seq), string(event.Type), data) != nil {
			break
		}
	}
	return false
}

func eventID(seq uint64) string { return strconv.FormatUint(seq, 10) }

func send(stream *httpkit.Stream, id, name string, data any) error {
	encoded, err := httpkit.Marshal(data)
	if err != nil {
		return err
	}
	return stream.Send(httpkit.Event{ID: id, Name: name, Data: encoded})
}

const resyncAdvice = "the events after this id are not kept; read the tasks afresh"

type resync struct {
	Reason  string `json:"reason"`
	SinceID string `json:"since_id"`
	Message string `json:"message"`
}
