// Command peers compares dibs with etcd, NATS and Valkey on the same workloads.
//
//	go run . [flags] PATH/TO/dibs
//
// Run it from its own directory: it builds the etcd and NATS servers from the
// versions in its go.mod. Only one system runs at a time, and every peer gets
// the client settings under which it did best in a calibration.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/dibs/dibs/bench"
)

type settings struct {
	dibs               string
	rounds, kills      int
	warmup, duration   time.Duration
	calibration        time.Duration
	rows               []row
	dir, ratios, chart string
}

func main() {
	s, err := parseFlags(os.Args[1:], os.Stderr)
	if errors.Is(err, flag.ErrHelp) {
		return
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "peers:", err)
		os.Exit(2)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err = run(ctx, s)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "peers:", err)
		os.Exit(1)
	}
}

func parseFlags(args []string, usage io.Writer) (s settings, err error) {
	flags := flag.NewFlagSet("go run . [flags] PATH/TO/dibs", flag.ContinueOnError)
	flags.SetOutput(usage)
	flags.IntVar(&s.rounds, "rounds", 3, "how often to run each system")
	flags.IntVar(&s.kills, "kills", 3, "leaders to kill in each round")
	flags.DurationVar(&s.warmup, "warmup", 3*time.Second, "unmeasured load before each run")
	flags.DurationVar(&s.duration, "duration", 3*time.Second, "measured time of each run")
	flags.DurationVar(&s.calibration, "calibration", time.Second, "measured time of each client setting tried for a peer")
	rowNames := flags.String("rows", strings.Join(namesOf(allRows), ","), "the rows to measure")
	flags.StringVar(&s.dir, "dir", "", "where the servers keep their data; must be on a real disk (default the temporary directory)")
	flags.StringVar(&s.ratios, "ratios", "../ratios.json", "`file` for the ratios of a run of all rows, or \"\"")
	flags.StringVar(&s.chart, "chart", "../../docs/benchmark.svg", "`file` for the chart of a run of all rows, or \"\"")
	if err := flags.Parse(args); err != nil {
		return s, err
	}
	if flags.NArg() != 1 {
		return s, errors.New("give the path of the dibs executable, after any flags")
	}
	if s.rounds < 1 || s.kills < 1 || s.calibration <= 0 {
		return s, errors.New("rounds, kills and calibration must be above zero")
	}
	if err := (bench.Load{Clients: 1, Warmup: s.warmup, Duration: s.duration}).Check(); err != nil {
		return s, err
	}
	if s.rows, err = chooseRows(strings.Split(*rowNames, ",")); err != nil {
		return s, err
	}
	s.dibs, err = exec.LookPath(flags.Arg(0))
	return s, err
}

func run(ctx context.Context, s settings) error {
	dir, err := os.MkdirTemp(s.dir, "dibs-peers-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	c := &comparison{settings: s, workDir: dir, log: os.Stderr, figures: newFigures(), tuned: map[trial]tuning{}}
	if err := c.run(ctx); err != nil {
		return err
	}
	c.report(os.Stdout)
	if len(s.rows) < len(allRows) {
		return nil
	}
	return errors.Join(save(s.ratios, c.figures.writeRatios), save(s.chart, c.figures.writeChart))
}

func save(path string, write func(io.Writer) error) error {
	if path == "" {
		return nil
	}
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	return errors.Join(write(file), file.Close())
}
