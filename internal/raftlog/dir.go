package raftlog

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
)

const (
	lockName     = "LOCK"
	tornTailName = "torn-tail"

	// Entries hold claim tokens, so only the owner may read them.
	dirMode  = 0o700
	fileMode = 0o600
)

var walFileName = regexp.MustCompile(`^(\d{20})(\.START|\.END)?(\.TEMP)?$`)

// listing sorts tidwall/wal's files by kind. Each list is in log order.
type listing struct {
	segments    []uint64 // first positions
	truncations []string // synced replacements for a segment, not yet in place
	temporaries []string // replacements that may be incomplete
}

func listDir(dir string) (listing, error) {
	files, err := os.ReadDir(dir)
	if err != nil {
		return listing{}, err
	}
	var found listing
	for _, file := range files {
		parts := walFileName.FindStringSubmatch(file.Name())
		if parts == nil {
			continue
		}
		path := filepath.Join(dir, file.Name())
		position, err := strconv.ParseUint(parts[1], 10, 63)
		switch {
		case err != nil || position == 0:
			return listing{}, corruptAt(path, 0, errors.New("no segment can have this name"))
		case parts[3] != "":
			found.temporaries = append(found.temporaries, path)
		case parts[2] != "":
			found.truncations = append(found.truncations, path)
		default:
			found.segments = append(found.segments, position)
		}
	}
	return found, nil
}

func segmentPath(dir string, position uint64) string {
	return filepath.Join(dir, fmt.Sprintf("%020d", position))
}

// SyncDir makes the creation, renaming and removal of dir's files durable.
// It does nothing on Windows, which cannot sync a directory opened this way.
func SyncDir(dir string) error {
	if runtime.GOOS == "windows" {
		return nil
	}
	f, err := os.Open(dir)
	if err != nil {
		return err
	}
	return errors.Join(f.Sync(), f.Close())
}

func writeSynced(path string, data []byte) error {
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, fileMode)
	if err != nil {
		return err
	}
	_, err = f.Write(data)
	return errors.Join(err, f.Sync(), f.Close(), SyncDir(filepath.Dir(path)))
}
