package probe

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/go-json-experiment/json"
)

// entry is a name in a directory, as synced.
type entry struct {
	Name  string
	Inode string
	IsDir bool
}

// Recorder keeps a copy of what was synced in a data directory: for each inode,
// a file's bytes or a directory's entries. It is safe for concurrent use.
type Recorder struct {
	data, synced string

	mu sync.Mutex
	// open keeps the number of a deleted inode from going to another file.
	open map[string]*os.File
}

// Record starts afresh, taking all that is in the data directory as synced.
func (d Dir) Record(data string) (*Recorder, error) {
	r := &Recorder{data: filepath.Clean(data), synced: d.path(syncedDir), open: map[string]*os.File{}}
	if err := errors.Join(os.RemoveAll(r.synced), os.MkdirAll(r.synced, 0o700)); err != nil {
		return nil, err
	}
	err := filepath.WalkDir(r.data, func(path string, _ fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		inode, err := r.hold(path)
		if err != nil {
			return err
		}
		persist, err := r.capture(inode, path)
		if err != nil {
			return err
		}
		return persist()
	})
	if errors.Is(err, fs.ErrNotExist) {
		err = nil // the node will make it
	}
	return r, err
}

// Begin notes what a sync of f that starts now covers. It is durable once
// persist has been called.
func (r *Recorder) Begin(f *os.File) (persist func() error, err error) {
	info, err := f.Stat()
	if err != nil {
		return nil, err
	}
	if path := filepath.Clean(f.Name()); path != r.data && !strings.HasPrefix(path, r.data+string(filepath.Separator)) {
		return func() error { return nil }, nil
	}
	inode := inodeOf(info)
	if r.held(inode) == nil {
		if _, err := r.hold(f.Name()); err != nil {
			return nil, err
		}
	}
	return r.capture(inode, f.Name())
}

// Close releases the inodes. The copies stay.
func (r *Recorder) Close() (err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, file := range r.open {
		err = errors.Join(err, file.Close())
	}
	return err
}

func (r *Recorder) held(inode string) *os.File {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.open[inode]
}

func (r *Recorder) hold(path string) (inode string, err error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	info, err := file.Stat()
	if err != nil {
		return "", errors.Join(err, file.Close())
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if inode = inodeOf(info); r.open[inode] != nil {
		return inode, file.Close()
	}
	r.open[inode] = file
	return inode, nil
}

func (r *Recorder) capture(inode, path string) (persist func() error, err error) {
	file, copyPath := r.held(inode), filepath.Join(r.synced, inode)
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	if info.IsDir() {
		listing, err := r.list(path)
		return func() error {
			r.mu.Lock()
			defer r.mu.Unlock()
			return replaceFile(copyPath, listing)
		}, err
	}
	content := make([]byte, info.Size())
	size, err := file.ReadAt(content, 0)
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return func() error { return overwrite(copyPath, content[:size]) }, err
}

// overwrite never empties the copy, so a kill in the middle leaves a torn write.
func overwrite(path string, content []byte) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	return errors.Join(err, file.Truncate(int64(len(content))), file.Close())
}

func (r *Recorder) list(dir string) ([]byte, error) {
	for {
		found, err := os.ReadDir(dir)
		if err != nil {
			return nil, err
		}
		entries := make([]entry, len(found))
		for i := 0; i < len(found) && err == nil; i++ {
			entries[i] = entry{Name: found[i].Name(), IsDir: found[i].IsDir()}
			entries[i].Inode, err = r.hold(filepath.Join(dir, found[i].Name()))
		}
		if err == nil {
			return json.Marshal(entries)
		}
		if !errors.Is(err, fs.ErrNotExist) { // else a name changed meanwhile
			return nil, err
		}
	}
}
