package loop_test

import (
	"context"
	"fmt"
	"regexp"

	"github.com/google/uuid"

	"github.com/dibs/dibs/transport/loop"
)

func ExampleNewTools() {
	taskCreate := loop.NewTools()[0]
	_, artifact, err := taskCreate.Prepare(uuid.New(), []byte(`{"subject":"Write docs","description":"One page"}`))
	if err != nil {
		panic(err)
	}
	result, _ := taskCreate.Execute(context.Background(), artifact)
	fmt.Println(regexp.MustCompile(`[0-9a-f-]{36}`).ReplaceAllString(result, "…"))
	// Output: {"task":{"id":"…","subject":"Write docs","description":"One page","status":"pending"}}
}
