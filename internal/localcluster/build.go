package localcluster

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
)

// Build compiles the dibs command into dir and returns its path. It works from
// anywhere in the source tree. The flags go to "go build".
func Build(ctx context.Context, dir string, flags ...string) (string, error) {
	binary := filepath.Join(dir, "dibs")
	return binary, BuildPackage(ctx, "github.com/dibs/dibs/cmd/dibs", binary, flags...)
}

// BuildPackage compiles a main package that the current module can import.
func BuildPackage(ctx context.Context, pkg, binary string, flags ...string) error {
	args := append(append([]string{"build", "-o", binary}, flags...), pkg)
	if output, err := exec.CommandContext(ctx, "go", args...).CombinedOutput(); err != nil {
		return fmt.Errorf("build %s: %w\n%s", pkg, err, output)
	}
	return nil
}
