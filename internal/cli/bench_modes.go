package cli

import (
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/dibs/dibs/bench"
)

// benchMode completes a subcommand of bench that measures on a cluster of its own.
func benchMode[T any](cmd *cobra.Command, measure func(dir string) ([]T, error), layOut func([]T) *figureTable) *cobra.Command {
	var (
		asJSON bool
		dir    string
	)
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	fromEnv(cmd.Flags(), "json")
	benchDirFlag(cmd, &dir)
	cmd.Args, cmd.ValidArgsFunction = cobra.NoArgs, cobra.NoFileCompletions
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		results, err := measure(dir)
		if err != nil {
			return err
		}
		if asJSON {
			return printJSON(cmd.OutOrStdout(), results)
		}
		return layOut(results).print(cmd.OutOrStdout())
	}
	return cmd
}

// gatherOnOwnCluster joins what measure gives for each item.
func gatherOnOwnCluster[Item, T any](cmd *cobra.Command, dir string, items []Item, measure func(*bench.Local, Item) ([]T, error)) (all []T, err error) {
	err = onOwnCluster(cmd, dir, func(local *bench.Local) error {
		return eachWithProgress(cmd, items, func(item Item) error {
			results, err := measure(local, item)
			all = append(all, results...)
			return err
		})
	})
	return all, err
}

func benchScaleCommand() *cobra.Command {
	var (
		scale bench.Scale
		sizes []int
	)
	cmd := &cobra.Command{
		Use:   "scale",
		Short: "Measure latency, memory and restarts on large boards",
		Long: `Fill a board with tasks that have dependencies, tags and live claims, on a fresh
cluster for each size. Then time claim, pull, complete, get and list: as it is,
while a new node joins, and while snapshots are written. Also measure the heap
for each task, and restarts. A million tasks need several gigabytes of memory.`,
		Example: "  dibs bench scale --tasks 10000,100000",
	}
	cmd.Flags().IntSliceVar(&sizes, "tasks", []int{10_000, 100_000, 1_000_000}, "boards of `N,...` tasks")
	cmd.Flags().IntVarP(&scale.Load.Clients, "clients", "c", 32, "run with `N` clients")
	benchLoadFlags(cmd, &scale.Load, 20*time.Second)
	return benchMode(cmd, func(dir string) (results []bench.ScaleResult, err error) {
		for _, scale.Tasks = range sizes {
			if err := scale.Check(); err != nil {
				return nil, usagef("%w", err)
			}
		}
		if scale.Binary, err = os.Executable(); err != nil {
			return nil, err
		}
		bar := newProgress(cmd.ErrOrStderr(), "Starting", -1)
		defer bar.Close()
		scale.Dir, scale.Stage = dir, func(name string) { bar.Describe(fmt.Sprint(plural(scale.Tasks, "task"), ": ", name)) }
		for _, scale.Tasks = range sizes {
			result, err := scale.Run(cmd.Context())
			if err != nil {
				return nil, err
			}
			results = append(results, result)
		}
		return results, nil
	}, scaleTable)
}

func benchPollsCommand() *cobra.Command {
	var (
		load  = bench.Load{Clients: 1}
		sizes []int
	)
	cmd := &cobra.Command{
		Use:     "polls",
		Short:   "Time the Lithos reads that dashboards poll, on small and large boards",
		Example: "  dibs bench polls",
	}
	cmd.Flags().IntSliceVar(&sizes, "tasks", []int{1000, 100_000}, "boards of `N,...` tasks")
	benchLoadFlags(cmd, &load, time.Second)
	return benchMode(cmd, func(dir string) ([]bench.Poll, error) {
		if err := load.Check(); err != nil {
			return nil, usagef("--%w", err)
		}
		if slices.Min(sizes) < bench.MinTasks {
			return nil, usagef("--tasks must be %d or more", bench.MinTasks)
		}
		return gatherOnOwnCluster(cmd, dir, sizes, func(local *bench.Local, tasks int) ([]bench.Poll, error) {
			return local.Polls(cmd.Context(), tasks, load)
		})
	}, pollsTable)
}

func benchSurveyCommand() *cobra.Command {
	var (
		given []string
		calls int
	)
	cmd := &cobra.Command{
		Use:     "survey",
		Short:   "Time each common operation through each interface, small and large",
		Example: "  dibs bench survey --interface http,cli",
	}
	cmd.Flags().StringSliceVarP(&given, "interface", "i", nil, "the `INTERFACES` to use: "+joinNames(bench.SurveyInterfaces))
	cmd.Flags().IntVar(&calls, "calls", 30, "time each operation `N` times")
	return benchMode(cmd, func(dir string) ([]bench.Timing, error) {
		interfaces, err := chooseNames("interface", given, bench.SurveyInterfaces)
		if err != nil {
			return nil, err
		}
		if calls < 1 {
			return nil, usagef("--calls must be 1 or more")
		}
		return gatherOnOwnCluster(cmd, dir, interfaces, func(local *bench.Local, through bench.Interface) ([]bench.Timing, error) {
			return local.Survey(cmd.Context(), through, calls)
		})
	}, surveyTable)
}
