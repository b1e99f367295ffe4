package httpkit_test

import (
	"context"
	"net/http"
	"net/http/httptest"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"

	"github.com/dibs/dibs/transport/httpkit"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func serve(ctx context.Context, body func(context.Context, *httpkit.Stream)) *httptest.ResponseRecorder {
	w := httptest.NewRecorder()
	httpkit.ServeStream(w, httptest.NewRequestWithContext(ctx, http.MethodGet, "/", nil), body)
	return w
}

func TestTextCannotForgeAnEventAndIdleStreamsStayAlive(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var kept *httpkit.Stream
		w := serve(t.Context(), func(_ context.Context, s *httpkit.Stream) {
			kept = s
			if err := s.Send(httpkit.Event{ID: "1\n\n", Name: "a\rb", Data: []byte("x\r\n\nevent: forged")}); err != nil {
				t.Error(err)
			}
			time.Sleep(httpkit.KeepAlive + time.Second)
		})
		if want := "id: 1\nevent: ab\ndata: x\ndata: \ndata: event: forged\n\n: keepalive\n\n"; w.Body.String() != want {
			t.Errorf("got %q", w.Body)
		}
		if kept.Send(httpkit.Event{ID: "2"}) == nil {
			t.Error("a stream that had ended took an event")
		}
	})
}

func TestStreamsAreCappedAndEndAtAStop(t *testing.T) {
	stopping, stop := context.WithCancel(t.Context())
	ctx := httpkit.WithStreams(t.Context(), stopping, 1)
	nothing := func(context.Context, *httpkit.Stream) {}
	serve(ctx, func(streaming context.Context, _ *httpkit.Stream) {
		if w := serve(ctx, nothing); w.Code != http.StatusTooManyRequests {
			t.Errorf("a stream past the cap got %d", w.Code)
		}
		stop()
		<-streaming.Done()
	})
	if w := serve(ctx, nothing); w.Code != http.StatusOK {
		t.Errorf("a stream that ended kept its slot: %d", w.Code)
	}
}
