package transport

import (
	"context"
	"net/http"
	"slices"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/dibs/dibs"
)

const maxScrapes = 4 // at one time

func (s *Server) registerMetrics() {
	add := promauto.With(s.opts.Metrics)
	s.turnedAway = add.NewCounterVec(prometheus.CounterOpts{
		Name: "dibs_http_refused_total", Help: "Requests refused before they reached a front end."}, []string{"code"})
	s.counted = newCountedBackend(s.node, add)
	add.NewGaugeFunc(prometheus.GaugeOpts{Name: "dibs_http_connections", Help: "Open connections, those of other nodes included."},
		func() float64 { return float64(s.listener.count()) })
	add.NewGaugeFunc(prometheus.GaugeOpts{Name: "dibs_http_requests_in_flight", Help: "Requests being served, waits and streams included."},
		func() float64 { return float64(s.calls.Load()) })
	add.NewGaugeFunc(prometheus.GaugeOpts{Name: "dibs_http_body_bytes", Help: "Bytes of long request bodies being served."},
		func() float64 { return float64(s.bodyBytes.Load()) })
}

func (s *Server) metricsHandler() http.Handler {
	return promhttp.HandlerFor(s.opts.Metrics, promhttp.HandlerOpts{MaxRequestsInFlight: maxScrapes})
}

// countedBackend counts calls. A success costs one atomic add.
type countedBackend struct {
	dibs.Backend
	calls        *prometheus.CounterVec
	ok, streamed [256]prometheus.Counter // by dibs.OpCode
}

func newCountedBackend(backend dibs.Backend, add promauto.Factory) *countedBackend {
	b := &countedBackend{Backend: backend, calls: add.NewCounterVec(prometheus.CounterOpts{
		Name: "dibs_calls_total", Help: "Calls over HTTP and MCP that reached the node, by outcome."}, []string{"op", "code"})}
	streamed := add.NewCounterVec(prometheus.CounterOpts{
		Name: "dibs_stream_calls_total", Help: "Calls that Go clients sent to this node."}, []string{"op"})
	for _, op := range slices.Concat(dibs.Ops, dibs.UnlistedOps) {
		b.ok[op.Code], b.streamed[op.Code] = b.calls.WithLabelValues(op.Name, "ok"), streamed.WithLabelValues(op.Name)
	}
	return b
}

func (b *countedBackend) Call(ctx context.Context, call *dibs.Call) (any, error) {
	reply, err := b.Backend.Call(ctx, call)
	switch {
	case err == nil:
		b.ok[call.Op.Code].Inc()
	case ctx.Err() != nil: // no fault of the node's, and no cause for an alert
		b.calls.WithLabelValues(call.Op.Name, "caller_left").Inc()
	default:
		b.calls.WithLabelValues(call.Op.Name, string(dibs.AsError(err).Code)).Inc()
	}
	return reply, err
}
