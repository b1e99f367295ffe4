package remote

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/dibs/dibs"
)

func TestAddresses(t *testing.T) {
	for addr, want := range map[string]endpoint{
		"127.0.0.1:7400":       {"127.0.0.1:7400", false},
		" [::1]:7400\r":        {"[::1]:7400", false},
		"http://localhost":     {"localhost:80", false},
		"https://localhost/":   {"localhost:443", true},
		"HTTPS://localhost:81": {"localhost:81", true},
	} {
		if got, err := parseEndpoint(addr, false); err != nil || got != want {
			t.Errorf("%q: got %v, %v", addr, got, err)
		}
	}
	for _, addr := range []string{"", "localhost", ":7400", "localhost:port", "ftp://localhost:1", "http://localhost:1/b/x", "http://me:secret@localhost:1"} {
		if _, err := parseEndpoint(addr, false); err == nil || err.Code != dibs.ErrInvalidInput || strings.Contains(err.Message, "secret") {
			t.Errorf("%q: got %v", addr, err)
		}
	}
	if _, err := parseEndpoint("http://localhost:1", true); err == nil {
		t.Error("an http:// address turned TLS off")
	}
}

func TestDialSaysWhyNothingAnswers(t *testing.T) {
	other := httptest.NewServer(http.NotFoundHandler())
	defer other.Close()
	_, err := Dial(t.Context(), []string{other.URL}, Options{})
	if want := "nothing answers at " + other.Listener.Addr().String(); !errors.Is(err, dibs.ErrUnavailable) || !strings.Contains(err.Error(), want) {
		t.Fatalf("got %v", err)
	}
	client, err := Dial(t.Context(), []string{other.URL, startNode(t, answerWith(new(dibs.Stats))).address}, Options{})
	if err != nil {
		t.Fatalf("one good address was not enough: %v", err)
	}
	client.Close()
	if _, err := client.Stats(t.Context()); !errors.Is(err, dibs.ErrClosed) || !errors.Is(err, dibs.ErrUnavailable) {
		t.Fatalf("a closed client gave %v", err)
	}
}

func TestTokenAndTLS(t *testing.T) {
	n := startNode(t, answerWith(new(dibs.Stats)), func(n *fakeNode) { n.secure, n.token = true, "right" })
	trust := &tls.Config{RootCAs: x509.NewCertPool()}
	trust.RootCAs.AddCert(n.http.Certificate())
	for _, tc := range []struct {
		opts Options
		want dibs.Code
	}{
		{Options{Token: "right"}, dibs.ErrUnavailable}, // the certificate is not trusted
		{Options{Token: "mistaken", TLS: trust}, dibs.ErrUnauthorized},
		{Options{Token: "right\n", TLS: trust}, dibs.ErrInvalidInput},
	} {
		if _, err := Dial(t.Context(), []string{n.http.URL}, tc.opts); !errors.Is(err, tc.want) || strings.Contains(err.Error(), tc.opts.Token) {
			t.Errorf("got %v, want %s", err, tc.want)
		}
	}
	if _, err := n.dial(t, Options{Token: "right", TLS: trust}).Stats(t.Context()); err != nil {
		t.Fatal(err)
	}
}

func TestOnlyAFalseAlarmMakesAClientMorePatient(t *testing.T) {
	var s silence
	node, other, now := endpoint{address: "a:1"}, endpoint{address: "b:1"}, time.Now()
	s.left(node, now)
	s.reached(other, now)
	s.reached(node, now.Add(5*time.Second))
	if got := s.limit(now); got != firstSilence {
		t.Fatalf("after a real freeze the limit is %v", got)
	}
	for range 10 {
		s.left(node, now)
		s.reached(node, now)
	}
	if during, after := s.limit(now), s.limit(now.Add(2*silenceMemory)); during != lastSilence || after != firstSilence {
		t.Fatalf("after false alarms the limit is %v, and later %v", during, after)
	}
}

func TestAClientMovesOnlyToItsOwnClustersLeader(t *testing.T) {
	leader := startNode(t, answerWith(&dibs.Stats{Board: "leader"}))
	stranger := startNode(t, answerWith(&dibs.Stats{Board: "stranger"}))
	stranger.Announce(State{Cluster: "another", Leads: true})
	follower := startNode(t, answerWith(&dibs.Stats{Board: "follower"}))
	follower.Announce(State{Cluster: "c", Leader: stranger.address})
	client, pinned := follower.dial(t, Options{}), follower.dial(t, Options{Pinned: true})
	answerer := func(client *dibs.Client) string {
		stats, err := client.Stats(t.Context())
		if err != nil || stats.Board == "stranger" {
			t.Fatalf("got %+v, %v", stats, err)
		}
		return stats.Board
	}
	visited := false
	eventually(t, "the client visits the stranger, and leaves", func() bool {
		answerer(client)
		there := stranger.Streams() > 0
		visited = visited || there
		return visited && !there
	})

	follower.Announce(State{Cluster: "c", Leader: leader.address})
	eventually(t, "the client moves", func() bool { return answerer(client) == "leader" })
	if got := answerer(pinned); got != "follower" {
		t.Fatalf("a pinned client went to the %s", got)
	}
}
