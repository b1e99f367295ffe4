package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/dibs/dibs"
)

// takes checks a command's arguments against their names, such as "TASK".
func takes(names ...string) cobra.PositionalArgs {
	return func(_ *cobra.Command, args []string) error {
		switch {
		case len(args) < len(names):
			return fmt.Errorf("%s is missing", names[len(args)])
		case len(args) > len(names):
			return fmt.Errorf("%q is one argument too many; quote text that has spaces", args[len(names)])
		}
		return nil
	}
}

// textArg returns value, or standard input if value is "-".
func textArg(cmd *cobra.Command, value string) (string, error) {
	if value != "-" {
		return value, nil
	}
	return readText(cmd.InOrStdin())
}

// readText reads text as editors save it. Of one that is far too long, it
// returns the beginning and an error.
func readText(r io.Reader) (string, error) {
	const mostRead = 2 * dibs.MaxTextBytes // CRLF may double it
	// Windows PowerShell's > writes UTF-16.
	raw, err := io.ReadAll(io.LimitReader(transform.NewReader(r, unicode.BOMOverride(transform.Nop)), mostRead+1))
	if len(raw) > mostRead {
		err = dibs.Errorf(dibs.ErrTooLarge, "the text is longer than the limit of %d bytes", dibs.MaxTextBytes)
	}
	text := strings.ReplaceAll(string(raw), "\r\n", "\n")
	return strings.TrimLeft(strings.TrimRight(text, " \t\n"), "\n"), err
}

func readTextFile(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	return readText(file)
}

// secondsValue is a flag for a TTLSecs or WaitSecs: a duration, or bare seconds.
type secondsValue int

func secondsFlag(flags *pflag.FlagSet, secs *int, name, usage string) {
	flags.Var((*secondsValue)(secs), name, usage)
}

func (*secondsValue) Type() string { return "duration" }

func (v *secondsValue) String() string {
	if *v == 0 {
		return "0"
	}
	return span(time.Duration(*v) * time.Second)
}

func (v *secondsValue) Set(text string) error {
	if strings.Trim(text, "0123456789") == "" {
		text += "s"
	}
	d, err := time.ParseDuration(text)
	if err != nil || d < 0 {
		return errors.New("write a length of time such as 90s, 15m or 1h30m")
	}
	*v = secondsValue(dibs.Seconds(d))
	return nil
}

// metadataValue is a flag that builds up a JSON object, from KEY=TEXT or from
// whole objects.
type metadataValue dibs.JSON

func metadataFlag(flags *pflag.FlagSet, metadata *dibs.JSON, usage string) {
	flags.VarP((*metadataValue)(metadata), "meta", "m", usage+", as `KEY=TEXT` or a JSON object (repeatable)")
}

func (*metadataValue) Type() string     { return "metadata" }
func (v *metadataValue) String() string { return string(*v) }

func (v *metadataValue) Set(text string) (err error) {
	var more dibs.JSON
	if strings.HasPrefix(strings.TrimSpace(text), "{") {
		err = more.UnmarshalJSON([]byte(text))
	} else if key, value, found := strings.Cut(text, "="); found && key != "" {
		more, err = dibs.JSONOf(map[string]string{key: value})
	} else {
		err = errors.New(`write KEY=TEXT, or a JSON object such as {"size":3}`)
	}
	*v = metadataValue(dibs.JSON(*v).Overlay(more))
	return err
}

// choiceFlag adds a flag that completes to the given choices.
func choiceFlag[T ~string](cmd *cobra.Command, value *T, name, usage string, choices ...string) {
	cmd.Flags().Var(&choiceValue[T]{value, choices}, name, usage+": "+strings.Join(choices, ", "))
	completeFlag(cmd, name, choices...)
}

type choiceValue[T ~string] struct {
	value   *T
	choices []string
}

func (*choiceValue[T]) Type() string     { return "string" }
func (v *choiceValue[T]) String() string { return string(*v.value) }

func (v *choiceValue[T]) Set(text string) error {
	if !slices.Contains(v.choices, text) {
		return fmt.Errorf("choose one of %s", strings.Join(v.choices, ", "))
	}
	*v.value = T(text)
	return nil
}

// claimTokenFlag adds --claim-token.
func claimTokenFlag(cmd *cobra.Command, token *string) {
	cmd.Flags().StringVar(token, "claim-token", "", "the `TOKEN` that pull or claim printed")
	fromEnv(cmd.Flags(), "claim-token")
}

// holderFlags adds the two ways past a live claim: --claim-token and --force.
func holderFlags(cmd *cobra.Command, token *string, force *bool) {
	claimTokenFlag(cmd, token)
	cmd.Flags().BoolVar(force, "force", false, "override whoever holds the task")
	cmd.MarkFlagsMutuallyExclusive("claim-token", "force")
	cmd.PreRun = func(*cobra.Command, []string) {
		if *force {
			*token = "" // one left in the environment would be checked
		}
	}
}
