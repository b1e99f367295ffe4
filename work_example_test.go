package dibs_test

import (
	"context"
	"fmt"
	"log"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/transport/embedded"
)

func ExampleClient_Work() {
	node, err := embedded.Open(embedded.Options{}) // in memory
	if err != nil {
		log.Fatal(err)
	}
	defer node.Close()
	ctx, client := context.Background(), node.Client().As("builder")

	_, err = client.Plan(ctx, dibs.PlanRequest{Tasks: []dibs.PlanTask{
		{Ref: "ship", CreateRequest: dibs.CreateRequest{Title: "Ship it", DependsOn: []string{"build"}}},
		{Ref: "build", CreateRequest: dibs.CreateRequest{Title: "Build it"}},
	}})
	if err != nil {
		log.Fatal(err)
	}

	err = client.Work(ctx, dibs.WorkOptions{Concurrency: 4, Drain: true},
		func(ctx context.Context, job dibs.Job) (string, error) {
			fmt.Println(job.Task.Title) // real work would stop when ctx ends
			return "done", nil
		})
	fmt.Println("drained:", err == nil)
	// Output:
	// Build it
	// Ship it
	// drained: true
}
