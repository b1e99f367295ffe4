package cli

import (
	"context"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/dibs/dibs"
)

// session is one run of a client command.
type session struct {
	ctx         context.Context
	client      *dibs.Client
	flags       *clientFlags
	out, errOut io.Writer
}

func newSession(cmd *cobra.Command, flags *clientFlags, client *dibs.Client) *session {
	return &session{ctx: cmd.Context(), client: client, flags: flags, out: cmd.OutOrStdout(), errOut: cmd.ErrOrStderr()}
}

// answer prints reply under --json, and otherwise a line for people.
func (s *session) answer(reply any, format string, args ...any) error {
	if s.flags.json {
		return printJSON(s.out, reply)
	}
	_, err := fmt.Fprintln(s.out, oneLine(fmt.Sprintf(format, args...)))
	return err
}

// remark prints a line that is not part of the answer.
func (s *session) remark(format string, args ...any) {
	fmt.Fprintln(s.errOut, oneLine(fmt.Sprintf(format, args...)))
}

// answerTask says what was done to task, and the state that it is left in.
func (s *session) answerTask(reply any, verb string, task dibs.Task) error {
	return s.answer(reply, "%s %s; it is %s.", verb, label(task), task.State)
}

// answerTable prints reply under --json, and otherwise t.
func (s *session) answerTable(reply any, t *table) error {
	if s.flags.json {
		return printJSON(s.out, reply)
	}
	return t.print(s.out)
}
