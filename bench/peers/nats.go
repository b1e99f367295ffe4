package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/dibs/dibs/bench"
	"github.com/dibs/dibs/internal/localcluster"
)

const natsBucket = "locks"

const natsConfig = `server_name: %s
listen: %q
jetstream { store_dir: %q
%s }
cluster { name: peers, listen: %q, routes: ["nats://%s", "nats://%s", "nats://%s"] }
`

// natsCluster is three servers with a JetStream bucket of three replicas, on disk.
type natsCluster struct{ servers }

func natsName(i int) string { return fmt.Sprint("s", i) }

func startNATS(ctx context.Context, binary, dir string, syncAlways bool) (*natsCluster, error) {
	addrs, err := localcluster.FreeAddrs(2 * members)
	if err != nil {
		return nil, err
	}
	n, routes, sync := new(natsCluster), addrs[members:], ""
	if syncAlways {
		sync = "sync_interval: always"
	}
	for i, addr := range addrs[:members] {
		base := filepath.Join(dir, natsName(i))
		config := fmt.Sprintf(natsConfig, natsName(i), addr, base, sync, routes[i], routes[0], routes[1], routes[2])
		if err := os.WriteFile(base+".conf", []byte(config), 0o600); err != nil {
			return nil, err
		}
		n.servers = append(n.servers, &server{addr: addr, command: localcluster.Command{
			Path: binary, Args: []string{"--config", base + ".conf"}, LogPath: base + ".log",
		}})
	}
	if err := n.start(); err != nil {
		return nil, err
	}
	err = n.ask(ctx, func(ctx context.Context, js jetstream.JetStream) error {
		// A key that outlives the bucket's TTL goes, which makes a lock a lease.
		_, err := js.CreateOrUpdateKeyValue(ctx, jetstream.KeyValueConfig{Bucket: natsBucket, Replicas: members, TTL: lease})
		return err
	})
	if err != nil {
		n.stop()
		return nil, err
	}
	return n, nil
}

func dialNATS(addr string) (jetstream.JetStream, error) {
	conn, err := nats.Connect(addr, nats.NoReconnect())
	if err != nil {
		return nil, err
	}
	js, err := jetstream.New(conn)
	if err != nil {
		conn.Close()
	}
	return js, err
}

// ask retries a request to the cluster until it succeeds.
func (n *natsCluster) ask(ctx context.Context, request func(context.Context, jetstream.JetStream) error) error {
	return n.servers[0].await(ctx, func(ctx context.Context) error {
		js, err := dialNATS(n.servers[0].addr)
		if err != nil {
			return err
		}
		defer js.Conn().Close()
		return request(ctx, js)
	})
}

// leader waits until the bucket has a leader and every replica is current.
func (n *natsCluster) leader(ctx context.Context) (leader *server, err error) {
	err = n.ask(ctx, func(ctx context.Context, js jetstream.JetStream) error {
		stream, err := js.Stream(ctx, "KV_"+natsBucket)
		if err != nil {
			return err
		}
		group := stream.CachedInfo().Cluster
		if group == nil || len(group.Replicas) != members-1 || slices.ContainsFunc(group.Replicas, func(r *jetstream.PeerInfo) bool { return !r.Current }) {
			return errors.New("the bucket's replicas are not all current")
		}
		for i, s := range n.servers {
			if natsName(i) == group.Leader {
				leader = s
				return nil
			}
		}
		return errors.New("the bucket has no leader")
	})
	return leader, err
}

type natsClients struct {
	conns      []*nats.Conn
	buckets    []jetstream.KeyValue
	createKeys bool
}

func (n *natsCluster) connect(ctx context.Context, t tuning) (connection, error) {
	leader, err := n.leader(ctx)
	if err != nil {
		return nil, err
	}
	clients := &natsClients{createKeys: t.createKeys}
	for i := range t.connections {
		if err := clients.add(ctx, n.addrFor(i, t, leader)); err != nil {
			clients.close()
			return nil, err
		}
	}
	return clients, nil
}

func (c *natsClients) add(ctx context.Context, addr string) error {
	js, err := dialNATS(addr)
	if err != nil {
		return err
	}
	bucket, err := js.KeyValue(ctx, natsBucket)
	c.conns, c.buckets = append(c.conns, js.Conn()), append(c.buckets, bucket)
	return err
}

func (c *natsClients) close() {
	for _, conn := range c.conns {
		conn.Close()
	}
}

func (c *natsClients) NewKeys(_ context.Context, n int) ([]string, error) { return freshKeys(n), nil }

func (c *natsClients) NewSession(_ context.Context, number int) (bench.Session, error) {
	return &natsSession{bucket: c.buckets[number%len(c.buckets)], name: []byte(clientName(number)), createKeys: c.createKeys}, nil
}

// natsSession locks with Create and Delete, or with Update alone. Create takes
// three round trips on a key that was deleted. Update takes one, because the
// session remembers the revision at which it left its only key free.
type natsSession struct {
	bucket     jetstream.KeyValue
	name       []byte
	createKeys bool
	revision   uint64
}

func (s *natsSession) Claim(ctx context.Context, key string, wait bool) (uint64, error) {
	if wait {
		return 0, errors.ErrUnsupported
	}
	err := s.write(func() (uint64, error) {
		if s.createKeys {
			return s.bucket.Create(ctx, key, s.name)
		}
		return s.bucket.Update(ctx, key, s.name, s.revision)
	})
	return s.revision, err
}

func (s *natsSession) Release(ctx context.Context, key string) error {
	return s.write(func() (uint64, error) {
		if s.createKeys {
			return 0, s.bucket.Delete(ctx, key, jetstream.LastRevision(s.revision))
		}
		return s.bucket.Update(ctx, key, nil, s.revision)
	})
}

// write repeats an attempt that met a conflict which was not real. The leader
// may count a key as being written just after it acknowledged that write, and
// Create may read from a replica that lags.
func (s *natsSession) write(attempt func() (revision uint64, err error)) error {
	const mostAttempts = 1000
	for attempts := 1; ; attempts++ {
		revision, err := attempt()
		if err == nil {
			s.revision = revision
		}
		conflict := errors.Is(err, jetstream.ErrKeyExists) || errors.Is(err, jetstream.ErrKeyRevisionMismatch)
		if !conflict || attempts == mostAttempts {
			return err
		}
	}
}

// Get has no counterpart: any replica answers a bucket's reads.
func (*natsSession) Get(context.Context, string) error { return errors.ErrUnsupported }
