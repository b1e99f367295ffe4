package main

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.etcd.io/etcd/client/v3/concurrency"
	"go.uber.org/zap"

	"github.com/dibs/dibs/bench"
	"github.com/dibs/dibs/internal/localcluster"
)

// etcd is three members with default settings, under which every write is fsynced.
type etcd struct {
	servers
	client *clientv3.Client // knows every member
}

func startEtcd(ctx context.Context, binary, dir string) (*etcd, error) {
	addrs, err := localcluster.FreeAddrs(2 * members)
	if err != nil {
		return nil, err
	}
	clientAddrs, peerAddrs := addrs[:members], addrs[members:]
	var initial []string
	for i, addr := range peerAddrs {
		initial = append(initial, fmt.Sprintf("e%d=http://%s", i, addr))
	}
	e := new(etcd)
	for i, addr := range clientAddrs {
		name, clientURL, peerURL := fmt.Sprint("e", i), "http://"+addr, "http://"+peerAddrs[i]
		e.servers = append(e.servers, &server{addr: addr, command: localcluster.Command{
			Path: binary, LogPath: filepath.Join(dir, name+".log"),
			Args: []string{
				"--name", name, "--data-dir", filepath.Join(dir, name), "--log-level", "error",
				"--listen-client-urls", clientURL, "--advertise-client-urls", clientURL,
				"--listen-peer-urls", peerURL, "--initial-advertise-peer-urls", peerURL,
				"--initial-cluster", strings.Join(initial, ","),
			},
		}})
	}
	if err := e.start(); err != nil {
		return nil, err
	}
	for _, s := range e.servers {
		if err = (etcdMember{s}).awaitReady(ctx); err != nil {
			break
		}
	}
	if err == nil {
		e.client, err = dialEtcd(clientAddrs...)
	}
	if err != nil {
		e.servers.stop()
		return nil, err
	}
	return e, nil
}

func dialEtcd(addrs ...string) (*clientv3.Client, error) {
	return clientv3.New(clientv3.Config{Endpoints: addrs, Logger: zap.NewNop()})
}

func (e *etcd) stop() {
	e.client.Close()
	e.servers.stop()
}

func (e *etcd) leader(ctx context.Context) (leader *server, err error) {
	err = e.servers[0].await(ctx, func(ctx context.Context) error {
		for _, s := range e.servers {
			if status, err := e.client.Status(ctx, s.addr); err == nil && status.Leader == status.Header.MemberId {
				leader = s
				return nil
			}
		}
		return errors.New("no member leads")
	})
	return leader, err
}

func (e *etcd) failover(ctx context.Context, kills int) (bench.Failover, error) {
	return bench.MeasureFailover(ctx, e, kills)
}

func (e *etcd) Leader(ctx context.Context) (bench.Member, error) {
	leader, err := e.leader(ctx)
	return etcdMember{leader}, err
}

func (e *etcd) Write(ctx context.Context) error {
	_, err := e.client.Put(ctx, "after-a-failover", "")
	return err
}

type etcdMember struct{ *server }

func (m etcdMember) Kill() { m.process.Kill() }

func (m etcdMember) Restart(ctx context.Context) error {
	if err := (servers{m.server}).start(); err != nil {
		return err
	}
	return m.awaitReady(ctx)
}

func (m etcdMember) awaitReady(ctx context.Context) error {
	return m.await(ctx, func(ctx context.Context) error {
		client, err := dialEtcd(m.addr)
		if err != nil {
			return err
		}
		defer client.Close()
		_, err = client.Get(ctx, "ready")
		return err
	})
}

// etcdClients are the connections that the sessions share.
type etcdClients []*clientv3.Client

func (e *etcd) connect(ctx context.Context, t tuning) (connection, error) {
	leader, err := e.leader(ctx)
	if err != nil {
		return nil, err
	}
	var clients etcdClients
	for i := range t.connections {
		client, err := dialEtcd(e.addrFor(i, t, leader))
		if err != nil {
			clients.close()
			return nil, err
		}
		clients = append(clients, client)
	}
	return clients, nil
}

func (c etcdClients) close() {
	for _, client := range c {
		client.Close()
	}
}

// NewKeys stores a small record under each key, for Get. The lock is another key.
func (c etcdClients) NewKeys(ctx context.Context, n int) ([]string, error) {
	const opsPerTxn = 128 // the most that etcd takes by default
	keys := freshKeys(n)
	for batch := range slices.Chunk(keys, opsPerTxn) {
		var puts []clientv3.Op
		for _, key := range batch {
			puts = append(puts, clientv3.OpPut(key, `{"title":"Task"}`))
		}
		if _, err := c[0].Txn(ctx).Then(puts...).Commit(); err != nil {
			return nil, err
		}
	}
	return keys, nil
}

// NewSession grants the client's one lease, outside the measured time.
func (c etcdClients) NewSession(ctx context.Context, number int) (bench.Session, error) {
	client := c[number%len(c)]
	session, err := concurrency.NewSession(client, concurrency.WithContext(ctx), concurrency.WithTTL(int(lease.Seconds())))
	return &etcdSession{client: client, session: session, name: clientName(number)}, err
}

type etcdSession struct {
	client  *clientv3.Client
	session *concurrency.Session
	name    string

	// The present claim is one or the other.
	mutex    *concurrency.Mutex
	revision int64
}

func (s *etcdSession) Claim(ctx context.Context, key string, wait bool) (uint64, error) {
	lock := "lock/" + key
	if s.mutex = nil; wait {
		s.mutex = concurrency.NewMutex(s.session, lock)
		if err := s.mutex.Lock(ctx); err != nil {
			return 0, err
		}
		return uint64(s.mutex.Header().Revision), nil
	}
	reply, err := s.client.Txn(ctx).
		If(clientv3.Compare(clientv3.CreateRevision(lock), "=", 0)).
		Then(clientv3.OpPut(lock, s.name, clientv3.WithLease(s.session.Lease()))).Commit()
	if err != nil {
		return 0, err
	}
	if !reply.Succeeded {
		return 0, bench.ErrHeld
	}
	s.revision = reply.Header.Revision
	return uint64(s.revision), nil
}

func (s *etcdSession) Release(ctx context.Context, key string) error {
	if s.mutex != nil {
		return s.mutex.Unlock(ctx)
	}
	lock := "lock/" + key
	reply, err := s.client.Txn(ctx).
		If(clientv3.Compare(clientv3.CreateRevision(lock), "=", s.revision)).
		Then(clientv3.OpDelete(lock)).Commit()
	if err == nil && !reply.Succeeded {
		return errLost
	}
	return err
}

func (s *etcdSession) Get(ctx context.Context, key string) error {
	reply, err := s.client.Get(ctx, key)
	if err == nil && (len(reply.Kvs) != 1 || string(reply.Kvs[0].Key) != key) {
		return fmt.Errorf("the reply lacks the key %s", key)
	}
	return err
}
