package cli

import (
	"fmt"
	"io"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/dibs/dibs"
)

func boardsCommand() *cobra.Command {
	cmd := listBoardsCommand("boards", "List or delete boards")
	cmd.AddCommand(listBoardsCommand("list", "List the boards"), deleteBoardCommand())
	return cmd
}

func listBoardsCommand(name, short string) *cobra.Command {
	return clientCommand(&cobra.Command{
		Use:     name,
		Short:   short,
		Example: "  dibs boards\n  dibs boards delete scratch",
		Args:    cobra.NoArgs,
	}, func(s *session, _ []string) error {
		reply, err := s.client.ListBoards(s.ctx)
		if err != nil {
			return err
		}
		t := newTable("TASKS", "OPEN", "READY", "CLAIMED", "PARKED", "BOARD")
		for _, b := range reply.Boards {
			t.add(strconv.Itoa(b.Tasks), strconv.Itoa(b.Open), strconv.Itoa(b.Counts.Ready), strconv.Itoa(b.Counts.Claimed),
				strconv.Itoa(b.Counts.Parked), b.Board)
		}
		return s.answerTable(reply, t)
	})
}

func deleteBoardCommand() *cobra.Command {
	var req dibs.DeleteBoardRequest
	cmd := &cobra.Command{
		Use:     "delete BOARD",
		Short:   "Delete a board and all that is on it",
		Example: "  dibs boards delete scratch",
		Args:    takes("BOARD"),
	}
	cmd.Flags().BoolVar(&req.Force, "force", false, "even while a claim or path lock is live")

	return clientCommand(cmd, func(s *session, args []string) error {
		// To the client an empty name, as from an unset variable, is the default board.
		if err := dibs.CheckBoard(args[0]); err != nil {
			return err
		}
		reply, err := s.client.Board(args[0]).DeleteBoard(s.ctx, req)
		if err != nil {
			return err
		}
		return s.answer(reply, "Deleted %s with the board %s.", plural(reply.Deleted, "task"), args[0])
	})
}

func statsCommand() *cobra.Command {
	return clientCommand(&cobra.Command{
		Use:     "stats",
		Short:   "Count what is on the board",
		Example: "  dibs stats --board atlas",
		Args:    cobra.NoArgs,
	}, func(s *session, _ []string) error {
		stats, err := s.client.Stats(s.ctx)
		if err != nil {
			return err
		}
		if s.flags.json {
			return printJSON(s.out, stats)
		}
		var page sheet
		page.add("Board", stats.Board)
		for _, count := range []struct {
			name string
			n    int
		}{
			{"Tasks", stats.Tasks}, {"  ready", stats.Counts.Ready}, {"  claimed", stats.Counts.Claimed},
			{"  blocked", stats.Counts.Blocked}, {"  parked", stats.Counts.Parked}, {"  waiting", stats.Counts.Waiting},
			{"  completed", stats.Counts.Completed}, {"  cancelled", stats.Counts.Cancelled},
			{"Edges", stats.Edges}, {"Claims", stats.LiveClaims}, {"Path locks", stats.Locks},
			{"Waiters", stats.Waiters}, {"Agents", stats.Agents},
		} {
			page.add(count.name, strconv.Itoa(count.n))
		}
		page.add("Last event", fmt.Sprint(stats.LastEvent))
		_, err = io.WriteString(s.out, page.String())
		return err
	})
}
