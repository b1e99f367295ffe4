package cli

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/internal/auth"
	"github.com/dibs/dibs/internal/consensus"
	"github.com/dibs/dibs/internal/server"
	"github.com/dibs/dibs/transport"
)

const defaultDataDir = "./dibs-data"

// serveFlags are a server.Config, and the flags that take work to become part of it.
type serveFlags struct {
	server.Config
	ownerTimeout              func() time.Duration
	memory                    bool
	peers                     []string
	tokensFile, secretFile    string
	certFile, keyFile, caFile string
	logLevel, logFormat       string
}

func newServeCommand() *cobra.Command {
	var f serveFlags
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Run a node",
		Long: `Run a node: HTTP, MCP, the web board and Raft, all on one port.

Off loopback it needs tokens, TLS (or --trusted-network) and, in a cluster, a
cluster secret. Secrets come from files, or from DIBS_TOKENS and
DIBS_CLUSTER_SECRET. SIGTERM hands leadership over and stops the node.`,
		Example: `  dibs serve
  dibs serve --id n1 --listen 127.0.0.1:7401 --data ./n1 --peers n1=127.0.0.1:7401,n2=127.0.0.1:7402,n3=127.0.0.1:7403
  dibs serve --id n4 --listen 127.0.0.1:7404 --data ./n4 --join 127.0.0.1:7401`,
		Args: takes(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if f.memory && cmd.Flags().Changed("data") {
				return usagef("give --data or --memory, not both")
			}
			if err := f.complete(cmd.ErrOrStderr()); err != nil {
				return usagef("%w", err)
			}
			return serve(cmd.Context(), f.Config)
		},
	}
	f.addTo(cmd)
	return cmd
}

func serve(ctx context.Context, config server.Config) error {
	slog.SetDefault(config.Logger)
	var pacer sync.WaitGroup
	defer pacer.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	pacer.Go(func() { server.PaceGC(ctx) })

	s, err := server.Start(config)
	if errors.Is(err, server.ErrConfig) || errors.Is(err, consensus.ErrSettings) {
		return usagef("%w", err)
	} else if err == nil {
		err = s.Wait(ctx)
	}
	if err != nil {
		return &exitError{exitFailure, err}
	}
	return nil
}

func (f *serveFlags) addTo(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVar(&f.Listen, "listen", defaultAddr, "serve at `HOST:PORT`")
	flags.StringVar(&f.Dir, "data", defaultDataDir, "keep the data in `DIR`")
	flags.BoolVar(&f.memory, "memory", false, "keep nothing on disk")
	flags.StringVar(&f.ID, "id", "", "this node's `NAME` (default the one in its data, or "+consensus.DefaultName+")")
	flags.StringSliceVar(&f.peers, "peers", nil, "form a cluster of `NAME=HOST:PORT,...`, this node included")
	flags.StringSliceVar(&f.Join, "join", nil, "join the running cluster at `HOST:PORT,...`")
	flags.StringVar(&f.Advertise, "advertise", "", "the `HOST:PORT` at which others reach this node (default from --peers or --listen)")

	flags.StringVar(&f.tokensFile, "tokens-file", "", "accept only the bearer tokens in `FILE`, each a line NAME ACCESS TOKEN [BOARD,...]")
	flags.StringVar(&f.secretFile, "cluster-secret-file", "", "read the secret that nodes share from `FILE`")
	flags.StringVar(&f.certFile, "tls-cert", "", "serve TLS with the certificate chain in `FILE`")
	flags.StringVar(&f.keyFile, "tls-key", "", "the certificate's private key is in `FILE`")
	flags.StringVar(&f.caFile, "tls-ca", "", "check other nodes by the certificates in `FILE` (default the system's)")
	flags.BoolVar(&f.TrustedNetwork, "trusted-network", false, "serve without TLS off loopback, since nobody can listen in")
	flags.StringSliceVar(&f.AllowHosts, "allow-host", nil, "also answer to `NAME,...`, such as a proxy's")

	flags.DurationVar(&f.DefaultLease, "default-lease", 0, fmt.Sprintf("the lease of a claim that names none (default %v)", dibs.DefaultLease))
	flags.DurationVar(&f.MaxLease, "max-lease", 0, fmt.Sprintf("the longest lease (default %v)", dibs.DefaultMaxLease))
	f.ownerTimeout = ownerTimeoutFlag(flags)
	flags.DurationVar(&f.ElectionTimeout, "election-timeout", consensus.DefaultElectionTimeout, "how long a silent leader is tolerated")
	flags.Int64Var(&f.SnapshotBytes, "snapshot-bytes", consensus.DefaultSnapshotBytes, "take a snapshot after `N` bytes of log")
	flags.Int64Var(&f.TrailingBytes, "trailing-bytes", consensus.DefaultTrailingBytes, "keep `N` bytes of log before a snapshot, for followers that lag")
	flags.IntVar(&f.MaxConns, "max-connections", transport.DefaultMaxConns, "keep at most `N` connections open")

	f.logLevel, f.logFormat = "info", "text"
	choiceFlag(cmd, &f.logLevel, "log-level", "the least that is logged", "debug", "info", "warn", "error")
	choiceFlag(cmd, &f.logFormat, "log-format", "how logs are written", "text", "json")
	flags.BoolVar(&f.Pprof, "pprof", false, "serve profiles to admins at /debug/pprof/")

	flags.VisitAll(func(flag *pflag.Flag) { fromEnv(flags, flag.Name) })
}

// complete fills in the rest of the Config.
func (f *serveFlags) complete(logTo io.Writer) error {
	if f.memory {
		f.Dir = ""
	} else if f.Dir == "" {
		return errors.New("--data is empty; name a directory, or give --memory to keep nothing")
	}
	f.TirithOwnerTimeout = new(f.ownerTimeout())
	for _, peer := range f.peers {
		name, address, ok := strings.Cut(strings.TrimSpace(peer), "=")
		if !ok {
			return fmt.Errorf("--peers: write %.80q as NAME=HOST:PORT", peer)
		}
		f.Peers = append(f.Peers, consensus.Peer{Name: name, Address: address})
	}
	var level slog.Level
	if err := level.UnmarshalText([]byte(f.logLevel)); err != nil {
		return err
	}
	options := &slog.HandlerOptions{Level: level}
	if f.Logger = slog.New(slog.NewTextHandler(logTo, options)); f.logFormat == "json" {
		f.Logger = slog.New(slog.NewJSONHandler(logTo, options))
	}
	return errors.Join(f.readTokens(), f.readClusterSecret(), f.readCertificate())
}

// secretText prefers the file. It does not name one that is missing, in case a
// secret was given in place of its path.
func secretText(flag, file, variable string) (text, source string, err error) {
	if file == "" {
		return os.Getenv(variable), variable, nil
	}
	content, err := os.ReadFile(file)
	if pathErr, ok := errors.AsType[*os.PathError](err); ok {
		return "", "", fmt.Errorf("%s: cannot read that file: %w", flag, pathErr.Err)
	}
	return string(content), file, err
}

func (f *serveFlags) readTokens() error {
	text, source, err := secretText("--tokens-file", f.tokensFile, "DIBS_TOKENS")
	if err != nil || text == "" && f.tokensFile == "" {
		return err
	}
	if f.Tokens, err = auth.Parse(text); err != nil {
		return fmt.Errorf("%s: %w", source, err)
	}
	return nil
}

func (f *serveFlags) readClusterSecret() error {
	text, source, err := secretText("--cluster-secret-file", f.secretFile, "DIBS_CLUSTER_SECRET")
	if f.ClusterSecret = strings.TrimSpace(strings.TrimPrefix(text, "\uFEFF")); err == nil && f.secretFile != "" && f.ClusterSecret == "" {
		return fmt.Errorf("%s: the cluster secret is empty", source)
	}
	return err
}

func (f *serveFlags) readCertificate() (err error) {
	if f.certFile == "" && f.keyFile == "" {
		return nil // DIBS_TLS_CA alone may be meant for the client commands
	}
	if f.certFile == "" || f.keyFile == "" {
		return errors.New("--tls-cert and --tls-key go together")
	}
	pair, err := tls.LoadX509KeyPair(f.certFile, f.keyFile)
	if err != nil {
		return fmt.Errorf("--tls-cert and --tls-key: %w", err)
	}
	if f.TLS, err = (&clientFlags{tls: true, caFile: f.caFile}).tlsConfig(); err == nil {
		f.TLS.Certificates = []tls.Certificate{pair}
	}
	return err
}
