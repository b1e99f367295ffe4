// Package auth decides what a bearer token may do.
//
// The rules stand in [Grant.Authorize] alone: the stream asks it, and every
// other front end reaches a node through [Grant.Guard].
// Only digests of tokens are kept, and no error repeats
// any part of a token file.
package auth

import (
	"context"
	"slices"

	"github.com/dibs/dibs"
)

// Grant is what one token may do.
type Grant struct {
	Name   string // not secret; becomes dibs.Scope.Credential
	Access dibs.Access
	Boards []string // nil for all
}

var accessNames = []string{dibs.AccessRead: "read", dibs.AccessWrite: "write", dibs.AccessAdmin: "admin"}

// AccessName is the word for a level of access in a token file.
func AccessName(access dibs.Access) string { return accessNames[access] }

// Require refuses what, an action that spans all boards, unless the token has
// that access to all of them.
func (g *Grant) Require(access dibs.Access, what string) *dibs.Error {
	if g.Boards != nil {
		return dibs.Errorf(dibs.ErrForbidden, "%s needs a token for all boards; %q is for %q only", what, g.Name, g.Boards)
	}
	return g.reaches(access, what)
}

func (g *Grant) reaches(access dibs.Access, what string) *dibs.Error {
	if g.Access < access {
		return dibs.Errorf(dibs.ErrForbidden, "%s needs a token with %s access; %q has %s access",
			what, AccessName(access), g.Name, AccessName(g.Access))
	}
	return nil
}

func (g *Grant) covers(board string) bool { return g.Boards == nil || slices.Contains(g.Boards, board) }

// Authorize returns the refusal of op on board, or nil if the token allows it.
func (g *Grant) Authorize(op *dibs.Op, board string) *dibs.Error {
	switch {
	case op.AllBoards:
		return g.Require(op.Access, op.Name)
	case op.Kind != dibs.KindNode && !g.covers(board):
		return dibs.Errorf(dibs.ErrForbidden, "the token %q is for the boards %q, not for %q", g.Name, g.Boards, board)
	}
	return g.reaches(op.Access, op.Name)
}

// Guard returns a backend that passes on only the calls that g allows, under
// g's name. Closing it leaves backend open.
func (g *Grant) Guard(backend dibs.Backend) dibs.Backend { return &guard{g, backend} }

type guard struct {
	grant   *Grant
	backend dibs.Backend
}

func (g *guard) Call(ctx context.Context, call *dibs.Call) (any, error) {
	if _, listsBoards := call.Request.(*dibs.ListBoardsRequest); !listsBoards { // that reply is cut down instead
		if err := g.grant.Authorize(call.Op, call.Board); err != nil {
			return nil, err
		}
	}
	call.Credential = g.grant.Name
	reply, err := g.backend.Call(ctx, call)
	if list, ok := reply.(*dibs.BoardsReply); ok {
		list.Boards = slices.DeleteFunc(list.Boards, func(s dibs.Stats) bool { return !g.grant.covers(s.Board) })
	}
	return reply, err
}

func (*guard) Close() error { return nil }
