package cli

import (
	"fmt"
	"runtime"

	"github.com/spf13/cobra"

	"github.com/dibs/dibs/internal/version"
)

func versionCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:     "version",
		Short:   "Print the version of this program",
		Example: "  dibs version",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			build := struct {
				Version  string `json:"version"`
				Go       string `json:"go"`
				Platform string `json:"platform"`
			}{version.String(), runtime.Version(), runtime.GOOS + "/" + runtime.GOARCH}
			if asJSON {
				return printJSON(cmd.OutOrStdout(), build)
			}
			_, err := fmt.Fprintf(cmd.OutOrStdout(), "dibs %s (%s, %s)\n", build.Version, build.Go, build.Platform)
			return err
		},
	}
	addJSONFlag(cmd, &asJSON)
	return cmd
}
