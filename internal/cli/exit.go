package cli

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/spf13/cobra"

	"github.com/dibs/dibs"
)

// Exit codes. Scripts rely on them, so they never change.
const (
	exitFailure     = 1
	exitUsage       = 2 // a bad command line or bad input
	exitNothingToDo = 3
	exitConflict    = 4
	exitUnreachable = 5 // it did not happen
	exitUnknown     = 6 // it may have happened
	exitNotFound    = 7
	exitDenied      = 8
	exitCannotRun   = 127 // the command given to work or lock
	exitInterrupted = 130
)

// exitError ends a command with a chosen code, and silently if err is nil.
type exitError struct {
	code int
	err  error
}

func (e *exitError) Error() string {
	if e.err == nil {
		return fmt.Sprint("exit status ", e.code)
	}
	return e.err.Error()
}

func (e *exitError) Unwrap() error { return e.err }

// usagef reports a mistake in the command line.
func usagef(format string, args ...any) error {
	return &exitError{exitUsage, fmt.Errorf(format, args...)}
}

func exitCode(err error) int {
	if exit, ok := errors.AsType[*exitError](err); ok {
		return exit.code
	}
	refusal := dibs.AsError(err)
	switch {
	case refusal.Code == dibs.ErrOutcomeUnknown:
		return exitUnknown
	case errors.Is(err, context.Canceled):
		return exitInterrupted
	}
	switch refusal.Code.HTTPStatus() {
	case http.StatusBadRequest, http.StatusRequestEntityTooLarge:
		return exitUsage
	case http.StatusConflict, http.StatusGone:
		return exitConflict
	case http.StatusServiceUnavailable, http.StatusTooManyRequests:
		return exitUnreachable
	case http.StatusNotFound:
		return exitNotFound
	case http.StatusUnauthorized, http.StatusForbidden:
		return exitDenied
	default:
		return exitFailure
	}
}

// report tells the user of cmd's error, if any, and returns the exit code.
func report(cmd *cobra.Command, err error) int {
	if err == nil {
		return 0
	}
	code := exitCode(err)
	exit, chosen := errors.AsType[*exitError](err)
	if code == exitInterrupted || chosen && exit.err == nil {
		return code
	}
	refusal, refused := errors.AsType[*dibs.Error](err)
	if asJSON, _ := cmd.Flags().GetBool("json"); asJSON && refused && printJSON(cmd.ErrOrStderr(), refusal) == nil {
		return code
	}
	fmt.Fprintln(cmd.ErrOrStderr(), "dibs:", manyLines(err.Error(), "  "))
	if chosen && code == exitUsage {
		fmt.Fprintf(cmd.ErrOrStderr(), "See '%s --help'.\n", cmd.CommandPath())
	} else if refused {
		for _, line := range advice(cmd, refusal) {
			fmt.Fprintln(cmd.ErrOrStderr(), " ", oneLine(line))
		}
	}
	return code
}
