package web_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/dibs/dibs/transport/web"
)

func request(method, path, etag string) *httptest.ResponseRecorder {
	r, w := httptest.NewRequest(method, path, nil), httptest.NewRecorder()
	r.Header.Set("If-None-Match", etag)
	web.Handler().ServeHTTP(w, r)
	return w
}

func TestFilesComeWithTheirTypeAndThePolicy(t *testing.T) {
	for path, contentType := range map[string]string{
		"/": "text/html", "/assets/js/main.js": "text/javascript", "/assets/css/theme.css": "text/css", "/assets/icon.svg": "image/svg+xml",
	} {
		w := request(http.MethodGet, path, "")
		if w.Code != http.StatusOK || !strings.HasPrefix(w.Header().Get("Content-Type"), contentType) {
			t.Errorf("%s: status %d, type %q", path, w.Code, w.Header().Get("Content-Type"))
		}
		if policy := w.Header().Get("Content-Security-Policy"); !strings.HasPrefix(policy, "default-src 'none';") || strings.Contains(policy, "unsafe") {
			t.Errorf("%s: policy %q", path, policy)
		}
		if again := request(http.MethodGet, path, w.Header().Get("ETag")); again.Code != http.StatusNotModified {
			t.Errorf("%s with its ETag: status %d", path, again.Code)
		}
	}
}

func TestOnlyFilesAreServed(t *testing.T) {
	for _, path := range []string{"/assets/", "/assets/js", "/assets/missing.js", "/assets/../web.go", "/../web.go"} {
		if w := request(http.MethodGet, path, ""); w.Code != http.StatusNotFound {
			t.Errorf("%s: status %d", path, w.Code)
		}
	}
	if w := request(http.MethodPost, "/", ""); w.Code != http.StatusMethodNotAllowed {
		t.Errorf("POST: status %d", w.Code)
	}
}
