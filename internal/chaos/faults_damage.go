package chaos

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// frame is a record of the log on disk, read by the layout in docs/storage.md.
type frame struct {
	path         string
	offset, size int
	index        uint64
	write        uint64 // the same for the records of one write
}

const (
	indexOffset = 6
	writeOffset = 22
	headerBytes = 50
)

var segmentNames = filepath.Join("log", strings.Repeat("[0-9]", 20))

// readFrames stops short in a segment that has just been deleted or is being written.
func readFrames(n *node) (frames []frame) {
	for _, path := range n.glob(segmentNames) {
		data, _ := os.ReadFile(path)
		for offset := 0; ; {
			length, prefix := binary.Uvarint(data[offset:])
			if length < headerBytes || length > uint64(len(data)-offset-prefix) {
				break
			}
			record := data[offset+prefix:]
			f := frame{
				path: path, offset: offset, size: prefix + int(length),
				index: binary.LittleEndian.Uint64(record[indexOffset:]), write: binary.LittleEndian.Uint64(record[writeOffset:]),
			}
			frames, offset = append(frames, f), offset+f.size
		}
	}
	return frames
}

// firstLogIndex is zero for an empty log.
func firstLogIndex(n *node) uint64 {
	if frames := readFrames(n); len(frames) > 0 {
		return frames[0].index
	}
	return 0
}

// lastLogIndex covers the node's snapshot too.
func lastLogIndex(n *node) (last uint64) {
	_, last = newestSnapshot(n)
	for _, f := range readFrames(n) {
		last = max(last, f.index)
	}
	return last
}

func newestSnapshot(n *node) (dir string, newest uint64) {
	for _, path := range n.glob("snapshots/*[0-9]") {
		var term, index uint64
		if _, err := fmt.Sscanf(filepath.Base(path), "%d-%d-", &term, &index); err == nil && index >= newest {
			dir, newest = path, index
		}
	}
	return dir, newest
}

// errUnfit means that a node's files do not have what a damage needs just now.
var errUnfit = errors.New("nothing to damage")

// damager harms a dead node's files, and returns the name that the node must then complain of.
type damager func(*node, *rand.Rand) (name string, err error)

// strike kills the victim and harms its files, trying again until they suit the damage.
func (in *injection) strike(harm damager) (name string, err error) {
	n := in.victim
	in.note("%s", in.roleOf(n))
	for {
		// A log that is being cut is about to lose the very files to be damaged.
		n.Kill()
		err = errUnfit
		if len(n.glob("log/*.*")) == 0 {
			name, err = harm(n, in.dice)
		}
		if !errors.Is(err, errUnfit) {
			return name, err
		}
		if err := errors.Join(n.Start(), in.awaitHealth(in.ctx), in.awaitWrites(outageWrites)); err != nil {
			return "", err
		}
	}
}

// damage needs the node to refuse its files, and to rejoin once they are gone.
func (in *injection) damage(harm damager) error {
	name, err := in.strike(harm)
	if err != nil {
		return err
	}
	if err := errors.Join(in.victim.Start(), in.expectRefusal(in.victim, name)); err != nil {
		return err
	}
	return errors.Join(in.victim.wipe(), in.victim.Start())
}

// expectRefusal waits for a node to exit in good order, with an error that names the cause.
func (in *injection) expectRefusal(n *node, cause string) error {
	ctx, cancel := context.WithTimeout(in.ctx, patience)
	defer cancel()
	err := n.Process().Wait(ctx)
	exit, exited := errors.AsType[*exec.ExitError](err)
	lines := strings.Split(n.Process().LogTail(), "\n")
	if !exited || !exit.Exited() || !strings.Contains(lines[len(lines)-1], cause) {
		return fmt.Errorf("%s should stop with an error about %q, but: %w", n.ID, cause, cmp.Or(err, errors.New("it exited with status 0")))
	}
	return nil
}

// tornLog needs the node to drop half a record from the end of its log, and start.
func tornLog(in *injection) error {
	n := in.victim
	if _, err := in.strike(tearLog); err != nil {
		return err
	}
	saved := filepath.Join(n.DataDir, "log", "torn-tail")
	if err := errors.Join(os.RemoveAll(saved), n.Start(), in.awaitHealth(in.ctx)); err != nil {
		return err
	}
	_, err := os.Stat(saved)
	return err
}

func tearLog(n *node, dice *rand.Rand) (string, error) {
	frames, segments := readFrames(n), n.glob(segmentNames)
	if len(frames) == 0 || frames[len(frames)-1].path != segments[len(segments)-1] {
		return "", errUnfit
	}
	last := frames[len(frames)-1]
	return last.path, rewrite(last.path, func(data []byte) []byte {
		end := last.offset + last.size
		part := data[last.offset:][:1+dice.IntN(headerBytes)]
		return slices.Concat(data[:end], part, make([]byte, dice.IntN(2*last.size)))
	})
}

// flipLog spares the last write, where damage cannot be told from a crash.
func flipLog(n *node, dice *rand.Rand) (string, error) {
	frames := readFrames(n)
	if len(frames) == 0 || frames[0].write == frames[len(frames)-1].write {
		return "", errUnfit
	}
	lastWrite := frames[len(frames)-1].write
	f := pick(dice, slices.DeleteFunc(frames, func(f frame) bool { return f.write == lastWrite }))
	return f.path, rewrite(f.path, func(data []byte) []byte {
		flipBit(data[f.offset:][:f.size], dice)
		return data
	})
}

func flipSnapshot(n *node, dice *rand.Rand) (string, error) {
	return rewriteSnapshot(n, func(data []byte) []byte {
		flipBit(data, dice)
		return data
	})
}

func tearSnapshot(n *node, dice *rand.Rand) (string, error) {
	return rewriteSnapshot(n, func(data []byte) []byte { return data[:dice.IntN(len(data))] })
}

func rewriteSnapshot(n *node, change func([]byte) []byte) (string, error) {
	dir, _ := newestSnapshot(n)
	if dir == "" {
		return "", errUnfit
	}
	return dir, rewrite(filepath.Join(dir, "state.bin"), change)
}

func flipBit(data []byte, dice *rand.Rand) { data[dice.IntN(len(data))] ^= 1 << dice.IntN(8) }

func rewrite(path string, change func([]byte) []byte) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	return os.WriteFile(path, change(data), 0o600)
}
