package transport

import (
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/dibs/dibs"
)

const (
	metricsPath = "/metrics"
	maxScrapes  = 4 // at one time
)

func (s *Server) registerMetrics() {
	add := promauto.With(s.opts.Metrics)
	s.turnedAway = add.NewCounterVec(prometheus.CounterOpts{
		Name: "dibs_http_refused_total", Help: "Requests refused before they reached a front end."}, []string{"code"})
	s.turnedAway.WithLabelValues(string(dibs.ErrOverloaded)) // so that an alert on it has a series from the start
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
