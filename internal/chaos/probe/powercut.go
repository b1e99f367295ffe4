package probe

import (
	"bytes"
	"errors"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"

	"github.com/go-json-experiment/json"
)

// Cut says what survives a power cut beyond what was synced. In the zero value nothing does.
type Cut struct {
	// Names keeps every creation, renaming and removal, though not the bytes.
	Names bool
	// Tear, if set, picks a first part of each file's unsynced bytes to keep.
	Tear *rand.Rand
}

// CutPower rolls the data directory of a dead node back to what it had synced.
// It returns how many files and directories that changed.
func (d Dir) CutPower(data string, cut Cut) (changed int, err error) {
	info, err := os.Stat(data)
	if err != nil {
		return 0, err
	}
	r := rollback{Cut: cut, synced: d.path(syncedDir), paths: map[string]string{}}
	err = filepath.WalkDir(data, func(path string, found fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		info, err := found.Info()
		if err == nil {
			r.paths[inodeOf(info)] = path
		}
		return err
	})
	if err != nil {
		return 0, err
	}
	rebuilt := data + ".cut"
	if err := r.rebuildDir(rebuilt, inodeOf(info)); err != nil {
		return 0, err
	}
	return r.changed, errors.Join(os.RemoveAll(data), os.Rename(rebuilt, data))
}

type rollback struct {
	Cut
	synced  string
	paths   map[string]string // of the inodes that still have a name
	changed int
}

// versions returns an inode's copy, which is empty if it was never synced, and its present path.
func (r *rollback) versions(inode string) (synced []byte, path string, err error) {
	synced, err = os.ReadFile(filepath.Join(r.synced, inode))
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	return synced, r.paths[inode], err
}

func (r *rollback) rebuildDir(to, inode string) error {
	entries, err := r.survivingEntries(inode)
	if err == nil {
		err = os.Mkdir(to, 0o700)
	}
	for _, e := range entries {
		rebuild := r.rebuildFile
		if e.IsDir {
			rebuild = r.rebuildDir
		}
		err = errors.Join(err, rebuild(filepath.Join(to, e.Name), e.Inode))
	}
	return err
}

func (r *rollback) survivingEntries(inode string) (entries []entry, err error) {
	listing, path, err := r.versions(inode)
	if len(listing) > 0 {
		err = json.Unmarshal(listing, &entries)
	}
	if err != nil || path == "" {
		return entries, err
	}
	found, err := os.ReadDir(path)
	var present []entry
	for _, f := range found {
		info, err := f.Info()
		if err != nil {
			return nil, err
		}
		present = append(present, entry{Name: f.Name(), Inode: inodeOf(info), IsDir: f.IsDir()})
	}
	if r.Names {
		return present, err
	}
	if !slices.Equal(entries, present) {
		r.changed++
	}
	return entries, err
}

func (r *rollback) rebuildFile(to, inode string) error {
	content, path, err := r.versions(inode)
	if err != nil {
		return err
	}
	if path != "" {
		present, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		if r.Tear != nil {
			content = tear(content, present, r.Tear)
		}
		if !bytes.Equal(content, present) {
			r.changed++
		}
	}
	return os.WriteFile(to, content, 0o600)
}

// tear lays a first part of what differs over the synced bytes.
func tear(synced, present []byte, dice *rand.Rand) []byte {
	from, to := 0, len(bytes.TrimRight(present, "\x00"))
	for from < min(len(synced), to) && synced[from] == present[from] {
		from++
	}
	if from >= to {
		return synced
	}
	cut := from + dice.IntN(to-from)
	return slices.Concat(present[:cut], synced[min(cut, len(synced)):])
}
