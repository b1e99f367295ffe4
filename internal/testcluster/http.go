package testcluster

import (
	"bufio"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
)

// Response is an HTTP answer that has been read whole.
type Response struct {
	Status int
	Header http.Header
	Body   string
}

// Decode stores the body in v.
func (r Response) Decode(t testing.TB, v any) {
	t.Helper()
	if err := json.Unmarshal([]byte(r.Body), v); err != nil {
		t.Fatalf("HTTP %d, %.300q: %v", r.Status, r.Body, err)
	}
}

// Do sends one request. The headers are names and values in turn.
func Do(t testing.TB, method, url, body string, headers ...string) Response {
	t.Helper()
	resp := send(t, method, url, body, headers)
	defer resp.Body.Close()
	text, err := io.ReadAll(resp.Body)
	if err != nil {
		t.Fatal(err)
	}
	return Response{resp.StatusCode, resp.Header, string(text)}
}

func send(t testing.TB, method, url, body string, headers []string) *http.Response {
	t.Helper()
	req, err := http.NewRequestWithContext(t.Context(), method, url, strings.NewReader(body))
	if err != nil {
		t.Fatal(err)
	}
	req.Close = true
	for i := 0; i < len(headers); i += 2 {
		req.Header.Set(headers[i], headers[i+1])
	}
	req.Host = req.Header.Get("Host")
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		t.Fatal(err)
	}
	return resp
}

// Event is one frame of server-sent events.
type Event struct{ ID, Name, Data string }

// Events opens a stream of server-sent events. Each call of next reads one
// frame; ok is false at the stream's end.
func Events(t testing.TB, url string, headers ...string) (next func() (event Event, ok bool)) {
	t.Helper()
	resp := send(t, http.MethodGet, url, "", headers)
	t.Cleanup(func() { resp.Body.Close() })
	if resp.StatusCode != http.StatusOK || resp.Header.Get("Content-Type") != "text/event-stream" {
		t.Fatalf("%s is no event stream: %s", url, resp.Status)
	}
	lines := bufio.NewScanner(resp.Body)
	return func() (event Event, ok bool) {
		fields := map[string]*string{"id": &event.ID, "event": &event.Name, "data": &event.Data}
		for lines.Scan() {
			if name, value, _ := strings.Cut(lines.Text(), ": "); fields[name] != nil {
				*fields[name], ok = value, true
			} else if lines.Text() == "" && ok {
				return event, true
			}
		}
		return event, false
	}
}
