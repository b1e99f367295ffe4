package main

import (
	"fmt"

	"github.com/dibs/dibs/bench"
)

// system names a server with its settings.
type system string

const (
	dibsSystem system = "dibs"
	etcdSystem system = "etcd"
	natsSystem system = "NATS"

	// These promise less, and so are ceilings rather than peers.
	natsUnsynced system = "NATS, default sync"
	valkeySystem system = "Valkey, one node"
)

// failover stands among the workloads for killing the leader.
const failover bench.Workload = "failover"

// trial is one thing to measure in each round.
type trial struct {
	system system
	bench.Case
}

func (t trial) String() string {
	name := string(t.system)
	if t.Interface != "" {
		name += " " + string(t.Interface)
	}
	if t.Workload == failover {
		return name + ": failover"
	}
	return fmt.Sprintf("%s: %s ×%d", name, t.Workload, t.Clients)
}

func newTrial(s system, through bench.Interface, w bench.Workload, clients int) trial {
	return trial{s, bench.Case{Workload: w, Interface: through, Clients: clients}}
}

const crowd = bench.DefaultClients

var (
	dibsStream   = newTrial(dibsSystem, bench.Stream, bench.Distinct, crowd)
	dibsHTTP     = newTrial(dibsSystem, bench.HTTP, bench.Distinct, crowd)
	dibsMCP      = newTrial(dibsSystem, bench.MCP, bench.Distinct, crowd)
	dibsEmbedded = newTrial(dibsSystem, bench.Embedded, bench.Distinct, crowd)
	dibsSingle   = newTrial(dibsSystem, bench.Stream, bench.Distinct, 1)
	dibsHandoff  = newTrial(dibsSystem, bench.Stream, bench.Handoff, crowd)
	dibsGet      = newTrial(dibsSystem, bench.Stream, bench.Get, crowd)
	dibsFailover = newTrial(dibsSystem, bench.Stream, failover, 0)

	etcdClaims   = newTrial(etcdSystem, "", bench.Distinct, crowd)
	etcdSingle   = newTrial(etcdSystem, "", bench.Distinct, 1)
	etcdHandoff  = newTrial(etcdSystem, "", bench.Handoff, crowd)
	etcdGet      = newTrial(etcdSystem, "", bench.Get, crowd)
	etcdFailover = newTrial(etcdSystem, "", failover, 0)

	natsClaims = newTrial(natsSystem, "", bench.Distinct, crowd)
	natsSingle = newTrial(natsSystem, "", bench.Distinct, 1)

	natsUnsyncedClaims = newTrial(natsUnsynced, "", bench.Distinct, crowd)
	valkeyClaims       = newTrial(valkeySystem, "", bench.Distinct, crowd)
)

// tuning is how the clients reach a peer.
type tuning struct {
	connections int  // which the clients share
	spread      bool // over all members, rather than all to the leader
	createKeys  bool // NATS only: create and delete a key, rather than update it
}

func (t tuning) String() string {
	text := fmt.Sprintf("connections: %d to the leader", t.connections)
	if t.spread {
		text = fmt.Sprintf("connections: %d over all members", t.connections)
	}
	if t.createKeys {
		text += "; create and delete"
	}
	return text
}

// tunings returns the settings to try for a peer's trial.
func (t trial) tunings() []tuning {
	tunings := []tuning{{connections: 1}}
	if t.Clients > 1 {
		tunings = append(tunings, tuning{connections: 4}, tuning{connections: 16})
		if t.system != valkeySystem {
			tunings = append(tunings, tuning{connections: 3, spread: true})
		}
	}
	if t.system == natsSystem || t.system == natsUnsynced {
		tunings = append(tunings, tuning{connections: 1, createKeys: true})
	}
	return tunings
}
