package server_test

import (
	"crypto/tls"
	"errors"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"go.uber.org/goleak"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/internal/auth"
	"github.com/dibs/dibs/internal/consensus"
	"github.com/dibs/dibs/internal/server"
	"github.com/dibs/dibs/internal/testcluster"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const token, secret = "token-0123456789abcdef", "secret-0123456789abcdef"

var tokens, _ = auth.Parse("ops admin " + token)

// Each of these is refused before a port is opened or an address dialled.
func TestUnsafeSettingsAreRefused(t *testing.T) {
	peers := []consensus.Peer{{Name: "n1", Address: "127.0.0.1:1"}}
	for _, c := range []struct {
		config server.Config
		says   string
	}{
		{server.Config{Listen: ":0", TrustedNetwork: true}, "--tokens-file"},
		{server.Config{Listen: "[::]:0", TLS: new(tls.Config)}, "--tokens-file"},
		{server.Config{Listen: "127.0.0.1:0", Advertise: "dibs.example:1"}, "--tokens-file"},
		{server.Config{Listen: "0.0.0.0:0", Tokens: tokens}, "--trusted-network"},
		{server.Config{Listen: ":0", Tokens: tokens, TrustedNetwork: true, Peers: peers}, "--cluster-secret-file"},
		{server.Config{Listen: "127.0.0.1:0", Tokens: tokens, Peers: peers}, "--cluster-secret-file"},
		{server.Config{Listen: "127.0.0.1:0", Tokens: tokens, ClusterSecret: token}, "different"},
		{server.Config{Listen: "127.0.0.1:0", ClusterSecret: "short"}, "16 or more"},
		{server.Config{Listen: ":0", Join: []string{"127.0.0.1:1"}}, "--advertise"},
		{server.Config{Listen: "7400"}, "HOST:PORT"},
	} {
		c.config.Dir = filepath.Join(t.TempDir(), "data")
		s, err := server.Start(c.config)
		if err == nil {
			s.Close()
		}
		if !errors.Is(err, server.ErrConfig) || !strings.Contains(err.Error(), c.says) || strings.Contains(err.Error(), token) {
			t.Errorf("%+v gave %v; want %q", c.config, err, c.says)
		}
		if _, err := os.Stat(c.config.Dir); err == nil {
			t.Errorf("%+v made its directory", c.config)
		}
	}
}

// loopbackTLS borrows httptest's certificate, which is good for 127.0.0.1.
func loopbackTLS() *tls.Config {
	lender := httptest.NewTLSServer(nil)
	defer lender.Close()
	return &tls.Config{Certificates: lender.TLS.Certificates, RootCAs: lender.Client().Transport.(*http.Transport).TLSClientConfig.RootCAs}
}

func TestClusterWithTLSAndTokensLogsNoSecret(t *testing.T) {
	file, err := os.Create(filepath.Join(t.TempDir(), "log"))
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	logger, config := slog.New(slog.NewTextHandler(file, &slog.HandlerOptions{Level: slog.LevelDebug})), loopbackTLS()
	cluster := testcluster.Start(t, 3, func(c *server.Config) {
		c.TLS, c.Tokens, c.ClusterSecret, c.Logger = config, tokens, secret, logger
	})
	cluster.Dial.TLS, cluster.Dial.Token = config, token
	client := cluster.Follower().Client().As("ana")
	if _, err := client.Create(t.Context(), dibs.CreateRequest{Title: "A"}); err != nil {
		t.Fatal(err)
	}
	pulled, err := client.Pull(t.Context(), dibs.PullRequest{})
	if err != nil || pulled.Claim == nil {
		t.Fatalf("pulled %+v, %v", pulled, err)
	}
	if plain := testcluster.Do(t, http.MethodGet, "http://"+cluster.Nodes[0].Addr+"/healthz", ""); plain.Status != http.StatusBadRequest {
		t.Errorf("plain HTTP gave %+v", plain)
	}
	for _, n := range cluster.Nodes {
		n.Stop()
	}
	logs, _ := os.ReadFile(file.Name())
	for _, hidden := range []string{token, secret, pulled.Claim.Token} {
		if len(logs) == 0 || strings.Contains(string(logs), hidden) {
			t.Errorf("the logs are empty or hold %s", hidden)
		}
	}
}

func TestStopEndsWaitsAndHandsOver(t *testing.T) {
	cluster := testcluster.Start(t, 3)
	leader, client := cluster.Leader(), cluster.Client()
	silent, err := net.Dial("tcp", leader.Addr)
	if err != nil {
		t.Fatal(err)
	}
	defer silent.Close()
	events := testcluster.Events(t, leader.URL+"/v1/events?after=0")
	var waiter sync.WaitGroup
	waiter.Go(func() {
		resp, err := http.Post(leader.URL+"/v1/task_pull", "", strings.NewReader(`{"agent":"ana","wait_secs":3600}`))
		if err != nil {
			t.Error(err)
			return
		}
		defer resp.Body.Close()
		if body, _ := io.ReadAll(resp.Body); resp.StatusCode != http.StatusServiceUnavailable || !strings.Contains(string(body), "stopping") {
			t.Errorf("the wait ended with %s: %s", resp.Status, body)
		}
	})
	testcluster.Eventually(t, "the pull waits", func() bool {
		stats, err := client.Stats(t.Context())
		return err == nil && stats.Waiters == 1
	})

	term := leader.Status().Term
	leader.Stop()
	waiter.Wait()
	if event, open := events(); open {
		t.Errorf("the event stream gave %+v", event)
	}
	// Without a handover, the term would rise only after an election timeout.
	var newest uint64
	for _, n := range cluster.Nodes {
		if n != leader {
			newest = max(newest, n.Status().Term)
		}
	}
	if newest <= term {
		t.Error("the leader stopped without handing over")
	}
	if created, err := client.Create(t.Context(), dibs.CreateRequest{Title: "A"}); err != nil || created.Task.State != dibs.StateReady {
		t.Errorf("after the stop: %+v, %v", created, err)
	}
}

func TestAFailedDiskEndsTheServer(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "data")
	s, err := server.Start(server.Config{Listen: "127.0.0.1:0", Dir: dir})
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	client, long := dibs.NewClient(s.Node()), dibs.CreateRequest{Title: "A", Description: strings.Repeat("x", dibs.MaxTextBytes)}
	if _, err = client.Create(t.Context(), long); err != nil {
		t.Fatal(err)
	}
	if err := os.RemoveAll(dir); err != nil { // so the log's next segment cannot be made
		t.Fatal(err)
	}
	for written := 0; err == nil; written++ {
		if _, err = client.Create(t.Context(), long); written > 200 {
			t.Fatal("the node goes on without its directory")
		}
	}
	if err := s.Wait(t.Context()); err == nil || !strings.Contains(err.Error(), "has stopped") || !strings.Contains(err.Error(), dir) {
		t.Errorf("the server ended with %v", err)
	}
}
