package embedded_test

import (
	"context"
	"fmt"
	"log"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/transport/embedded"
)

func ExampleOpen() {
	node, err := embedded.Open(embedded.Options{}) // give a Dir to keep the data
	if err != nil {
		log.Fatal(err)
	}
	defer node.Close()
	ctx, client := context.Background(), node.Client().As("ana")

	if _, err := client.Create(ctx, dibs.CreateRequest{Title: "Write the parser"}); err != nil {
		log.Fatal(err)
	}
	work, err := client.Pull(ctx, dibs.PullRequest{})
	if err != nil {
		log.Fatal(err)
	}
	done, err := client.Complete(ctx, dibs.CompleteRequest{TaskID: work.Task.ID, Token: work.Claim.Token})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(done.Task.Title, "is", done.Task.Status)
	// Output: Write the parser is completed
}
