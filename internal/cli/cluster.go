package cli

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/dibs/dibs"
)

// leaderPatience is how long cluster status waits for the leader's view before
// it settles for any node's.
const leaderPatience = 3 * time.Second

func clusterCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "cluster",
		Short:   "See and change the cluster's members",
		Example: "  dibs cluster status\n  dibs cluster transfer n2\n  dibs cluster remove n3",
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			return usagef("choose one of status, remove, transfer and recover")
		},
	}
	cmd.AddCommand(clusterStatusCommand(), clusterRemoveCommand(), clusterTransferCommand(), clusterRecoverCommand())
	return cmd
}

func clusterStatusCommand() *cobra.Command {
	return clientCommand(&cobra.Command{
		Use:   "status",
		Short: "List the members, with their roles and lag",
		Long: `List the members as the leader sees them. If there is no leader, it shows one
node's own view and exits with 5.`,
		Example: "  dibs cluster status --addr 127.0.0.1:7401,127.0.0.1:7402",
		Args:    cobra.NoArgs,
	}, func(s *session, _ []string) error {
		ctx, cancel := context.WithTimeout(s.ctx, leaderPatience)
		defer cancel()
		status, noLeader := s.client.Status(ctx, dibs.StatusRequest{FromLeader: true})
		if noLeader != nil {
			var err error
			if status, err = s.client.Status(s.ctx, dibs.StatusRequest{}); err != nil {
				return err
			}
			noLeader = &exitError{exitUnreachable, fmt.Errorf(
				"no leader answers, so this is the view of %s alone; a cluster needs more than half of its voters running", status.ID)}
		}
		return cmp.Or(s.answerTable(status, memberTable(status)), noLeader)
	})
}

func memberTable(status *dibs.NodeStatus) *table {
	t := newTable("ID", "ROLE", "LAG", "LAST HEARD", "VERSION", "ADDRESS")
	for _, member := range status.Members {
		role, lag, heard := "voter", "", ""
		if member.ID == status.Leader && member.Voter {
			role = "leader"
		} else if !member.Voter {
			role = "non-voter"
		}
		if member.Lag != nil {
			lag = fmt.Sprint(*member.Lag)
		}
		if member.LastContactMS != nil {
			heard = span(time.Duration(*member.LastContactMS)*time.Millisecond) + " ago"
		}
		t.add(member.ID, role, lag, heard, member.Version, member.Addr)
	}
	return t
}

func clusterRemoveCommand() *cobra.Command {
	return clientCommand(&cobra.Command{
		Use:     "remove ID",
		Short:   "Take a node out of the cluster",
		Example: "  dibs cluster remove n3",
		Args:    takes("ID"),
	}, func(s *session, args []string) error {
		status, err := s.client.RemoveMember(s.ctx, dibs.RemoveMemberRequest{ID: args[0]})
		if err != nil {
			return err
		}
		return s.answer(status, "Removed %s; the cluster has %s.", args[0], plural(len(status.Members), "member"))
	})
}

func clusterTransferCommand() *cobra.Command {
	return clientCommand(&cobra.Command{
		Use:     "transfer [ID]",
		Short:   "Hand leadership to another node",
		Long:    "Hand leadership to the node named, or else to the one most caught up.",
		Example: "  dibs cluster transfer\n  dibs cluster transfer n2",
		Args:    cobra.MaximumNArgs(1),
	}, func(s *session, args []string) error {
		status, err := s.client.Transfer(s.ctx, dibs.TransferRequest{ID: cmp.Or(args...)})
		if err != nil {
			return err
		}
		return s.answer(status, "The leader is %s.", cmp.Or(status.Leader, "being elected"))
	})
}
