package cli

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/internal/cli/deputy"
	"github.com/dibs/dibs/transport/lithos"
	"github.com/dibs/dibs/transport/loop"
	"github.com/dibs/dibs/transport/mcp"
	"github.com/dibs/dibs/transport/mcpkit"
	"github.com/dibs/dibs/transport/tirith"
)

// ownerTimeoutFlag belongs to whichever process serves the Tirith tools.
func ownerTimeoutFlag(flags *pflag.FlagSet) (value func() time.Duration) {
	secs := dibs.Seconds(tirith.DefaultOwnerTimeout)
	secondsFlag(flags, &secs, "tirith-owner-timeout", "how long a silent Tirith agent keeps its tasks; 0 for good")
	return func() time.Duration { return time.Duration(secs) * time.Second }
}

func mcpCommand() *cobra.Command {
	dialect, leaseSecs := "native", dibs.Seconds(dibs.DefaultWorkTTL)
	cmd := &cobra.Command{
		Use:   "mcp",
		Short: "Serve MCP on standard input and output",
		Long: `Serve the board's tools to one MCP client, failing over between the nodes. It
starts and lists its tools even while no node answers.

It holds the agent's native claims and path locks on a short lease, which it
renews up to the TTL that the agent asked for. So the work of an agent that died
is free within --lease, and that of one that stalled is free at its TTL.`,
		Example: `  claude mcp add dibs -- dibs mcp
  dibs mcp --addr 10.0.0.1:7400,10.0.0.2:7400,10.0.0.3:7400 --dialect lithos`,
		Args: cobra.NoArgs,
	}
	flags := addClientFlags(cmd)
	ownerTimeout := ownerTimeoutFlag(cmd.Flags())
	dialects := map[string]func() mcpkit.Toolset{
		"native": mcp.Tools, "lithos": lithos.Tools, "loop": loop.Tools,
		"tirith": func() mcpkit.Toolset { return tirith.ToolsWithOwnerTimeout(ownerTimeout()) },
	}
	choiceFlag(cmd, &dialect, "dialect", "whose tools to serve", slices.Sorted(maps.Keys(dialects))...)
	secondsFlag(cmd.Flags(), &leaseSecs, "lease", "how long a claim outlives this process")
	fromEnv(cmd.Flags(), "dialect", "tirith-owner-timeout")
	addCompletions(cmd, flags)

	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if leaseSecs == 0 {
			return usagef("--lease must be at least 1s")
		}
		// An outage can wait for the first call, but a mistake in the set-up shows now.
		if _, err := flags.dialOptions(); err != nil {
			return err
		}
		if err := dibs.CheckBoard(cmp.Or(flags.board, dibs.DefaultBoard)); err != nil {
			return err
		}
		client := dibs.NewClient(deputy.New(flags.dial, time.Duration(leaseSecs)*time.Second)).With(flags.scope())
		defer client.Close()
		err := mcpkit.Stdio(cmd.Context(), dialects[dialect](), client, cmd.InOrStdin(), cmd.OutOrStdout())
		if cmd.Context().Err() != nil {
			return nil // a signal is how clients stop a server
		}
		return err
	}
	return cmd
}
