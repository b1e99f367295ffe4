package rest

import (
	"context"
	"io"
	"net/http"

	"github.com/dibs/dibs/transport/httpkit"
)

// BackupPath is where [Backup] is mounted, for admins only.
const BackupPath = Prefix + "backup"

// Backup answers with what write produces. A failure part way breaks the
// connection, so that half a backup never looks like a whole one.
func Backup(write func(context.Context, io.Writer) error) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !httpkit.Allow(w, r, http.MethodGet) {
			return
		}
		w.Header().Set("Content-Type", "application/octet-stream")
		w.Header().Set("Cache-Control", "no-store")
		body := &watchedWriter{Writer: w}
		if err := write(r.Context(), body); err != nil && body.begun {
			panic(http.ErrAbortHandler)
		} else if err != nil {
			httpkit.WriteError(w, err)
		}
	})
}

type watchedWriter struct {
	io.Writer
	begun bool
}

func (w *watchedWriter) Write(p []byte) (int, error) {
	w.begun = true
	return w.Writer.Write(p)
}
