package consensus

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/hashicorp/raft"

	"github.com/dibs/dibs/internal/raftlog"
)

// Format is the version of the data directory that this software writes, and
// the newest that it reads.
const Format = 1

// noAddress stands in Raft's configuration for an embedded node's address.
const noAddress = "embedded"

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// identity is the content of a data directory's identity file.
type identity struct {
	Format int           `json:"format"`
	Name   string        `json:"name"`
	ID     raft.ServerID `json:"id"`
	// Cluster is empty until the node forms or finds one. Writing it is the
	// step that commits either.
	Cluster string `json:"cluster"`
	// Founders is the first configuration, kept for a founder that is late.
	Founders []founder `json:"founders"`
	// Admitted is set before the node may vote. From then on it must have a
	// log, and once removed it does not ask to come back.
	Admitted bool   `json:"admitted"`
	Checksum uint32 `json:"checksum"`
}

type founder struct {
	ID      raft.ServerID `json:"id"`
	Address string        `json:"address"`
}

func newIdentity(name string) identity {
	name = cmp.Or(name, DefaultName)
	return identity{Format: Format, Name: name, ID: raft.ServerID(name + "/" + randomID())}
}

func (id identity) isFounder() bool {
	return slices.ContainsFunc(id.Founders, func(f founder) bool { return f.ID == id.ID })
}

func randomID() string { return strings.ToLower(rand.Text()[:16]) }

// nameOf returns the name within a member's id.
func nameOf(id raft.ServerID) string {
	name, _, _ := strings.Cut(string(id), "/")
	return name
}

func raftAddress(address string) raft.ServerAddress {
	return raft.ServerAddress(cmp.Or(address, noAddress))
}

func configurationOf(founders []founder) raft.Configuration {
	var c raft.Configuration
	for _, f := range founders {
		c.Servers = append(c.Servers, raft.Server{Suffrage: raft.Voter, ID: f.ID, Address: raftAddress(f.Address)})
	}
	return c
}

// sum covers the values and not their spelling, so an editor's line ends and
// indentation do no harm.
func (id identity) sum() uint32 {
	text := fmt.Appendln(nil, id.Format, id.Name, id.ID, id.Cluster, id.Admitted)
	for _, f := range id.Founders {
		text = fmt.Appendln(text, f.ID, f.Address)
	}
	return crc32.Checksum(text, castagnoli)
}

// readIdentity returns an error matching fs.ErrNotExist if there is no file.
func readIdentity(dir string) (identity, error) {
	path := filepath.Join(dir, identityFile)
	data, err := os.ReadFile(path)
	if err != nil {
		return identity{}, err
	}
	id, err := parseIdentity(data)
	if err != nil {
		return identity{}, fmt.Errorf("%s: %w", path, err)
	}
	return id, nil
}

func parseIdentity(data []byte) (identity, error) {
	data = []byte(strings.TrimPrefix(string(data), "\ufeff"))
	// The format is read alone, since a newer one may change every other field.
	var head struct {
		Format int `json:"format"`
	}
	if json.Unmarshal(data, &head) == nil && head.Format > Format {
		return identity{}, fmt.Errorf("storage format %d is newer than format %d, which this version reads; run a newer dibs", head.Format, Format)
	}
	var id identity
	if err := json.Unmarshal(data, &id); err != nil {
		return identity{}, fmt.Errorf("damaged: %w", err)
	}
	if id.Checksum != id.sum() {
		return identity{}, errors.New("damaged or edited: its checksum does not match")
	}
	return id, nil
}

// writeIdentity replaces the file atomically and durably.
func writeIdentity(dir string, id identity) error {
	id.Checksum = id.sum()
	data, err := json.Marshal(id, jsontext.WithIndent("  "))
	if err != nil {
		return err
	}
	path := filepath.Join(dir, identityFile)
	file, err := os.OpenFile(path+tmpSuffix, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(append(data, '\n'))
	if err := cmp.Or(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	if err := os.Rename(file.Name(), path); err != nil {
		return err
	}
	return raftlog.SyncDir(dir)
}
