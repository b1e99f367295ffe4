package cli

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
	"os/user"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/transport/remote"
)

const (
	defaultAddr  = "127.0.0.1:7400"
	dialPatience = time.Second // so that a script may go on right after "dibs serve &"
)

// clientFlags are the flags of every command that talks to a cluster.
type clientFlags struct {
	addr      string // as given; see addrs
	board     string
	agent     string
	json      bool
	tokenFile string
	tls       bool
	caFile    string
}

// clientCommand gives cmd the client flags, and makes it call run with a client
// of the chosen board and agent.
func clientCommand(cmd *cobra.Command, run func(s *session, args []string) error) *cobra.Command {
	flags := addClientFlags(cmd)
	addCompletions(cmd, flags)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		client, err := flags.dial(cmd.Context())
		if err != nil {
			return err
		}
		defer client.Close()
		return run(newSession(cmd, flags, client), args)
	}
	return cmd
}

// addClientFlags is for a command that dials by itself; most use clientCommand.
func addClientFlags(cmd *cobra.Command) *clientFlags {
	f, flags := new(clientFlags), cmd.Flags()
	flags.StringVar(&f.addr, "addr", "", "the nodes, as `HOST:PORT,...` (default "+defaultAddr+")")
	flags.StringVar(&f.board, "board", "", "the `BOARD` to use (default \""+dibs.DefaultBoard+"\")")
	flags.StringVar(&f.agent, "agent", "", "the `NAME` to act under (default USER@HOST)")
	addJSONFlag(cmd, &f.json)
	flags.StringVar(&f.tokenFile, "token-file", "", "read the bearer token from `FILE`, not from $DIBS_TOKEN")
	flags.BoolVar(&f.tls, "tls", false, "connect with TLS")
	flags.StringVar(&f.caFile, "tls-ca", "", "connect with TLS, and trust the certificates in `FILE`")
	fromEnv(flags, "addr", "board", "agent", "token-file", "tls", "tls-ca")
	return f
}

func addJSONFlag(cmd *cobra.Command, asJSON *bool) {
	cmd.Flags().BoolVar(asJSON, "json", false, "print JSON")
	fromEnv(cmd.Flags(), "json")
}

// addrs returns the nodes to try, the default one if none was given.
func (f *clientFlags) addrs() []string {
	if addrs := strings.FieldsFunc(f.addr, func(r rune) bool { return r == ',' || r == ' ' }); len(addrs) > 0 {
		return addrs
	}
	return []string{defaultAddr}
}

// bearerToken is empty when none was given.
func (f *clientFlags) bearerToken() (string, error) {
	if f.tokenFile == "" {
		return strings.TrimSpace(os.Getenv("DIBS_TOKEN")), nil
	}
	text, err := readTextFile(f.tokenFile)
	if err != nil {
		return "", usagef("--token-file: %w", err)
	}
	words := strings.Fields(text)
	if len(words) != 1 {
		return "", usagef("--token-file: %s must hold one bearer token and nothing else", f.tokenFile)
	}
	return words[0], nil
}

// tlsConfig is nil when TLS was not asked for.
func (f *clientFlags) tlsConfig() (*tls.Config, error) {
	if !f.tls && f.caFile == "" {
		return nil, nil
	}
	config := new(tls.Config)
	if f.caFile != "" {
		pem, err := os.ReadFile(f.caFile)
		if err != nil {
			return nil, usagef("--tls-ca: %w", err)
		}
		if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM(pem) {
			return nil, usagef("--tls-ca: %s holds no PEM certificate", f.caFile)
		}
	}
	return config, nil
}

func (f *clientFlags) scope() dibs.Scope {
	scope := dibs.Scope{Board: f.board, Agent: f.agent}
	if scope.Agent == "" {
		scope.Agent = defaultAgent()
	}
	return scope
}

// environ lets a dibs that our child runs reach the same board as the same agent.
func (f *clientFlags) environ() []string {
	env := []string{"DIBS_ADDR=" + strings.Join(f.addrs(), ","), "DIBS_BOARD=" + cmp.Or(f.board, dibs.DefaultBoard),
		"DIBS_AGENT=" + f.scope().Agent, fmt.Sprint("DIBS_TLS=", f.tls)}
	for variable, path := range map[string]string{"DIBS_TOKEN_FILE": f.tokenFile, "DIBS_TLS_CA": f.caFile} {
		if absolute, err := filepath.Abs(path); path != "" && err == nil {
			env = append(env, variable+"="+absolute)
		}
	}
	return env
}

func defaultAgent() string {
	name := "someone"
	if u, err := user.Current(); err == nil {
		name = u.Username
	}
	if host, err := os.Hostname(); err == nil {
		name += "@" + host
	}
	return name
}

// dial returns a client of the chosen board and agent.
func (f *clientFlags) dial(ctx context.Context) (*dibs.Client, error) {
	for giveUp := time.Now().Add(dialPatience); ; time.Sleep(dialPatience / 10) {
		client, err := f.dialOnce(ctx)
		if !errors.Is(err, dibs.ErrUnavailable) || ctx.Err() != nil || time.Now().After(giveUp) {
			return client, err
		}
	}
}

func (f *clientFlags) dialOnce(ctx context.Context) (*dibs.Client, error) {
	opts, err := f.dialOptions()
	if err != nil {
		return nil, err
	}
	client, err := remote.Dial(ctx, f.addrs(), opts)
	if errors.Is(err, dibs.ErrUnavailable) {
		dibs.AsError(err).Message += "; start a node with dibs serve, or check --addr and --tls"
	}
	if err != nil {
		return nil, err
	}
	return client.With(f.scope()), nil
}

func (f *clientFlags) dialOptions() (opts remote.Options, err error) {
	if opts.Token, err = f.bearerToken(); err == nil {
		opts.TLS, err = f.tlsConfig()
	}
	return opts, err
}
