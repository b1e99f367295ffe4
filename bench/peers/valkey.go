package main

import (
	"context"
	"errors"
	"net"
	"path/filepath"

	"github.com/valkey-io/valkey-go"

	"github.com/dibs/dibs/bench"
	"github.com/dibs/dibs/internal/localcluster"
)

// valkeyUnlock stands in for DELIFEQ, which came with Valkey 9.
var valkeyUnlock = valkey.NewLuaScript(`if redis.call("GET", KEYS[1]) == ARGV[1] then return redis.call("DEL", KEYS[1]) end return 0`)

// valkeyServer is one server with no replica, which fsyncs before it answers.
type valkeyServer struct {
	servers
	hasDelIfEq bool
}

func startValkey(ctx context.Context, binary, dir string) (*valkeyServer, error) {
	addrs, err := localcluster.FreeAddrs(1)
	if err != nil {
		return nil, err
	}
	host, port, _ := net.SplitHostPort(addrs[0])
	s := &server{addr: addrs[0], command: localcluster.Command{
		Path: binary, LogPath: filepath.Join(dir, "valkey.log"),
		Args: []string{"--bind", host, "--port", port, "--dir", dir, "--save", "", "--appendonly", "yes", "--appendfsync", "always"},
	}}
	v := &valkeyServer{servers: servers{s}}
	if err := v.start(); err != nil {
		return nil, err
	}
	err = s.await(ctx, func(ctx context.Context) error {
		client, err := v.dial()
		if err != nil {
			return err
		}
		defer client.Close()
		v.hasDelIfEq = client.Do(ctx, client.B().Delifeq().Key("probe").Value("").Build()).Error() == nil
		return client.Do(ctx, client.B().Ping().Build()).Error()
	})
	if err != nil {
		v.stop()
		return nil, err
	}
	return v, nil
}

// dial opens one connection, on which concurrent calls are pipelined.
func (v *valkeyServer) dial() (valkey.Client, error) {
	return valkey.NewClient(valkey.ClientOption{
		InitAddress: []string{v.servers[0].addr}, ForceSingleClient: true, DisableCache: true, PipelineMultiplex: -1,
	})
}

type valkeyClients struct {
	clients    []valkey.Client
	hasDelIfEq bool
}

func (v *valkeyServer) connect(_ context.Context, t tuning) (connection, error) {
	c := &valkeyClients{hasDelIfEq: v.hasDelIfEq}
	for range t.connections {
		client, err := v.dial()
		if err != nil {
			c.close()
			return nil, err
		}
		c.clients = append(c.clients, client)
	}
	return c, nil
}

func (c *valkeyClients) close() {
	for _, client := range c.clients {
		client.Close()
	}
}

func (c *valkeyClients) NewKeys(_ context.Context, n int) ([]string, error) { return freshKeys(n), nil }

func (c *valkeyClients) NewSession(_ context.Context, number int) (bench.Session, error) {
	return &valkeySession{client: c.clients[number%len(c.clients)], name: clientName(number), hasDelIfEq: c.hasDelIfEq}, nil
}

type valkeySession struct {
	client     valkey.Client
	name       string
	hasDelIfEq bool
}

func (s *valkeySession) Claim(ctx context.Context, key string, wait bool) (uint64, error) {
	if wait {
		return 0, errors.ErrUnsupported
	}
	err := s.client.Do(ctx, s.client.B().Set().Key(key).Value(s.name).Nx().Px(lease).Build()).Error()
	if valkey.IsValkeyNil(err) {
		return 0, bench.ErrHeld
	}
	return 0, err
}

func (s *valkeySession) Release(ctx context.Context, key string) error {
	var reply valkey.ValkeyResult
	if s.hasDelIfEq {
		reply = s.client.Do(ctx, s.client.B().Delifeq().Key(key).Value(s.name).Build())
	} else {
		reply = valkeyUnlock.Exec(ctx, s.client, []string{key}, []string{s.name})
	}
	deleted, err := reply.AsInt64()
	if err == nil && deleted != 1 {
		return errLost
	}
	return err
}

// Get is not compared, since one node has no quorum to consult.
func (*valkeySession) Get(context.Context, string) error { return errors.ErrUnsupported }
