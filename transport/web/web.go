// Package web serves the web board: a page of plain ES modules and CSS,
// embedded in the binary, which uses the same HTTP API as any other client.
//
// Its invariants:
//   - the files hold no board's data, so they are served without a token;
//   - the page loads nothing from another origin and never parses text as
//     markup, and its Content-Security-Policy has the browser enforce both;
//   - a page left open on an idle board adds nothing to the log;
//   - what the page asks for and draws is bounded, whatever the board's size.
package web

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"fmt"
	"net/http"
	"path"
	"time"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/transport/httpkit"
)

//go:embed index.html assets
var files embed.FS

// With Trusted Types required and no policy allowed, innerHTML and its kin throw.
const securityPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

// Not package mime's table, which the Windows registry can change, and a
// browser refuses a module of the wrong type.
var contentTypes = map[string]string{
	".html": "text/html; charset=utf-8",
	".css":  "text/css; charset=utf-8",
	".js":   "text/javascript; charset=utf-8",
	".svg":  "image/svg+xml",
}

// Handler serves the page at / and its files under /assets/. The page's URLs
// are relative, so under a stripped /b/{board} prefix it shows that board.
func Handler() http.Handler { return http.HandlerFunc(serveFile) }

func serveFile(w http.ResponseWriter, r *http.Request) {
	name := path.Join(".", r.URL.Path)
	if name == "." {
		name = "index.html"
	}
	content, err := files.ReadFile(name)
	if err != nil {
		httpkit.WriteError(w, dibs.Errorf(dibs.ErrNotFound, "the web board has no file %.100q", r.URL.Path))
		return
	}
	if r.Method != http.MethodHead && !httpkit.Allow(w, r, http.MethodGet) {
		return
	}
	header := w.Header()
	header.Set("Content-Type", contentTypes[path.Ext(name)])
	header.Set("Content-Security-Policy", securityPolicy)
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Referrer-Policy", "same-origin")
	// Checked at every load, so that an upgrade never mixes old and new modules.
	header.Set("Cache-Control", "no-cache")
	header.Set("ETag", fmt.Sprintf(`"%.12x"`, sha256.Sum256(content)))
	http.ServeContent(w, r, name, time.Time{}, bytes.NewReader(content))
}
