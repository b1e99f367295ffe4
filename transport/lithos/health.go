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

func serveHealth(w http.ResponseWriter, r *http.Request) {
	if !httpkit.Allow(w, r, http.MethodGet) {
		return
	}
	code, answer := http.StatusOK, health{Status: "ok", Timestamp: dibs.TimeOf(time.Now())}
	answer.Components.Coordination.Status = "ok"
	if node, err := httpkit.Client(r.Context()).Status(r.Context(), dibs.StatusRequest{}); err != nil || !node.Ready {
		code, answer.Status = http.StatusServiceUnavailable, "degraded"
		answer.Components.Coordination = component{"unavailable", "this node is stopping, out of touch with a leader, or still catching up"}
	}
	httpkit.WriteJSON(w, code, &answer)
}
