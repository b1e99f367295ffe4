package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/dibs/dibs"
)

// advice tells how to get past a refusal, in the terms of cmd's own flags.
func advice(cmd *cobra.Command, refusal *dibs.Error) []string {
	switch refusal.Code {
	case dibs.ErrAmbiguousID:
		return lines(refusal.Candidates, 0, func(c dibs.Candidate) string { return c.ID + "  " + c.Title })
	case dibs.ErrTaskBlocked:
		return lines(refusal.Blockers, 0, func(b dibs.Blocker) string { return "It waits for " + blockerLine(b) })
	case dibs.ErrClaimHeld, dibs.ErrPathLocked:
		return waysPastHolder(cmd, refusal.Code)
	case dibs.ErrClaimLost:
		if token := cmd.Flags().Lookup("claim-token"); token != nil && !token.Changed {
			return []string{"The token came from DIBS_CLAIM_TOKEN; unset that if it is left from another claim."}
		}
	case dibs.ErrTaskNotFound:
		return []string{"dibs ls --all lists the tasks, and --board picks another board."}
	case dibs.ErrTaskClosed:
		return []string{"dibs reopen opens it again."}
	case dibs.ErrEventsGone:
		return []string{fmt.Sprintf("Go on from the present with --after %d.", refusal.LastEvent)}
	case dibs.ErrUnauthorized:
		return []string{"Put a bearer token in DIBS_TOKEN, or name a file with --token-file."}
	case dibs.ErrOutcomeUnknown:
		return []string{"Look at the board before you repeat it."}
	}
	return nil
}

func waysPastHolder(cmd *cobra.Command, code dibs.Code) []string {
	var ways []string
	for _, way := range []struct{ flag, effect string }{
		{"wait", "DURATION to queue"},
		{"claim-token", "TOKEN if the claim is yours"},
		{"takeover", "to void the holder's token"},
		{"force", "to override the holder"},
	} {
		if cmd.Flags().Lookup(way.flag) != nil && (code == dibs.ErrClaimHeld || way.flag == "wait") {
			ways = append(ways, "--"+way.flag+" "+way.effect)
		}
	}
	if len(ways) == 0 {
		return nil
	}
	return []string{"Use " + strings.Join(ways, ", or ") + "."}
}
