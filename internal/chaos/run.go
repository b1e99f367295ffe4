package chaos

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/internal/chaos/probe"
)

// runLimit ends a run that a bug keeps going round.
const runLimit = 5 * time.Minute

// run is one cluster's life: traffic, some faults one after another, and the checks.
type run struct {
	binary string
	dir    string // for the nodes' data and logs, and the history
	seed   uint64
	faults []string

	cluster *cluster
	history *history
	ledgers map[string]*ledger
	fired   []firing

	term       uint64        // the latest seen
	termSeen   time.Duration // when it was last seen
	mayLagFrom time.Duration // before the first election beside a wrong clock
}

// firing is a fault that did its harm.
type firing struct {
	name         string
	notes        []string
	began, ended time.Duration
}

func (f firing) String() string {
	if len(f.notes) == 0 {
		return f.name
	}
	return f.name + " (" + strings.Join(f.notes, ", ") + ")"
}

func (r *run) execute(ctx context.Context) (err error) {
	ctx, cancel := context.WithTimeout(ctx, runLimit)
	defer cancel()
	r.history, r.mayLagFrom = &history{began: time.Now()}, never
	if r.cluster, err = startCluster(ctx, r.binary, r.dir); err != nil {
		return err
	}
	defer r.cluster.close()
	last := inspection{history: r.history}
	for _, n := range r.cluster.nodes {
		client := newHTTPClient(n.Addr)
		defer client.Close()
		last.clients = append(last.clients, client)
	}
	if err := r.createBoards(ctx, last.clients[0]); err != nil {
		return err
	}
	if err := r.injectUnderTraffic(ctx); err != nil {
		return errors.Join(err, r.saveHistory())
	}
	err = errors.Join(last.finish(ctx, r.ledgers), r.watchTerm(ctx))
	for _, n := range r.cluster.nodes {
		if !n.Running() {
			err = errors.Join(err, fmt.Errorf("%s has exited; its log ends:\n%s", n.ID, n.Process().LogTail()))
		}
	}
	calls, repeats := r.history.soFar()
	judge := checker{ledgers: r.ledgers, limit: searchLimit, drawTo: r.dir, origin: dibs.TimeOf(r.history.began), mayLagFrom: r.mayLagFrom}
	err = errors.Join(err, checkProgress(calls, repeats), judge.check(calls, repeats))
	if err != nil {
		return errors.Join(err, r.saveHistory())
	}
	return nil
}

func (r *run) createBoards(ctx context.Context, client *dibs.Client) error {
	r.ledgers = map[string]*ledger{}
	for _, board := range boardNames {
		l := new(ledger)
		for i := range tasksPerBoard {
			key := taskKey(i)
			reply, err := client.Board(board).As("founder").Once(requestIDOf("create-"+key)).
				Create(ctx, dibs.CreateRequest{Title: key, Key: key, MaxAttempts: dibs.MaxMaxAttempts})
			if err != nil {
				return err
			}
			l.taskIDs[i], l.created[i] = reply.Task.ID, reply.Task.UpdatedAt
		}
		r.ledgers[board] = l
	}
	return nil
}

func (r *run) injectUnderTraffic(ctx context.Context) error {
	proxied, direct := r.cluster.addrs()
	clients, err := startTraffic(ctx, r.seed, r.history, proxied, direct)
	if err != nil {
		return err
	}
	defer clients.stop()
	for i, name := range r.faults {
		if err := r.inject(ctx, name, rand.New(rand.NewPCG(r.seed, ^uint64(i)))); err != nil {
			return fmt.Errorf("fault %s: %w", name, err)
		}
	}
	return await(ctx, "enough traffic", func() error { return checkProgress(r.history.soFar()) })
}

// inject needs the cluster to take writes before the fault, and to recover wholly after it.
func (r *run) inject(ctx context.Context, name string, dice *rand.Rand) error {
	f, err := faultNamed(name)
	if err != nil {
		return err
	}
	in := &injection{cluster: r.cluster, ctx: ctx, dice: dice, history: r.history}
	if err := in.awaitWrites(outageWrites); err != nil {
		return err
	}
	leader, followers, err := r.cluster.roles(ctx)
	if err != nil {
		return err
	}
	in.leader, in.follower = leader, pick(dice, followers)
	in.victim = pick(dice, []*node{in.leader, in.follower})
	if err := r.watchTerm(ctx); err != nil {
		return err
	}
	began := r.history.now()
	if err := f.inject(in); err != nil {
		return fmt.Errorf("%q: %w", in.notes, err)
	}
	r.fired = append(r.fired, firing{name: name, notes: in.notes, began: began, ended: r.history.now()})
	if err := r.cluster.awaitHealth(ctx); err != nil {
		return err
	}
	return in.awaitWrites(outageWrites)
}

// watchTerm finds out whether there was an election beside a wrong clock since it was last called.
func (r *run) watchTerm(ctx context.Context) error {
	asked, before := r.history.now(), r.term
	for _, n := range r.cluster.nodes {
		status, err := n.Status(ctx)
		if err != nil {
			return err
		}
		r.term = max(r.term, status.Term)
	}
	if r.term != before && r.cluster.wrongClock != nil {
		r.mayLagFrom = min(r.mayLagFrom, r.termSeen)
	}
	r.termSeen = asked
	return nil
}

// summary tells what really happened.
func (r *run) summary() string {
	calls, repeats := r.history.soFar()
	var reads, doubts, expiries, snapshots, installs int
	for _, c := range calls {
		if c.verb == verbGet && c.succeeded() {
			reads++
		} else if c.verb != verbGet && c.inDoubt() {
			doubts++
		}
	}
	for _, l := range r.ledgers {
		for _, event := range l.events {
			if event.Type == dibs.EventExpired {
				expiries++
			}
		}
	}
	if r.cluster != nil {
		for _, n := range r.cluster.nodes {
			snapshots += n.probe.Count(string(probe.Compaction))
			installs += n.probe.Count(string(probe.Install))
		}
	}
	return fmt.Sprintf("%d writes, %d reads, %d in doubt, %d repeats, %d expiries, %d snapshots, %d installs; fired %v",
		r.history.acknowledged(), reads, doubts, len(repeats), expiries, snapshots, installs, r.fired)
}

func (r *run) saveHistory() error {
	text := fmt.Appendf(nil, "began %s\n", r.history.began.Format(time.RFC3339Nano))
	for _, f := range r.fired {
		text = fmt.Appendf(text, "fault %v [%v, %v]\n", f, f.began, f.ended)
	}
	calls, _ := r.history.soFar()
	for _, c := range calls {
		text = fmt.Appendf(text, "board %s: %v\n", c.board, c)
	}
	return os.WriteFile(filepath.Join(r.dir, "history.txt"), text, 0o600)
}
