package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/internal/node"
	"github.com/dibs/dibs/transport/remote"
)

const (
	probePatience   = 5 * time.Second // passes a frozen node by
	backupPatience  = time.Minute     // without a byte; a follower may catch up first
	maxRefusalBytes = 64 << 10
)

// dataSummary is what backup, restore and recover report.
type dataSummary struct {
	Path   string    `json:"path"`
	Boards int       `json:"boards"`
	Tasks  int       `json:"tasks"`
	AsOf   dibs.Time `json:"as_of"`
}

func (s *session) answerData(verb, path string, held node.Summary) error {
	return s.answer(dataSummary{path, held.Boards, held.Tasks, held.Time}, "%s %s on %s, as of %s, to %s.",
		verb, plural(held.Tasks, "task"), plural(held.Boards, "board"), moment(held.Time), path)
}

func backupCommand() *cobra.Command {
	return clientCommand(&cobra.Command{
		Use:   "backup FILE",
		Short: "Save every board of a live cluster",
		Long: `Save every board, with each write that was acknowledged before now. FILE is
replaced only by a backup that was read back whole. It holds claim tokens, so
only its owner may read it. Needs an admin token.`,
		Example: "  dibs backup dibs.backup",
		Args:    takes("FILE"),
	}, func(s *session, args []string) error {
		path := args[0]
		if info, err := os.Lstat(path); path == "" || err == nil && !info.Mode().IsRegular() {
			return usagef("%q cannot be replaced by a backup; name a plain file", path)
		}
		file, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+".*") // mode 0600
		if err != nil {
			return fmt.Errorf("cannot write in %s: %w", filepath.Dir(path), cmp.Or(errors.Unwrap(err), err))
		}
		defer os.Remove(file.Name())
		defer file.Close()

		held, err := backUpAnyNode(s, file)
		if err != nil {
			return err
		}
		if err := cmp.Or(file.Sync(), file.Close()); err != nil {
			return err
		}
		if err := renameDurably(file.Name(), path); err != nil {
			return err
		}
		return s.answerData("Saved", path, held)
	})
}

func renameDurably(from, to string) error {
	if err := os.Rename(from, to); err != nil || runtime.GOOS == "windows" { // which cannot sync a folder
		return err
	}
	dir, err := os.Open(filepath.Dir(to))
	if err != nil {
		return err
	}
	defer dir.Close()
	return dir.Sync()
}

// backUpAnyNode tries the nodes in turn, until one's backup passes the check.
func backUpAnyNode(s *session, file *os.File) (held node.Summary, err error) {
	opts, err := s.flags.dialOptions()
	if err != nil {
		return held, err
	}
	for i, addr := range s.flags.addrs() {
		if i > 0 {
			s.remark("dibs: %v; trying the next node", err)
		}
		if _, err := file.Seek(0, io.SeekStart); err != nil {
			return held, err
		}
		if err := file.Truncate(0); err != nil {
			return held, err
		}
		bar := newProgress(s.errOut, "Saving", -1, progressbar.OptionShowBytes(true))
		err = download(s.ctx, addr, opts, io.MultiWriter(file, bar))
		_ = bar.Close()
		if err == nil {
			if held, err = readBackup(s, file, "Checking", node.VerifyBackup); err == nil {
				return held, nil
			}
		}
		_, ourDisk := errors.AsType[*os.PathError](err)
		if ourDisk || s.ctx.Err() != nil || exitCode(err) == exitDenied {
			return held, cmp.Or(s.ctx.Err(), err)
		}
		err = fmt.Errorf("back up %s: %w", addr, err)
	}
	return held, err
}

func download(ctx context.Context, addr string, opts remote.Options, to io.Writer) error {
	base := strings.TrimSuffix(addr, "/")
	if !strings.Contains(addr, "://") {
		if base = "http://" + addr; opts.TLS != nil {
			base = "https://" + addr
		}
	}
	client := &http.Client{
		Transport:     &http.Transport{TLSClientConfig: opts.TLS, DisableKeepAlives: true},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	err := fetch(ctx, client, base+"/healthz", "", probePatience, io.Discard)
	if err == nil {
		err = fetch(ctx, client, base+"/v1/backup", opts.Token, backupPatience, to)
	}
	if _, refused := errors.AsType[*dibs.Error](err); err != nil && !refused {
		return &dibs.Error{Code: dibs.ErrUnavailable, Message: err.Error(), Cause: err}
	}
	return err
}

// fetch copies the body of a GET, and gives up when nothing has come for patience.
func fetch(ctx context.Context, client *http.Client, url, token string, patience time.Duration, to io.Writer) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	stall := time.AfterFunc(patience, func() { cancel(fmt.Errorf("nothing came for %s", span(patience))) })
	defer stall.Stop()

	req, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	if token != "" {
		req.Header.Set("Authorization", "Bearer "+token)
	}
	resp, err := client.Do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		refusal := new(dibs.Error)
		if json.UnmarshalRead(io.LimitReader(resp.Body, maxRefusalBytes), refusal) != nil || refusal.Code == "" {
			return fmt.Errorf("%s answers %s", url, resp.Status)
		}
		return refusal
	}
	_, err = io.Copy(io.MultiWriter(to, onWrite(func(int) error { stall.Reset(patience); return nil })), resp.Body)
	return err
}

// onWrite is a writer that is only told how many bytes pass.
type onWrite func(n int) error

func (f onWrite) Write(p []byte) (int, error) { return len(p), f(len(p)) }

// readBackup gives read the whole of file, with progress, until an interrupt.
func readBackup(s *session, file *os.File, doing string, read func(io.Reader) (node.Summary, error)) (node.Summary, error) {
	info, err := file.Stat()
	if err != nil {
		return node.Summary{}, err
	}
	var backup io.Reader = file // as it comes, if it is a pipe
	size := int64(-1)
	if info.Mode().IsRegular() {
		backup, size = io.NewSectionReader(file, 0, info.Size()), max(info.Size(), 1)
	}
	bar := newProgress(s.errOut, doing, size, progressbar.OptionShowBytes(true))
	defer bar.Close()
	return read(io.TeeReader(backup, onWrite(func(n int) error {
		_ = bar.Add(n)
		return s.ctx.Err()
	})))
}
