package server

import (
	"cmp"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/dibs/dibs/internal/node"
)

// nodeMetrics costs two observations for each log entry. The rest is read when scraped.
type nodeMetrics struct {
	registry        *prometheus.Registry
	latency, volume prometheus.Histogram
}

func newMetrics() *nodeMetrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(
		collectors.NewGoCollector(collectors.WithGoCollectorRuntimeMetrics(collectors.MetricsGC)),
		collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	add := promauto.With(registry)
	return &nodeMetrics{
		registry: registry,
		latency: add.NewHistogram(prometheus.HistogramOpts{Name: "dibs_commit_seconds",
			Help: "Time to commit one log entry, as the leader.", Buckets: prometheus.ExponentialBuckets(125e-6, 2, 16)}),
		volume: add.NewHistogram(prometheus.HistogramOpts{Name: "dibs_commit_commands",
			Help: "Commands that shared one log entry.", Buckets: prometheus.ExponentialBuckets(1, 2, 14)}),
	}
}

func (m *nodeMetrics) noteCommit(commands int, took time.Duration) {
	m.latency.Observe(took.Seconds())
	m.volume.Observe(float64(commands))
}

func (m *nodeMetrics) watch(n *node.Node) { m.registry.MustRegister(collector{n}) }

type collector struct{ node *node.Node }

// Describe sends nothing, which lets the set of members' series change.
func (collector) Describe(chan<- *prometheus.Desc) {}

func (c collector) Collect(out chan<- prometheus.Metric) {
	send := func(kind prometheus.ValueType, labels prometheus.Labels, name, help string, value float64) {
		out <- prometheus.MustNewConstMetric(prometheus.NewDesc("dibs_"+name, help, nil, labels), kind, value)
	}
	gauge := func(name, help string, value float64) { send(prometheus.GaugeValue, nil, name, help, value) }
	counter := func(name, help string, value uint64) { send(prometheus.CounterValue, nil, name, help, float64(value)) }

	g, counts := c.node.Gauges(), c.node.Counters()
	raft := g.Raft
	leading := raft.Leader.Name == raft.Name
	gauge("ready", "1 if in touch with a leader and caught up.", oneIf(c.node.Ready()))
	gauge("raft_leader", "1 on the leader.", oneIf(leading))
	gauge("raft_has_leader", "1 if a leader is known.", oneIf(raft.Leader.Name != ""))
	gauge("raft_term", "Rises with each election.", float64(raft.Term))
	gauge("raft_members", "Nodes in the cluster.", float64(len(raft.Members)))
	gauge("raft_last_index", "The last entry in this node's log.", float64(raft.LastIndex))
	gauge("raft_commit_index", "The last entry known to be committed.", float64(raft.CommitIndex))
	gauge("raft_applied_index", "The last entry applied to the boards.", float64(raft.AppliedIndex))
	gauge("raft_snapshot_index", "The last entry in the newest snapshot.", float64(raft.SnapshotIndex))
	gauge("raft_snapshot_bytes", "Size of the newest snapshot.", float64(raft.SnapshotBytes))
	gauge("raft_log_bytes", "Size of the log on disk.", float64(raft.LogBytes))
	lag := map[string]uint64{} // a node and its replacement may share a name for a while
	for _, member := range raft.Members {
		if leading {
			lag[member.Name] = max(lag[member.Name], member.Lag)
		}
	}
	for name, entries := range lag {
		send(prometheus.GaugeValue, prometheus.Labels{"member": name}, "raft_member_lag",
			"Entries that a member has not acknowledged; on the leader only.", float64(entries))
	}

	gauge("boards", "Boards.", float64(g.Boards))
	gauge("tasks", "Tasks on all boards.", float64(g.Tasks))
	gauge("live_claims", "Claims that have not expired.", float64(g.LiveClaims))
	gauge("waiters", "Calls queued for a task or path.", float64(g.Waiters))
	gauge("watchers", "Calls waiting for events on this node.", float64(g.Watchers))
	gauge("streams", "Open streams from Go clients and followers.", float64(g.Streams))
	gauge("sessions", "Go clients and nodes whose last replies are remembered.", float64(g.Sessions))
	gauge("remembered_replies", "Replies kept for request ids.", float64(g.Remembered))
	gauge("queued_commands", "Calls waiting for the leader's next log entry.", float64(g.Queued))
	for ending, calls := range counts.Calls {
		send(prometheus.CounterValue, prometheus.Labels{"op": ending.Op, "code": cmp.Or(string(ending.Code), "ok")},
			"calls_total", "Calls that clients made of this node, by outcome.", float64(calls))
	}
	counter("ticks_total", "Entries written only because a deadline was due.", counts.Ticks)
	counter("forwarded_total", "Attempts and read barriers sent on to the leader.", counts.Forwarded)
	counter("overloaded_total", "Attempts that the leader's queue had no room for.", counts.Overloaded)
	counter("abandoned_total", "Waits whose caller went away.", counts.Abandoned)
}

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}
