package bench

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"sync"

	"github.com/google/uuid"

	"github.com/dibs/dibs"
)

// A large board is made of blocks of ten tasks: four chains of a ready task and
// one that waits for it, one task with a live claim, and one to spare.
const (
	blockTasks  = 10
	heldPlace   = 8
	sparePlace  = 9
	teams       = 7 // no factor of a block, so each team has tasks of every kind
	chainTag    = "chain"
	chainPrefix = "Next step of chain "
)

// The calls that are timed on a large board, as series of a loop.
const (
	timeClaim = iota
	timePull
	timeComplete
	timeGet
	timeList
)

// ScaleOperations names the calls that [Scale] times.
var ScaleOperations = []string{timeClaim: "claim", timePull: "pull", timeComplete: "complete", timeGet: "get", timeList: "list"}

func team(i int) string { return "team-" + strconv.Itoa(i%teams) }

func chainTask(chain int, after ...string) dibs.CreateRequest {
	return dibs.CreateRequest{Title: chainPrefix + strconv.Itoa(chain), Tags: []string{chainTag, team(chain)}, DependsOn: after}
}

// largeBoard is a board that keeps its size and shape under load: a client that
// completes the head of a chain deletes it, and adds a new tail.
type largeBoard struct {
	client *dibs.Client
	blocks int
	pulled pullReferee

	mu sync.Mutex
	// In a chain's first place is the id of its tail. A chain's number is that place.
	// Ids are kept as bytes, or the load generator would stall to collect a million strings.
	ids []uuid.UUID
}

func fillBoard(ctx context.Context, client *dibs.Client, tasks int) (*largeBoard, error) {
	ids, err := plan(ctx, client, tasks, func(i int) dibs.CreateRequest {
		switch place := i % blockTasks; {
		case place >= heldPlace:
			return dibs.CreateRequest{Title: "Standing task " + strconv.Itoa(i), Tags: []string{"standing", team(i)}}
		case place%2 == 0:
			return chainTask(i)
		}
		return chainTask(i-1, ref(i-1))
	})
	if err != nil {
		return nil, err
	}
	b := &largeBoard{client: client, blocks: tasks / blockTasks, ids: make([]uuid.UUID, tasks)}
	for i, id := range ids {
		if b.ids[i], err = uuid.Parse(id); err != nil {
			return nil, err
		}
		if i%2 == 1 && i%blockTasks < heldPlace {
			b.ids[i-1] = b.ids[i]
		}
	}
	return b, forEach(ctx, b.blocks, func(ctx context.Context, block int) error {
		_, err := newWorker(client, block%DefaultClients).Claim(ctx, b.at(block, heldPlace), false)
		return err
	})
}

func (b *largeBoard) at(block, place int) string { return b.ids[block*blockTasks+place].String() }

// loop mixes all the timed calls. It needs a block for each client.
func (b *largeBoard) loop(load Load) loop {
	workers := make([]*worker, load.Clients)
	for i := range workers {
		workers[i] = newWorker(b.client, i)
	}
	return loop{Load: load, series: len(ScaleOperations), cycle: func(ctx context.Context, client int, m *meter) error {
		w := workers[client]
		ownBlock := rand.IntN(b.blocks/load.Clients)*load.Clients + client
		if err := claimSpare(ctx, w, b.at(ownBlock, sparePlace), m); err != nil {
			return err
		}
		if err := b.advanceChain(ctx, w, client, m); err != nil {
			return err
		}
		return b.read(ctx, w, m)
	}}
}

func claimSpare(ctx context.Context, w *worker, id string, m *meter) error {
	sent := m.now()
	if _, err := w.Claim(ctx, id, false); err != nil {
		return fmt.Errorf("claim: %w", err)
	}
	m.answered(timeClaim, sent)
	return w.Release(ctx, id)
}

func (b *largeBoard) advanceChain(ctx context.Context, w *worker, client int, m *meter) error {
	sent := m.now()
	head, err := w.pull(ctx, []string{chainTag})
	if err != nil {
		return fmt.Errorf("pull: %w", err)
	}
	m.answered(timePull, sent)
	if err := b.pulled.granted(head.ID, client); err != nil {
		return err
	}
	if err := b.extendChain(ctx, w, head.Title); err != nil {
		return fmt.Errorf("create: %w", err)
	}
	sent = m.now()
	if err := w.Complete(ctx, head.ID); err != nil {
		return fmt.Errorf("complete: %w", err)
	}
	m.answered(timeComplete, sent)
	_, err = w.client.Delete(ctx, dibs.DeleteRequest{TaskID: head.ID})
	return err
}

func (b *largeBoard) extendChain(ctx context.Context, w *worker, title string) error {
	chain, err := strconv.Atoi(strings.TrimPrefix(title, chainPrefix))
	if err != nil {
		return fmt.Errorf("pulled %q, which is in no chain", title)
	}
	b.mu.Lock()
	tail := b.ids[chain].String()
	b.mu.Unlock()
	reply, err := w.client.Create(ctx, chainTask(chain, tail))
	if err != nil {
		return err
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.ids[chain], err = uuid.Parse(reply.Task.ID)
	return err
}

func (b *largeBoard) read(ctx context.Context, w *worker, m *meter) error {
	sent := m.now()
	if err := w.Get(ctx, b.at(rand.IntN(b.blocks), heldPlace)); err != nil {
		return fmt.Errorf("get: %w", err)
	}
	m.answered(timeGet, sent)

	req := dibs.ListRequest{Status: dibs.StatusOpen, Tags: []string{team(rand.IntN(teams))}}
	sent = m.now()
	page, err := w.client.List(ctx, req)
	if err == nil && len(page.Tasks) != dibs.DefaultPageTasks {
		err = fmt.Errorf("the page has %d tasks, not %d", len(page.Tasks), dibs.DefaultPageTasks)
	}
	if err != nil {
		return fmt.Errorf("list: %w", err)
	}
	m.answered(timeList, sent)
	return nil
}
