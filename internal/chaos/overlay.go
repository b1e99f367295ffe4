package chaos

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/dibs/dibs/internal/localcluster"
)

const (
	module = "github.com/dibs/dibs"

	// These directories exist only in the overlay. The probe appears outside
	// internal/ so that libraries may import it. The libraries appear inside
	// the tree because an overlay may not touch the module cache, and at a
	// fixed place so that the build cache knows them.
	probeDir     = "chaosprobe"
	librariesDir = "chaoslibraries"
)

// patch replaces every match of a regular expression.
type patch struct {
	library string // a module path; empty for dibs itself
	files   string // a glob within the module; tests are left out
	find    string
	replace string // may use package probe
}

func (p patch) String() string {
	return fmt.Sprintf("%s in %s", p.find, filepath.Join(p.library, p.files))
}

// overlay is a patched view of the source tree. It changes no file.
type overlay struct {
	root      string
	libraries map[string]string // where each patched one really is
	borrowed  map[string]string // paths that stand for other files
	patched   map[string]string // paths with new text
}

// newOverlay fails if a patch finds nothing to replace.
func newOverlay(ctx context.Context, patches []patch) (*overlay, error) {
	root, err := moduleDir(ctx, module)
	if err != nil {
		return nil, err
	}
	o := &overlay{root: root, libraries: map[string]string{}, borrowed: map[string]string{}, patched: map[string]string{}}
	err = o.borrow(filepath.Join(root, "internal", "chaos", "probe"), filepath.Join(root, probeDir))
	for _, p := range patches {
		err = errors.Join(err, o.apply(ctx, p))
	}
	return o, err
}

func moduleDir(ctx context.Context, path string) (string, error) {
	// Listing a package, unlike listing a module, downloads it if need be.
	output, err := exec.CommandContext(ctx, "go", "list", "-find", "-f", "{{.Module.Dir}}", path).Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return "", fmt.Errorf("find %s: %s", path, exit.Stderr)
	}
	return strings.TrimSpace(string(output)), err
}

// borrow makes the files of one package appear in another directory.
func (o *overlay) borrow(from, to string) error {
	files, err := os.ReadDir(from)
	for _, file := range files {
		if name := file.Name(); isSource(name) || name == "go.mod" {
			o.borrowed[filepath.Join(to, name)] = filepath.Join(from, name)
		}
	}
	return err
}

func isSource(name string) bool {
	return strings.HasSuffix(name, ".go") && !strings.HasSuffix(name, "_test.go")
}

// locate returns where a module really is, and where the build sees it.
func (o *overlay) locate(ctx context.Context, library string) (actual, seen string, err error) {
	if library == "" {
		return o.root, o.root, nil
	}
	seen = filepath.Join(o.root, librariesDir, library)
	if o.libraries[library] == "" {
		if o.libraries[library], err = moduleDir(ctx, library); err == nil {
			err = o.borrow(o.libraries[library], seen)
		}
	}
	return o.libraries[library], seen, err
}

func (o *overlay) apply(ctx context.Context, p patch) error {
	actual, seen, err := o.locate(ctx, p.library)
	if err != nil {
		return err
	}
	names, err := filepath.Glob(filepath.Join(actual, p.files))
	if err != nil {
		return err
	}
	find, fits := regexp.MustCompile(p.find), false
	for _, name := range names {
		path := filepath.Join(seen, strings.TrimPrefix(name, actual))
		text, known := o.patched[path]
		if !known {
			source, err := os.ReadFile(name)
			if err != nil {
				return err
			}
			text = string(source)
		}
		if isSource(name) && find.MatchString(text) {
			o.patched[path], fits = find.ReplaceAllString(text, p.replace), true
		}
	}
	if !fits {
		return fmt.Errorf("a patch of the fault suite no longer fits; mend it in internal/chaos: nothing matches %v", p)
	}
	return nil
}

var packageClause = regexp.MustCompile(`(?m)^package \w+`)

// mendImports adds the probe and keeps in use what the patches may have
// replaced the last use of. Line numbers stay as they are.
func mendImports(source string) string {
	clause := packageClause.FindStringIndex(source)
	source = source[:clause[1]] + `; import probe "` + module + "/" + probeDir + `"` + source[clause[1]:] + "\nvar _ = probe.Now\n"
	for _, use := range []string{"os.Getpid", "syscall.Getpid", "time.Now"} {
		if name, _, _ := strings.Cut(use, "."); regexp.MustCompile(`(?m)^(\t|import )"` + name + `"$`).MatchString(source) {
			source += "var _ = " + use + "\n"
		}
	}
	return source
}

// build compiles dibs as the overlay shows it, and returns the binary's path in dir.
func (o *overlay) build(ctx context.Context, dir string) (string, error) {
	goMod, err := os.ReadFile(filepath.Join(o.root, "go.mod"))
	if err != nil {
		return "", err
	}
	for library := range o.libraries {
		goMod = fmt.Appendf(goMod, "\nreplace %s => ./%s/%[1]s\n", library, librariesDir)
	}
	texts := map[string]string{filepath.Join(o.root, "go.mod"): string(goMod)}
	for path, source := range o.patched {
		texts[path] = mendImports(source)
	}
	config := struct{ Replace map[string]string }{maps.Clone(o.borrowed)}
	for path, text := range texts {
		config.Replace[path] = filepath.Join(dir, strings.ReplaceAll(strings.TrimPrefix(path, o.root), "/", "_"))
		err = errors.Join(err, os.WriteFile(config.Replace[path], []byte(text), 0o600))
	}
	encoded, encodeErr := json.Marshal(config)
	configPath := filepath.Join(dir, "overlay.json")
	if err := errors.Join(err, encodeErr, os.WriteFile(configPath, encoded, 0o600)); err != nil {
		return "", err
	}
	return localcluster.Build(ctx, dir, "-overlay", configPath, "-ldflags=-w")
}
