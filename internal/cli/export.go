package cli

import (
	"bufio"
	"io"

	"github.com/spf13/cobra"

	"github.com/dibs/dibs/internal/importer"
)

func exportCommand() *cobra.Command {
	return clientCommand(&cobra.Command{
		Use:   "export",
		Short: "Print a board as JSON lines that dibs import reads",
		Long: `Print a board's tasks, with their edges, findings, history and claims, and its
agents. It holds no tokens. The board is read page by page; for a copy of one
moment, use dibs backup.`,
		Example: "  dibs export > board.jsonl\n  dibs export --board atlas | dibs import - --board atlas-copy",
		Args:    takes(),
	}, func(s *session, _ []string) error {
		barOut := s.errOut
		if terminalWidth(s.out) > 0 { // the bar would be drawn among the lines
			barOut = io.Discard
		}
		out, bar := bufio.NewWriter(s.out), newProgress(barOut, "Exporting", -1)
		defer bar.Close()
		if err := importer.Export(s.ctx, s.client, func(line *importer.ExportLine) error {
			if line.Task != nil {
				_ = bar.Add(1)
			}
			return printJSON(out, line)
		}); err != nil {
			return err
		}
		return out.Flush()
	})
}
