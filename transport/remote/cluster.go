package remote

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/internal/relay"
)

// rank is how well a link serves calls.
type rank int

const (
	rankNone     rank = iota
	rankAdrift        // the node has no leader, or is stopping
	rankFollower      // it forwards
	rankLeader
)

// The pauses between searches for a better link double, from first to last.
var searchPauses = [rankLeader]struct{ first, last time.Duration }{
	rankNone:     {20 * time.Millisecond, 500 * time.Millisecond},
	rankAdrift:   {100 * time.Millisecond, time.Second},
	rankFollower: {250 * time.Millisecond, time.Minute},
}

var (
	errConnecting = dibs.Errorf(dibs.ErrUnavailable, "no node has answered yet")
	errNoLeader   = dibs.Errorf(dibs.ErrUnavailable, "the cluster has no leader; are most of its nodes running?")
	errStranger   = errors.New("it belongs to another cluster")
)

// cluster is the backend of a dialled client. One goroutine keeps the best
// link that it can find, and publishes it to the callers.
type cluster struct {
	*relay.Caller
	opts  Options
	seeds []endpoint

	changed  chan struct{}
	arrivals chan arrival
	contact  chan *dibs.Error // how the first search ended
	stop     func()
	workers  sync.WaitGroup

	// The rest belongs to the goroutine.
	link      *Link
	place     endpoint // of the last link; learned addresses use TLS if it does
	silence   silence
	known     *State // from the last link
	dialling  map[endpoint]bool
	failures  map[endpoint]error // since there last was a link
	contacted bool
}

// arrival is the end of one dial.
type arrival struct {
	endpoint endpoint
	link     *Link
	err      error
}

func startCluster(seeds []endpoint, opts Options) *cluster {
	ctx, cancel := context.WithCancel(context.Background())
	c := &cluster{
		Caller: relay.NewCaller(opts.Patience, errConnecting), opts: opts, seeds: seeds,
		changed: make(chan struct{}, 1), arrivals: make(chan arrival), contact: make(chan *dibs.Error, 1),
		known: new(State), dialling: map[endpoint]bool{}, failures: map[endpoint]error{},
	}
	c.stop = sync.OnceFunc(func() {
		c.Caller.Close()
		cancel()
		c.workers.Wait()
	})
	c.workers.Go(func() { c.run(ctx) })
	return c
}

// Close implements [dibs.Backend].
func (c *cluster) Close() error {
	c.stop()
	return nil
}

func (c *cluster) awaitContact(ctx context.Context) *dibs.Error {
	select {
	case err := <-c.contact:
		return err
	case <-ctx.Done():
		err := nothingAnswers(c.seeds, ctx.Err().Error())
		err.Cause = ctx.Err()
		return err
	}
}

func (c *cluster) run(ctx context.Context) {
	timer := time.NewTimer(0)
	defer timer.Stop()
	var (
		pause      time.Duration
		lastRank   rank
		lastLeader string
	)
	for {
		select {
		case <-ctx.Done():
			return
		case <-c.changed:
		case a := <-c.arrivals:
			c.consider(a)
		case <-timer.C:
			if now := c.rankOf(c.link); now < rankLeader {
				c.search(ctx, now)
				pause = min(max(2*pause, searchPauses[now].first), searchPauses[now].last)
				timer.Reset(pause)
			}
		}
		c.publish()
		if now := c.rankOf(c.link); now != lastRank || c.known.Leader != lastLeader {
			lastRank, lastLeader, pause = now, c.known.Leader, 0
			timer.Reset(0)
		}
	}
}

func (c *cluster) rankOf(link *Link) rank {
	if link == nil || link.Err() != nil {
		return rankNone
	}
	switch state := link.State(); {
	case state.Leaving || !state.led():
		return rankAdrift
	case state.Leads || c.opts.Pinned:
		return rankLeader
	default:
		return rankFollower
	}
}

// search dials, all at once, the nodes that might do better than the present one.
func (c *cluster) search(ctx context.Context, present rank) {
	candidates := []endpoint{{c.known.Leader, c.place.secure}}
	if present < rankFollower {
		candidates = slices.Clone(c.seeds)
		if !c.opts.Pinned {
			for _, member := range c.known.Members {
				candidates = append(candidates, endpoint{member, c.place.secure})
			}
		}
	}
	silence := c.silence.limit(time.Now())
	for _, e := range candidates {
		if e.address != "" && !c.dialling[e] {
			c.dialling[e] = true
			c.workers.Go(func() { c.keep(ctx, e, silence) })
		}
	}
}

// keep dials e, offers the link, and owns it until it ends.
func (c *cluster) keep(ctx context.Context, e endpoint, silence time.Duration) {
	dialCtx, cancel := context.WithTimeout(ctx, dialTimeout)
	var link *Link
	conn, err := e.connect(dialCtx, &c.opts)
	if err == nil {
		link, err = OpenLink(dialCtx, conn, silence, func() { relay.Signal(c.changed) })
	}
	cancel()
	select {
	case c.arrivals <- arrival{e, link, err}:
	case <-ctx.Done():
	}
	if link != nil {
		defer link.Close()
		select {
		case <-link.Done():
		case <-ctx.Done():
		}
	}
}

// consider adopts a new link if it is better than the present one.
func (c *cluster) consider(a arrival) {
	delete(c.dialling, a.endpoint)
	if a.err != nil {
		if c.link == nil {
			c.failures[a.endpoint] = a.err
		}
		return
	}
	c.silence.reached(a.endpoint, time.Now())
	// An address that a node named may lead elsewhere from here, as through a tunnel.
	if !slices.Contains(c.seeds, a.endpoint) && a.link.State().Cluster != c.known.Cluster {
		a.link.Retire(false)
		c.consider(arrival{endpoint: a.endpoint, err: errStranger})
		return
	}
	present := c.rankOf(c.link)
	if c.rankOf(a.link) <= present {
		a.link.Retire(false)
		return
	}
	old := c.link
	c.forgetLink()
	c.link, c.place = a.link, a.endpoint
	clear(c.failures)
	c.publish()
	if old != nil {
		// Calls that wait through a healthy follower keep their places.
		old.Retire(present < rankFollower)
	}
}

func (c *cluster) forgetLink() {
	if c.link != nil && errors.Is(c.link.Err(), errSilent) {
		c.silence.left(c.place, time.Now())
	}
	c.link = nil
}

func (c *cluster) publish() {
	if c.rankOf(c.link) == rankNone {
		c.forgetLink()
		why, final := c.outage()
		c.Publish(relay.Way{Why: why, Final: final})
		if c.everySeedFailed() {
			c.reportContact(why)
		}
		return
	}
	c.known = c.link.State()
	way := relay.Way{Carrier: c.link, Led: c.known.led()}
	if !way.Led {
		way.Why = errNoLeader
	}
	c.Publish(way)
	c.reportContact(nil)
}

func (c *cluster) everySeedFailed() bool {
	return !slices.ContainsFunc(c.seeds, func(e endpoint) bool { return c.failures[e] == nil })
}

func (c *cluster) reportContact(err *dibs.Error) {
	if !c.contacted {
		c.contacted = true
		c.contact <- err
	}
}

// outage says why there is no link, and whether calls should fail at once.
func (c *cluster) outage() (why *dibs.Error, final bool) {
	if len(c.failures) == 0 {
		return errConnecting, false
	}
	failed := slices.SortedFunc(maps.Keys(c.failures), func(a, b endpoint) int { return strings.Compare(a.address, b.address) })
	var reasons []string
	for _, e := range failed {
		if denial := e.denial(c.failures[e]); denial != nil && slices.Contains(c.seeds, e) {
			return denial, c.everySeedFailed()
		}
		reasons = append(reasons, c.failures[e].Error())
	}
	return nothingAnswers(failed, strings.Join(reasons, "; ")), false
}

func nothingAnswers(endpoints []endpoint, reason string) *dibs.Error {
	addresses := make([]string, len(endpoints))
	for i, e := range endpoints {
		addresses[i] = e.address
	}
	return &dibs.Error{Code: dibs.ErrUnavailable, Message: fmt.Sprintf("nothing answers at %s (%s)", strings.Join(addresses, ", "), reason)}
}
