package cli

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/pflag"
)

const envAnnotation = "dibs_env"

// fromEnv lets the environment stand in for each named flag that is not given:
// DIBS_TOKEN_FILE for --token-file, and so on.
func fromEnv(flags *pflag.FlagSet, names ...string) {
	for _, name := range names {
		variable := "DIBS_" + strings.ToUpper(strings.ReplaceAll(name, "-", "_"))
		flags.Lookup(name).Usage += " [$" + variable + "]"
		_ = flags.SetAnnotation(name, envAnnotation, []string{variable}) // the flag exists, or Lookup gave nil
	}
}

// readEnv applies the variables named by fromEnv. An empty one counts as unset.
func readEnv(flags *pflag.FlagSet) error {
	var errs []error
	flags.VisitAll(func(flag *pflag.Flag) {
		for _, variable := range flag.Annotations[envAnnotation] {
			if value := os.Getenv(variable); value != "" && !flag.Changed {
				if err := flag.Value.Set(value); err != nil {
					errs = append(errs, fmt.Errorf("%s is not a valid %s: %w", variable, flag.Value.Type(), err))
				}
			}
		}
	})
	return errors.Join(errs...)
}
