package cli

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/dibs/dibs"
)

const (
	completionTimeout = time.Second // the shell is frozen meanwhile
	completionTasks   = 2000        // the newest ones
)

// lookUp completes a word with what find reads from the cluster.
func lookUp(flags *clientFlags, find func(context.Context, *dibs.Client) []cobra.Completion) cobra.CompletionFunc {
	return func(cmd *cobra.Command, _ []string, word string) (fits []cobra.Completion, _ cobra.ShellCompDirective) {
		ctx, cancel := context.WithTimeout(cmd.Context(), completionTimeout)
		defer cancel()
		if readEnv(cmd.Flags()) != nil {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		client, err := flags.dialOnce(ctx)
		if err != nil {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		defer client.Close()
		for _, completion := range find(ctx, client.Stale()) {
			if strings.HasPrefix(completion, word) {
				fits = append(fits, completion)
			}
		}
		return fits, cobra.ShellCompDirectiveNoFileComp
	}
}

// plainWord reports whether a shell takes text as it is. Completion scripts
// pass what they are offered through eval, so nothing else is offered.
func plainWord(text string) bool {
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-/"
	return text != "" && text[0] != '-' && strings.Trim(text, plain) == ""
}

func taskWords(ctx context.Context, client *dibs.Client) (words []cobra.Completion) {
	page, err := client.List(ctx, dibs.ListRequest{Order: dibs.NewestFirst, Limit: completionTasks})
	if err != nil {
		return nil
	}
	for i, id := range briefIDs(page.Tasks) {
		task := page.Tasks[i]
		about := strings.Map(func(r rune) rune {
			if strings.ContainsRune("$`\\", r) {
				return ' '
			}
			return r
		}, oneLine(string(task.State)+": "+task.Title))
		words = append(words, cobra.CompletionWithDesc(id, about))
		if plainWord(task.Key) {
			words = append(words, cobra.CompletionWithDesc(task.Key, about))
		}
	}
	return words
}

func boardWords(ctx context.Context, client *dibs.Client) (words []cobra.Completion) {
	if reply, err := client.ListBoards(ctx); err == nil {
		for _, board := range reply.Boards {
			words = append(words, board.Board)
		}
	}
	return words
}

func completeFlag(cmd *cobra.Command, name string, choices ...string) {
	_ = cmd.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp)) // fails only for a second one
}

// addCompletions goes by the names of cmd's first argument and flags' values.
func addCompletions(cmd *cobra.Command, flags *clientFlags) {
	finders := map[string]cobra.CompletionFunc{"TASK": lookUp(flags, taskWords), "BOARD": lookUp(flags, boardWords)}
	if usage := strings.Fields(cmd.Use); len(usage) > 1 {
		if first := finders[strings.Trim(usage[1], "[]")]; first != nil {
			cmd.ValidArgsFunction = func(cmd *cobra.Command, args []string, word string) ([]cobra.Completion, cobra.ShellCompDirective) {
				if len(args) > 0 {
					return nil, cobra.ShellCompDirectiveNoFileComp
				}
				return first(cmd, args, word)
			}
		}
	}
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		switch valueName, _ := pflag.UnquoteUsage(flag); {
		case finders[valueName] != nil:
			_ = cmd.RegisterFlagCompletionFunc(flag.Name, finders[valueName]) // fails only for a second one
		case !slices.Contains([]string{"FILE", "DIR", "PATH"}, valueName):
			completeFlag(cmd, flag.Name) // or the shell would offer files
		}
	})
}
