package cli

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/dibs/dibs/internal/node"
)

const newClusterHelp = `Claim tokens and remembered replies are void in it, its fences and stamps are
higher than all before, and watchers are told to start afresh. Stop the old nodes
for good first. Then serve the directory, and --join the other nodes with empty ones.`

// offlineCommand is clientCommand for a command that works on a data directory,
// and has no client.
func offlineCommand(cmd *cobra.Command, dir *string, dirUsage string, run func(s *session, args []string) error) *cobra.Command {
	flags := new(clientFlags)
	addJSONFlag(cmd, &flags.json)
	cmd.Flags().StringVar(dir, "data", "", dirUsage)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if *dir == "" {
			return usagef("--data is missing")
		}
		return run(newSession(cmd, flags, nil), args)
	}
	return cmd
}

func restoreCommand() *cobra.Command {
	var to node.Founding
	cmd := &cobra.Command{
		Use:     "restore FILE --data DIR",
		Short:   "Make a new cluster from a backup",
		Long:    "Make the data directory of a new one-node cluster from a backup.\n\n" + newClusterHelp,
		Example: "  dibs restore dibs.backup --data ./restored\n  dibs serve --data ./restored",
		Args:    takes("FILE"),
	}
	cmd.Flags().StringVar(&to.Name, "id", "", "the new node's `NAME` (default n1)")

	return offlineCommand(cmd, &to.Dir, "the new or empty `DIR` to restore into", func(s *session, args []string) error {
		file, err := os.Open(args[0])
		if err != nil {
			return usagef("%w", err)
		}
		defer file.Close()
		held, err := readBackup(s, file, "Restoring", func(backup io.Reader) (node.Summary, error) { return node.Restore(backup, to) })
		if err != nil {
			return err
		}
		return s.answerData("Restored", to.Dir, held)
	})
}

func clusterRecoverCommand() *cobra.Command {
	var dir, into string
	cmd := &cobra.Command{
		Use:   "recover --data DIR",
		Short: "Make a new cluster from a stopped node, when the quorum is gone for good",
		Long: `Turn a stopped node's data into that of a new one-node cluster, and keep the old
directory beside it. Writes that only the lost nodes had are lost.

` + newClusterHelp,
		Example: "  dibs cluster recover --data ./n1\n  dibs serve --data ./n1",
		Args:    cobra.NoArgs,
	}
	cmd.Flags().StringVar(&into, "into", "", "write to this new or empty `DIR` and leave --data in place, as a mount point needs")

	return offlineCommand(cmd, &dir, "the stopped node's `DIR`", func(s *session, _ []string) error {
		var held node.Summary
		var err error
		if into == "" {
			into = dir
			held, err = recoverInPlace(s, dir)
		} else {
			held, err = node.Recover(dir, node.Founding{Dir: into})
		}
		if err != nil {
			return err
		}
		return s.answerData("Recovered", into, held)
	})
}

func recoverInPlace(s *session, dir string) (held node.Summary, err error) {
	if dir, err = filepath.Abs(dir); err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	if err != nil {
		return held, usagef("--data: %w", err)
	}
	old := dir + ".before-recovery"
	if _, err := os.Lstat(old); !errors.Is(err, fs.ErrNotExist) {
		return held, fmt.Errorf("%s is left from an earlier recovery; move it away first", old)
	}
	fresh, err := os.MkdirTemp(filepath.Dir(dir), filepath.Base(dir)+".recovering-")
	if err != nil {
		return held, fmt.Errorf("%w; use --into to recover elsewhere", err)
	}
	defer os.RemoveAll(fresh)
	if held, err = node.Recover(dir, node.Founding{Dir: fresh}); err != nil {
		return held, err
	}
	if err := s.ctx.Err(); err != nil {
		return held, err
	}
	if err := os.Rename(dir, old); err != nil {
		return held, fmt.Errorf("%w; use --into to recover elsewhere", err)
	}
	s.remark("The old data is now in %s.", old)
	return held, renameDurably(fresh, dir)
}
