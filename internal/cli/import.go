package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/internal/importer"
)

// examplesShown is how many items of each loss are printed without --all.
const examplesShown = 3

func importCommand() *cobra.Command {
	var format importer.Format
	var dryRun, all bool
	cmd := &cobra.Command{
		Use:   "import FILE",
		Short: "Add the tasks of a Lithos database, a beads export, a plan or a dibs export",
		Long: `Add the tasks of a Lithos coordination.db, a beads JSONL export, a plan (the
body of a task_plan) or a dibs export. FILE may be - for standard input, and
text may be gzipped. All of it is checked before anything is written.

What is on the board already stays as it is, so running an import again changes
nothing, and finishes one that was interrupted. Needs an admin token.`,
		Example: "  dibs import .beads/issues.jsonl --dry-run\n  dibs import .lithos/coordination.db --board atlas",
		Args:    takes("FILE"),
	}
	choiceFlag(cmd, &format, "format", "the kind of FILE, if not told by its content", "lithos", "beads", "plan", "dibs")
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "write nothing, and report what an import would do")
	cmd.Flags().BoolVar(&all, "all", false, "list all that is not carried over, not just examples")

	return clientCommand(cmd, func(s *session, args []string) error {
		source, err := readSource(s, args[0], format)
		if err != nil {
			return err
		}
		bar := newProgress(s.errOut, "Importing", int64(max(source.Records(), 1)))
		report, err := source.Import(s.ctx, s.client, importer.Options{DryRun: dryRun, Progress: func(n int) { _ = bar.Add(n) }})
		_ = bar.Close()
		if err != nil {
			if began := report.Tasks.Added+report.Edges.Added > 0; !dryRun && (began || errors.Is(err, dibs.ErrOutcomeUnknown)) {
				s.remark("The import stopped part way, so tasks may lack their edges. Run it again to finish it.")
			}
			return err
		}
		if s.flags.json {
			return printJSON(s.out, report)
		}
		return printImport(s.out, report, all)
	})
}

func readSource(s *session, path string, format importer.Format) (*importer.Source, error) {
	file := os.Stdin
	if path != "-" {
		var err error
		if file, err = os.Open(path); err != nil {
			return nil, &exitError{exitUsage, err}
		}
		defer file.Close()
	}
	source, err := importer.Read(s.ctx, file, format)
	if refusal, ok := errors.AsType[*dibs.Error](err); ok && refusal.Field == "" {
		refusal.Message = file.Name() + ": " + refusal.Message
	}
	return source, err
}

func printImport(w io.Writer, report *importer.Report, all bool) error {
	heading, added := "Imported the %s file.\n", "ADDED"
	if report.DryRun {
		heading, added = "A dry run of the %s file; nothing was written.\n", "TO ADD"
	}
	fmt.Fprintf(w, heading, report.Format)
	t := newTable(added, "ON THE BOARD ALREADY", "RECORDS")
	for i, tally := range []dibs.Tally{report.Tasks, report.Edges, report.Agents} {
		t.add(strconv.Itoa(tally.Added), strconv.Itoa(tally.Present), []string{"tasks", "edges", "agents"}[i])
	}
	if err := t.print(w); err != nil || len(report.Losses) == 0 {
		return err
	}
	_, err := fmt.Fprintln(w, "\nNot carried over as it was:")
	for _, loss := range report.Losses {
		fmt.Fprintf(w, "  %s: %d\n", oneLine(loss.What), len(loss.Items))
		for i, item := range loss.Items {
			if i == examplesShown && !all {
				fmt.Fprintf(w, "      and %d more, which --all lists\n", len(loss.Items)-i)
				break
			}
			fmt.Fprintln(w, "     ", oneLine(item))
		}
	}
	return err
}
