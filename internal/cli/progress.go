package cli

import (
	"io"
	"os"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"
)

const progressRedraw = 100 * time.Millisecond

// terminalWidth is zero unless w is a terminal.
func terminalWidth(w io.Writer) int {
	if file, ok := w.(*os.File); ok {
		if width, _, err := term.GetSize(int(file.Fd())); err == nil {
			return width
		}
	}
	return 0
}

// newProgress returns a bar that is drawn only if w is a terminal, and erased
// by its Close. A total of -1 means unknown. Move it with Add or Set64, or
// write to it.
func newProgress(w io.Writer, label string, total int64, options ...progressbar.Option) *progressbar.ProgressBar {
	if terminalWidth(w) == 0 {
		w = io.Discard
	}
	return progressbar.NewOptions64(total, append([]progressbar.Option{
		progressbar.OptionSetWriter(w),
		progressbar.OptionSetDescription(label),
		progressbar.OptionThrottle(progressRedraw),
		progressbar.OptionSetSpinnerChangeInterval(0), // any other value starts a goroutine
		progressbar.OptionShowCount(),
		progressbar.OptionClearOnFinish(),
	}, options...)...)
}
