package chaos

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"

	"github.com/dibs/dibs"
)

// boardCopy is all that one node holds of one board.
type boardCopy struct {
	tasks  []dibs.Detail
	events []dibs.Event
}

// readCopy asks for the node's own copy, which writes nothing to the log.
func readCopy(ctx context.Context, client *dibs.Client, board string) (copied boardCopy, err error) {
	client = client.Board(board).Stale()
	tasks, err := client.Query(ctx, dibs.QueryRequest{WithFindings: true, WithHistory: true})
	if err != nil {
		return copied, err
	}
	for copied.tasks = tasks.Tasks; ; {
		page, err := client.ListEvents(ctx, dibs.ListEventsRequest{After: uint64(len(copied.events)), Limit: dibs.MaxEventPage})
		if err != nil || len(page.Events) == 0 {
			return copied, err
		}
		copied.events = append(copied.events, page.Events...)
	}
}

// inspection looks at a healthy cluster whose clients have stopped.
type inspection struct {
	history *history
	clients []*dibs.Client // one for each node
}

// leaveLease takes a claim that nobody will end, so that there is one to wait for.
func leaveLease(ctx context.Context, client *dibs.Client) error {
	client = client.Board(idleBoard).As("idler")
	if _, err := client.Once(requestIDOf("idle-create")).Create(ctx, dibs.CreateRequest{Title: "idle"}); err != nil {
		return err
	}
	_, err := client.Once(requestIDOf("idle-pull")).Pull(ctx, dibs.PullRequest{TTLSecs: dibs.Seconds(leaseLength)})
	return err
}

const idleBoard = "idle"

// awaitExpiry needs every lease to end on every node, with no call to move time on.
func (in inspection) awaitExpiry(ctx context.Context) error {
	if err := leaveLease(ctx, in.clients[0]); err != nil {
		return err
	}
	sleep(ctx, leaseLength)
	return await(ctx, "leases to end", func() error {
		for _, client := range in.clients {
			boards, err := client.Stale().ListBoards(ctx)
			if err != nil {
				return err
			}
			for _, stats := range boards.Boards {
				if stats.LiveClaims > 0 || stats.Waiters > 0 {
					return fmt.Errorf("%w: %+v", errImmortal, stats)
				}
			}
		}
		return nil
	})
}

// readEverything adds to the history a read of each task through each node.
func (in inspection) readEverything(ctx context.Context) error {
	for i, client := range in.clients {
		reader := &worker{id: 100 + i, history: in.history}
		for _, reader.board = range boardNames {
			for task := range tasksPerBoard {
				err := awaitTrue(ctx, "a last read", func() bool {
					c := &call{verb: verbGet, task: task}
					reader.send(ctx, client, c)
					return c.decided()
				})
				if err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// agreedEvents waits for the nodes' copies of a board to be identical. Failing
// that, it still returns the first node's events.
func (in inspection) agreedEvents(ctx context.Context, board string) (events []dibs.Event, err error) {
	err = await(ctx, "the nodes to agree on board "+board, func() error {
		first, err := readCopy(ctx, in.clients[0], board)
		if err != nil {
			return err
		}
		events = first.events
		for i, client := range in.clients[1:] {
			other, err := readCopy(ctx, client, board)
			if err != nil || !reflect.DeepEqual(first, other) {
				return cmp.Or(err, fmt.Errorf("%w: node 1 has %d events and node %d has %d", errDiverged, len(first.events), i+2, len(other.events)))
			}
		}
		return nil
	})
	return events, err
}

// finish fills the ledgers with the boards' events.
func (in inspection) finish(ctx context.Context, ledgers map[string]*ledger) error {
	err := errors.Join(in.awaitExpiry(ctx), in.readEverything(ctx))
	for board, l := range ledgers {
		var disagreement error
		l.events, disagreement = in.agreedEvents(ctx, board)
		err = errors.Join(err, disagreement)
	}
	return err
}
