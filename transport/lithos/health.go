package lithos

import (
	"net/http"
	"time"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/transport/httpkit"
)

type component struct {
	Status string `json:"status"`
	Error  string `json:"error,omitzero"`
}

type health struct {
	Status     string    `json:"status"`
	Timestamp  dibs.Time `json:"timestamp"`
	Components struct {
		Coordination component `json:"coordination"`
	} `json:"components"`
}

// Health serves Lithos's health check, whose one component is well while ready says so.
func Health(ready func() bool) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		code, answer := http.StatusOK, health{Status: "ok", Timestamp: dibs.TimeOf(time.Now())}
		answer.Components.Coordination.Status = "ok"
		if !ready() {
			code, answer.Status = http.StatusServiceUnavailable, "degraded"
			answer.Components.Coordination = component{"unavailable", "this node is out of touch with a leader, catching up or stopping"}
		}
		httpkit.WriteJSON(w, code, &answer)
	})
}
