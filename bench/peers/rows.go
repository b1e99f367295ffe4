package main

import (
	"fmt"
	"slices"
	"strings"
)

// row is one line of the comparison, with the checks that make up its target.
type row struct {
	name, work string
	checks     []check
}

// check compares a figure of dibs with the best such figure of the others.
type check struct {
	metric metric
	dibs   trial
	others []trial
	factor float64 // the ratio to reach, or not to pass; zero for a ceiling, which is only shown
	ratio  string  // its name in the file of ratios
}

func against(others ...trial) []trial { return others }

var allRows = []row{
	{"stream", "claim and release, 256 clients, Go client", []check{
		{opsPerSec, dibsStream, against(natsClaims), 4, "stream-vs-nats"},
		{opsPerSec, dibsStream, against(etcdClaims), 6, "stream-vs-etcd"},
		{p99, dibsStream, against(natsClaims, etcdClaims), 0.5, ""},
	}},
	{"http", "the same over HTTP and JSON", []check{{opsPerSec, dibsHTTP, against(etcdClaims), 2, "http-vs-etcd"}}},
	{"mcp", "the same over MCP", []check{{opsPerSec, dibsMCP, against(etcdClaims), 1, "mcp-vs-etcd"}}},
	{"single", "one client", []check{{p50, dibsSingle, against(natsSingle, etcdSingle), 1, ""}}},
	{"handoff", "256 clients waiting on 8 hot claims", []check{
		{grantsPerSec, dibsHandoff, against(etcdHandoff), 10, "handoff-vs-etcd"},
		{evenness, dibsHandoff, nil, 0.5, ""},
	}},
	{"read", "linearizable get, 256 clients", []check{{opsPerSec, dibsGet, against(etcdGet), 4, "read-vs-etcd"}}},
	{"failover", "SIGKILL of the leader to the next write", []check{{outage, dibsFailover, against(etcdFailover), 0.5, ""}}},
	{"embedded", "embedded, one node, 256 goroutines", []check{{opsPerSec, dibsEmbedded, against(dibsStream), 3, ""}}},
	{"ceilings", "Go client against those that promise less", []check{
		{opsPerSec, dibsStream, against(natsUnsyncedClaims), 0, ""},
		{opsPerSec, dibsStream, against(valkeyClaims), 0, ""},
	}},
}

func namesOf(rows []row) (names []string) {
	for _, r := range rows {
		names = append(names, r.name)
	}
	return names
}

func chooseRows(names []string) ([]row, error) {
	known := namesOf(allRows)
	for _, name := range names {
		if !slices.Contains(known, name) {
			return nil, fmt.Errorf("there is no row %q; choose from %s", name, strings.Join(known, ", "))
		}
	}
	return slices.DeleteFunc(slices.Clone(allRows), func(r row) bool { return !slices.Contains(names, r.name) }), nil
}

// trialsOf returns what the rows need measured on one system.
func trialsOf(rows []row, s system) (trials []trial) {
	for _, r := range rows {
		for _, c := range r.checks {
			for _, t := range append(against(c.dibs), c.others...) {
				if t.system == s && !slices.Contains(trials, t) {
					trials = append(trials, t)
				}
			}
		}
	}
	return trials
}

// verdict is a check with its figures.
type verdict struct {
	ours, theirs float64
	other        trial   // whose figure theirs is
	ratio        float64 // ours alone, if there are no others
	met          bool
}

func (c check) judge(f *figures) (v verdict, measured bool) {
	if !f.has(c.dibs) {
		return v, false
	}
	v.ours = c.metric.of(f, c.dibs)
	v.ratio = v.ours
	for i, other := range c.others {
		if !f.has(other) {
			return v, false
		}
		if theirs := c.metric.of(f, other); i == 0 || c.metric.asGood(theirs, v.theirs) {
			v.theirs, v.other, v.ratio = theirs, other, v.ours/theirs
		}
	}
	v.met = c.metric.asGood(v.ratio, c.factor)
	return v, true
}
