package actor

import (
	"fmt"
	"testing"
	"unicode/utf8"

	"go.uber.org/goleak"

	"github.com/dibs/dibs"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestMailIsTakenInOrderAndEarlierStatesStand(t *testing.T) {
	const notes = 40
	actors, envelopes := make([]Actor, 50), make([][notes]Envelope, 50)
	post := Post{ActorsPerGoroutine: 1}
	for i := range actors {
		actors[i] = New(Create(fmt.Sprint(i), From{Now: 1}, &dibs.CreateRequest{Title: "T"}))
	}
	for n := range notes {
		for i := range actors {
			envelopes[i][n].Message = &Note{Finding: dibs.Finding{Summary: fmt.Sprint(i, ".", n)}}
			post.Send(&actors[i], &envelopes[i][n])
		}
	}
	post.Deliver()
	for i := range actors {
		for n := range notes {
			if got := envelopes[i][n].State.Findings; len(got) != n+1 || got[n].Summary != fmt.Sprint(i, ".", n) {
				t.Fatalf("actor %d after message %d has %+v", i, n, got)
			}
		}
	}
}

func TestStampRisesPastAnImportedOne(t *testing.T) {
	a := New(Create("id", From{Now: 500}, &dibs.CreateRequest{Title: "T"}))
	if s, err := a.Ask(&Edit{From: From{Now: 7}, UpdateRequest: &dibs.UpdateRequest{}}); err != nil || s.UpdatedAt != 501 {
		t.Fatalf("got stamp %d, %v", s.UpdatedAt, err)
	}
}

func TestClipCutsBetweenCharacters(t *testing.T) {
	for limit := 3; limit < 12; limit++ {
		if got := Clip("日本語の文", limit); len(got) > limit || !utf8.ValidString(got) {
			t.Errorf("limit %d gave %q", limit, got)
		}
	}
}
