package cli

import (
	"context"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/dibs/dibs/internal/localcluster"
	"github.com/dibs/dibs/internal/testcluster"
)

const serveToken = "token-0123456789abcdef"

func runServe(ctx context.Context, args ...string) error {
	root := rootCommand()
	root.SetArgs(append([]string{"serve"}, args...))
	root.SetErr(io.Discard)
	return root.ExecuteContext(ctx)
}

func TestServeRefusesBadFlags(t *testing.T) {
	empty := filepath.Join(t.TempDir(), "empty")
	if err := os.WriteFile(empty, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	ended, end := context.WithCancel(t.Context())
	end() // a node that wrongly starts stops at once
	for says, args := range map[string][]string{
		"not both":         {"--data", t.TempDir()},
		"NAME=HOST:PORT":   {"--peers", "127.0.0.1:1"},
		"no token":         {"--tokens-file", empty},
		"cannot read":      {"--tokens-file", serveToken},
		"secret is empty":  {"--cluster-secret-file", empty},
		"go together":      {"--tls-cert", empty},
		"not on loopback":  {"--advertise", "dibs.example:1"},
		"give --id":        {"--join", "127.0.0.1:1"},
		"not among":        {"--id", "n2", "--peers", "n1=127.0.0.1:1"},
		"election timeout": {"--election-timeout", "1ms"},
		"--max-connection": {"--max-connections", "-1"},
	} {
		err := runServe(ended, append(args, "--memory", "--listen", "127.0.0.1:0")...)
		if err == nil || exitCode(err) != exitUsage || !strings.Contains(err.Error(), says) || strings.Contains(err.Error(), serveToken) {
			t.Errorf("%q gave %v; want %q", args, err, says)
		}
	}
}

func TestServeTakesItsSettingsFromTheEnvironment(t *testing.T) {
	addrs, err := localcluster.FreeAddrs(1)
	if err != nil {
		t.Fatal(err)
	}
	for name, value := range map[string]string{"LISTEN": addrs[0], "DATA": t.TempDir(), "ID": "solo", "MAX_LEASE": "10m", "TOKENS": "ci write " + serveToken} {
		t.Setenv("DIBS_"+name, value)
	}
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	served := make(chan error, 1)
	go func() { served <- runServe(ctx) }()
	url := "http://" + addrs[0]
	testcluster.Eventually(t, "the node answers", func() bool {
		resp, err := http.Get(url + "/healthz")
		return len(served) > 0 || err == nil && resp.Body.Close() == nil
	})
	if len(served) > 0 {
		t.Fatal(<-served)
	}
	bearer := []string{"Authorization", "Bearer " + serveToken}
	if got := testcluster.Do(t, http.MethodGet, url+"/v1/status", ""); got.Status != http.StatusUnauthorized {
		t.Errorf("without a token: %+v", got)
	}
	if got := testcluster.Do(t, http.MethodGet, url+"/v1/status", "", bearer...); !strings.Contains(got.Body, `"id":"solo"`) {
		t.Errorf("the status is %+v", got)
	}
	if got := testcluster.Do(t, http.MethodPost, url+"/v1/path_lock", `{"agent":"a","paths":["x"],"ttl_secs":601}`, bearer...); got.Status != http.StatusBadRequest {
		t.Errorf("a lease past the longest gave %+v", got)
	}
	stop()
	if err := <-served; err != nil {
		t.Error(err)
	}
}
