package remote_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/internal/node"
	"github.com/dibs/dibs/transport/remote"
)

func ExampleDial() {
	addr, stop := serve() // stands for "dibs serve"
	defer stop()

	ctx := context.Background()
	client, err := remote.Dial(ctx, []string{addr}, remote.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer client.Close()

	if _, err := client.Create(ctx, dibs.CreateRequest{Title: "Write the parser", Key: "parser"}); err != nil {
		log.Fatal(err)
	}
	for _, agent := range []string{"ana", "bo"} {
		_, err := client.As(agent).Claim(ctx, dibs.ClaimRequest{TaskID: "parser"})
		switch {
		case err == nil:
			fmt.Println(agent, "has it")
		case errors.Is(err, dibs.ErrClaimHeld):
			fmt.Println(agent, "must wait for", dibs.AsError(err).Holder.Agent)
		default:
			log.Fatal(err)
		}
	}
	// Output:
	// ana has it
	// bo must wait for ana
}

func serve() (addr string, stop func()) {
	n, err := node.Open(node.Config{})
	if err != nil {
		log.Fatal(err)
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		n.ServeStream(w, r, remote.Access{})
	}))
	return server.URL, func() { n.Close(); server.Close() }
}
