package dibs

import (
	"context"
	"iter"
)

const watchPollSecs = 20

// Watch yields the board's events that follow the one numbered after, each
// once and in order, through failovers and outages. To start at the present,
// pass [Stats.LastEvent].
//
// The last thing yielded is an error: ctx's own, a refusal such as
// [ErrForbidden], or [ErrEventsGone] when the next event is no longer kept or
// the board was deleted or restored. After that one, read the board afresh and
// watch from the error's LastEvent.
func (c *Client) Watch(ctx context.Context, after uint64) iter.Seq2[Event, error] {
	return func(yield func(Event, error) bool) {
		// Only the first read needs the quorum, to refuse a number from the
		// future. Events are numbered alike everywhere, so after it any node's
		// copy will do, and an idle watcher writes nothing to the log.
		reader, wait := c, 0
		for {
			page, err := reader.ListEvents(ctx, ListEventsRequest{After: after, WaitSecs: wait})
			switch {
			case ctx.Err() != nil:
				yield(Event{}, ctx.Err())
				return
			case err == nil:
				reader, wait = c.Stale(), watchPollSecs
				for _, event := range page.Events {
					if after = event.Seq; !yield(event, nil) {
						return
					}
				}
			case isOutage(err):
				sleep(ctx, outageRetry)
			default:
				yield(Event{}, err)
				return
			}
		}
	}
}
