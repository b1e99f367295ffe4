package acceptance

import (
	"context"
	"crypto/rand"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/internal/testcluster"
)

func Test07AFrozenLeaderCostsNoClaim(t *testing.T) {
	p := startProcesses(t)
	const ttlSecs, ttl = 4, 4 * time.Second
	frozen := must(p.Leader(p.ctx))(t)
	holder := p.dial(slices.DeleteFunc(p.Addrs(), func(addr string) bool { return addr == frozen.Addr })...).As("holder")
	onFrozen := p.dial(frozen.Addr)
	must(p.lead.Plan(p.ctx, numbered(1)))(t)

	sent, late := time.Now(), 0
	claim := must(holder.Claim(p.ctx, dibs.ClaimRequest{TaskID: key(0), TTLSecs: ttlSecs}))(t).Claim
	// A lease is safe for a TTL from when it was asked for. A slow machine may miss that.
	renew := func(ttlSecs int) {
		previous := sent
		sent = time.Now()
		claim = must(holder.Renew(p.ctx, dibs.RenewRequest{TaskID: key(0), Token: claim.Token, TTLSecs: ttlSecs}))(t).Claim
		if time.Since(previous) >= ttl {
			late++
		}
	}
	renewFor := func(span time.Duration) {
		for end := time.Now().Add(span); time.Now().Before(end); time.Sleep(100 * time.Millisecond) {
			renew(ttlSecs)
		}
	}
	must(0, frozen.Pause())(t)
	renewFor(ttl + ttl/8)
	must(0, frozen.Resume())(t)
	renewFor(ttl / 8)
	renew(3600)

	got := must(onFrozen.Get(p.ctx, dibs.GetRequest{TaskID: key(0), History: true}))(t)
	if claim.Token = ""; !slices.Equal(got.Task.Claims, []dibs.Claim{claim}) || len(got.History) > late {
		t.Fatalf("after %d late renewals the thawed node has the claims %+v and the history %+v", late, got.Task.Claims, got.History)
	}
}

func Test07ElectionsKeepNoClaimAlive(t *testing.T) {
	onOneAndThree(t, func(s stage) {
		s.add("job")
		must(s.lead.Claim(s.ctx, dibs.ClaimRequest{TaskID: "job", TTLSecs: 2}))(s)
		testcluster.Eventually(s, "the claim expires", func() bool {
			halfTTL := time.After(time.Second)
			s.Leader().Restart()
			<-halfTTL
			return s.get("job").Task.State == dibs.StateReady
		})
	})
}

func Test08TheLostReply(t *testing.T) {
	onOneAndThree(t, func(s stage) {
		var repeats []func(node int)
		once := func(op, arguments string) testcluster.Response {
			body := `{"agent":"a","request_id":"` + rand.Text() + `"` + arguments + `}`
			first := testcluster.Do(s, "POST", s.node(0).URL+"/v1/"+op, body)
			repeats = append(repeats, func(node int) {
				if again := testcluster.Do(s, "POST", s.node(node).URL+"/v1/"+op, body); again.Status != http.StatusOK || again.Body != first.Body {
					s.Errorf("%s gave %s and then %s", op, first.Body, again.Body)
				}
			})
			return first
		}
		var pulled dibs.PullReply
		once("task_create", `,"title":"T"`)
		once("task_pull", "").Decode(s, &pulled)
		once("finding_post", `,"task_id":"`+pulled.Task.ID+`","summary":"S"`)
		once("task_complete", `,"task_id":"`+pulled.Task.ID+`","token":"`+pulled.Claim.Token+`"`)

		for _, repeat := range repeats {
			repeat(1)
		}
		for _, n := range s.Nodes {
			n.Stop()
		}
		for _, n := range s.Nodes {
			n.Start()
		}
		s.WaitReady()
		for _, repeat := range repeats {
			repeat(2)
		}
		if events := allEvents(s.ctx, s, s.lead); len(events) != len(repeats) {
			s.Errorf("%d writes led to %+v", len(repeats), events)
		}
	})
}

func Test09ANodeThatLags(t *testing.T) {
	onOneAndThree(t, func(s stage) {
		s.add("job")
		hand := func(writer *dibs.Client, to string) {
			must(writer.As(to).Claim(s.ctx, dibs.ClaimRequest{TaskID: "job", Takeover: true}))(s)
		}
		see := func(reader *dibs.Client, holder string) {
			if claims := must(reader.Get(s.ctx, dibs.GetRequest{TaskID: "job"}))(s).Task.Claims; len(claims) != 1 || claims[0].Agent != holder {
				s.Fatalf("%s holds the task, but a read showed %+v", holder, claims)
			}
		}
		clients := s.onEveryNode()
		for i := range 100 {
			hand(clients[i%len(clients)], key(i))
			see(clients[(i+1)%len(clients)], key(i))
		}

		lagging := s.node(1)
		if len(s.Nodes) > 1 {
			lagging.Stop()
		}
		hand(s.lead, "meanwhile")
		lagging.Stop()
		lagging.Start()
		see(lagging.Client(), "meanwhile")
		if len(s.Nodes) == 1 {
			return
		}

		alone := s.Leader()
		reader := alone.Client()
		for _, n := range s.Nodes {
			if n != alone {
				n.Stop()
			}
		}
		brief, cancel := context.WithTimeout(s.ctx, time.Second)
		defer cancel()
		refused(reader.Get(brief, dibs.GetRequest{TaskID: "job"}))(s, dibs.ErrUnavailable)
		see(reader.Stale(), "meanwhile")
	})
}

// oldSession sends a session id that no node knows, to whichever node is behind the address now.
type oldSession struct{ addr string }

func (o *oldSession) RoundTrip(req *http.Request) (*http.Response, error) {
	if o.addr != "" {
		req = req.Clone(req.Context())
		req.URL.Host = o.addr
		req.Header.Set("Mcp-Session-Id", "from-before-the-restart")
	}
	return plainHTTP.Transport.RoundTrip(req)
}

func Test16RestartUnderAClient(t *testing.T) {
	onOneAndThree(t, func(s stage) {
		s.add("job")
		session := new(oldSession)
		call := s.tools(s.node(0).URL, &http.Client{Transport: session})
		token := replyOf[dibs.PullReply](s, call("task_pull", `{"agent":"a"}`)).Claim.Token
		arguments := `{"agent":"a","task_id":"job","token":"` + token + `"}`

		s.node(0).Restart()
		session.addr = s.node(0).Addr
		replyOf[dibs.ClaimReply](s, call("task_renew", arguments))

		session.addr = s.node(1).Addr
		if task := replyOf[dibs.CompleteReply](s, call("task_complete", arguments)).Task; task.Status != dibs.StatusCompleted {
			s.Fatalf("the task is %s", task.Status)
		}
	})
}
