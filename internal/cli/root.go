package cli

import (
	"github.com/spf13/cobra"

	"github.com/dibs/dibs/internal/version"
)

// commandGroups lists every command, under its heading in the help.
func commandGroups() []commandGroup {
	return []commandGroup{
		{"Tasks:", []*cobra.Command{
			addCommand(), lsCommand(), showCommand(), editCommand(), noteCommand(),
			cancelCommand(), reopenCommand(), rmCommand(),
		}},
		{"Doing the work:", []*cobra.Command{
			pullCommand(), claimCommand(), renewCommand(), releaseCommand(), doneCommand(),
			workCommand(), lockCommand(), mcpCommand(),
		}},
		{"The board:", []*cobra.Command{watchCommand(), graphCommand(), statsCommand(), locksCommand(), boardsCommand()}},
		{"Running a cluster:", []*cobra.Command{
			newServeCommand(),
			clusterCommand(), backupCommand(), restoreCommand(),
			benchCommand(),
			versionCommand(),
		}},
		{"Moving data:", []*cobra.Command{importCommand(), exportCommand()}},
	}
}

type commandGroup struct {
	title    string
	commands []*cobra.Command
}

// Main runs the command in os.Args and returns its exit code.
func Main() int {
	ctx, stop := untilSignalled()
	defer stop()

	root := rootCommand()
	started := false
	beforeEachRun(root, func() { started = true })
	cmd, err := root.ExecuteContextC(ctx)
	if err != nil && !started {
		err = usagef("%w", err)
	}
	return report(cmd, err)
}

func rootCommand() *cobra.Command {
	cobra.EnableCommandSorting = false
	root := &cobra.Command{
		Use:   "dibs",
		Short: "A replicated task board that agents and workers share",
		Example: `  dibs serve &
  dibs add "Write the parser" --key parser
  dibs add "Test the parser" --after parser
  dibs work --drain -- ./do-task.sh`,
		Version:           version.String(),
		SilenceErrors:     true,
		SilenceUsage:      true,
		PersistentPreRunE: func(cmd *cobra.Command, _ []string) error { return readEnv(cmd.Flags()) },
	}
	root.AddCommand(guardCommand())
	for _, group := range commandGroups() {
		root.AddGroup(&cobra.Group{ID: group.title, Title: group.title})
		for _, cmd := range group.commands {
			cmd.GroupID = group.title
			root.AddCommand(cmd)
		}
	}
	addBuiltIns(root)
	return root
}

// addBuiltIns adds cobra's help and completion. Left as they are, both answer
// a mistyped name with help text and success.
func addBuiltIns(root *cobra.Command) {
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd()
	for _, cmd := range root.Commands() {
		switch cmd.Name() {
		case "help":
			cmd.Args = func(_ *cobra.Command, topic []string) error {
				_, _, err := root.Find(topic)
				return err
			}
		case "completion":
			cmd.RunE = func(*cobra.Command, []string) error {
				return usagef("choose one of bash, zsh, fish and powershell")
			}
		}
	}
}

// beforeEachRun lets Main tell cobra's refusals of a command line, which have
// no type of their own, from the errors of a command that ran.
func beforeEachRun(cmd *cobra.Command, note func()) {
	if run := cmd.RunE; run != nil {
		cmd.RunE = func(cmd *cobra.Command, args []string) error {
			note()
			return run(cmd, args)
		}
	}
	for _, sub := range cmd.Commands() {
		beforeEachRun(sub, note)
	}
}
