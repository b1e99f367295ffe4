package main

import (
	"context"
	"crypto/rand"
	"errors"
	"strconv"
	"time"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/internal/localcluster"
)

const (
	members      = 3
	lease        = dibs.DefaultLease
	probeTimeout = 2 * time.Second
)

var errLost = errors.New("the claim was no longer held")

// server is one process of a peer.
type server struct {
	command localcluster.Command
	addr    string // for clients
	process *localcluster.Process
}

type servers []*server

func (all servers) start() (err error) {
	for _, s := range all {
		if s.process, err = s.command.Start(); err != nil {
			all.stop()
			return err
		}
	}
	return nil
}

func (all servers) stop() {
	for _, s := range all {
		if s.process != nil {
			s.process.Kill()
		}
	}
}

// await retries ready, each try with a short deadline.
func (s *server) await(ctx context.Context, ready func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	return s.process.Await(ctx, func() error {
		ctx, cancel := context.WithTimeout(ctx, probeTimeout)
		defer cancel()
		return ready(ctx)
	})
}

// addrFor returns where the i-th connection goes.
func (all servers) addrFor(i int, t tuning, leader *server) string {
	if t.spread {
		return all[i%len(all)].addr
	}
	return leader.addr
}

// freshKeys returns keys that no earlier run has left a history on.
func freshKeys(n int) []string {
	run, keys := rand.Text()[:6], make([]string, n)
	for i := range keys {
		keys[i] = run + "-" + strconv.Itoa(i)
	}
	return keys
}

func clientName(number int) string { return "bench-" + strconv.Itoa(number) }
