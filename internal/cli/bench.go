package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/bench"
)

// failoverWorkload is chosen like a workload, but runs apart from them.
const failoverWorkload bench.Workload = "failover"

const benchCleanupTimeout = 30 * time.Second

// benchRun is the choice that the flags of "dibs bench" make.
type benchRun struct {
	*clientFlags
	workloads, interfaces []string
	clients               []int
	load                  bench.Load
	kills                 int
	dir                   string
}

type benchReport struct {
	Runs     []bench.Row     `json:"runs"`
	Failover *bench.Failover `json:"failover,omitzero"`
}

func benchCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "bench",
		Short: "Measure claims, pulls, reads and failover",
		Long: `Measure a cluster under a closed-loop load, for about a minute. The run fails on
any unexpected error, and if it ever sees two holders of one claim.

Without --addr it starts three nodes of its own, with default settings. With
--addr it writes to a fresh board, and deletes that if it has admin access.

Workloads:
  distinct  each client claims and releases a task of its own
  hot       all try to claim 8 tasks, and release what they get
  handoff   all wait for 8 tasks, and release them at once
  get       each reads a task, linearizably
  pull      each pulls a task and completes it
  failover  from SIGKILL of the leader to the next write; not with --addr`,
		Example: `  dibs bench
  dibs bench --workload distinct --interface stream,http --clients 1,64,1024
  dibs bench --addr 127.0.0.1:7401,127.0.0.1:7402,127.0.0.1:7403 --json`,
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	b, flags := &benchRun{clientFlags: addClientFlags(cmd)}, cmd.Flags()
	flags.Lookup("addr").Usage = "the nodes, as `HOST:PORT,...` (default: start three)"
	// Load goes to a cluster only if it is named on the command line.
	for _, name := range []string{"addr", "board", "agent"} {
		delete(flags.Lookup(name).Annotations, envAnnotation)
	}
	flags.Lookup("board").Hidden, flags.Lookup("agent").Hidden = true, true
	flags.StringSliceVarP(&b.workloads, "workload", "w", nil, "the `WORKLOADS` to run")
	flags.StringSliceVarP(&b.interfaces, "interface", "i", nil, "the `INTERFACES` to use: "+joinNames(bench.Interfaces))
	flags.IntSliceVarP(&b.clients, "clients", "c", []int{bench.DefaultClients}, fmt.Sprint("run with `N,...` clients, from 1 to ", bench.MaxClients))
	flags.IntVar(&b.kills, "kills", 3, "kill the leader `N` times")
	benchLoadFlags(cmd, &b.load, 2*time.Second)
	benchDirFlag(cmd, &b.dir)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error { return b.run(cmd) }
	cmd.AddCommand(benchScaleCommand(), benchPollsCommand(), benchSurveyCommand())
	return cmd
}

func benchLoadFlags(cmd *cobra.Command, load *bench.Load, duration time.Duration) {
	cmd.Flags().DurationVarP(&load.Duration, "duration", "d", duration, "measure each run for this `TIME`")
	cmd.Flags().DurationVar(&load.Warmup, "warmup", duration/4, "unmeasured `TIME` before each run")
}

func benchDirFlag(cmd *cobra.Command, dir *string) {
	cmd.Flags().StringVar(dir, "dir", "", "keep data under `DIR`, which should be on a real disk (default the temporary directory)")
}

func joinNames[T ~string](names []T) string {
	texts := make([]string, len(names))
	for i, name := range names {
		texts[i] = string(name)
	}
	return strings.Join(texts, ", ")
}

// chooseNames returns the known names that were given, or all if none was.
func chooseNames[T ~string](flag string, given []string, known []T) ([]T, error) {
	for _, name := range given {
		if !slices.Contains(known, T(name)) {
			return nil, usagef("--%s: %q is not one of %s", flag, name, joinNames(known))
		}
	}
	return slices.DeleteFunc(slices.Clone(known), func(name T) bool {
		return len(given) > 0 && !slices.Contains(given, string(name))
	}), nil
}

// plan turns the flags into runs.
func (b *benchRun) plan(cmd *cobra.Command) (cases []bench.Case, failover bool, err error) {
	if b.board != "" || b.agent != "" {
		return nil, false, usagef("bench makes up its own board and agents; leave --board and --agent out")
	}
	if b.kills < 1 {
		return nil, false, usagef("--kills must be 1 or more")
	}
	for _, b.load.Clients = range b.clients {
		if err := b.load.Check(); err != nil {
			return nil, false, usagef("--%w", err)
		}
	}
	workloads, err := chooseNames("workload", b.workloads, append(slices.Clone(bench.Workloads), failoverWorkload))
	if err != nil {
		return nil, false, err
	}
	interfaces, err := chooseNames("interface", b.interfaces, bench.Interfaces)
	if err != nil {
		return nil, false, err
	}
	failover = slices.Contains(b.workloads, string(failoverWorkload))
	if failover && b.addr != "" {
		return nil, false, usagef("failover kills nodes, so it needs a cluster of its own; leave --addr out")
	}
	if len(b.workloads)+len(b.interfaces) == 0 && !cmd.Flags().Changed("clients") {
		cases, failover = bench.DefaultCases(), b.addr == ""
	} else {
		cases = bench.Cases(slices.DeleteFunc(workloads, func(w bench.Workload) bool { return w == failoverWorkload }), interfaces, b.clients...)
	}
	if b.addr != "" && len(b.interfaces) == 0 {
		cases = slices.DeleteFunc(cases, func(c bench.Case) bool { return c.Interface == bench.Embedded })
	}
	if len(cases) == 0 && !failover {
		return nil, false, usagef("the Lithos dialect has no pull and no waiting; choose another workload")
	}
	return cases, failover, nil
}

func (b *benchRun) run(cmd *cobra.Command) error {
	cases, failover, err := b.plan(cmd)
	if err != nil {
		return err
	}
	var report benchReport
	if b.addr != "" {
		err = b.onGivenCluster(cmd, func(target bench.Target) error { return b.measure(cmd, target, cases, &report) })
	} else {
		err = onOwnCluster(cmd, b.dir, func(local *bench.Local) error {
			if err := b.measure(cmd, local.Target, cases, &report); err != nil || !failover {
				return err
			}
			result, err := local.Failover(cmd.Context(), b.kills)
			report.Failover = &result
			return err
		})
	}
	if err != nil {
		return err
	}
	if b.json {
		return printJSON(cmd.OutOrStdout(), report)
	}
	return report.print(cmd.OutOrStdout())
}

func (b *benchRun) measure(cmd *cobra.Command, target bench.Target, cases []bench.Case, report *benchReport) error {
	return eachWithProgress(cmd, cases, func(c bench.Case) error {
		row, err := target.Run(cmd.Context(), c, b.load.Warmup, b.load.Duration)
		report.Runs = append(report.Runs, row)
		return err
	})
}

func eachWithProgress[T any](cmd *cobra.Command, items []T, do func(T) error) error {
	bar := newProgress(cmd.ErrOrStderr(), "Measuring", int64(max(len(items), 1)))
	defer bar.Close()
	_ = bar.RenderBlank()
	for _, item := range items {
		if err := do(item); err != nil {
			return err
		}
		_ = bar.Add(1)
	}
	return nil
}

func onOwnCluster(cmd *cobra.Command, dir string, run func(*bench.Local) error) error {
	binary, err := os.Executable()
	if err != nil {
		return err
	}
	local, err := bench.StartLocal(cmd.Context(), binary, dir)
	if err != nil {
		return err
	}
	return errors.Join(run(local), local.Close())
}

func (b *benchRun) onGivenCluster(cmd *cobra.Command, run func(bench.Target) error) (err error) {
	// Dialling as other commands do gives their advice if nothing answers.
	client, err := b.dial(cmd.Context())
	if err != nil {
		return err
	}
	defer client.Close()
	target := bench.Target{Addrs: b.addrs(), Board: bench.FreshBoard(), Dir: b.dir}
	if _, err := client.Board(target.Board).Stats(cmd.Context()); err != nil {
		return err
	}
	if target.Token, err = b.bearerToken(); err != nil {
		return err
	}
	if target.TLS, err = b.tlsConfig(); err != nil {
		return err
	}
	err = run(target)

	ctx, cancel := context.WithTimeout(context.WithoutCancel(cmd.Context()), benchCleanupTimeout)
	defer cancel()
	if _, left := client.Board(target.Board).DeleteBoard(ctx, dibs.DeleteBoardRequest{Force: true}); left != nil {
		fmt.Fprintf(cmd.ErrOrStderr(), "The board was not deleted (%s). To delete it: dibs boards delete --force %s\n", oneLine(left.Error()), target.Board)
	}
	return err
}
