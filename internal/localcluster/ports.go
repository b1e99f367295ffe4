package localcluster

import (
	"fmt"
	"math/rand/v2"
	"net"
	"sync/atomic"
)

// Ports come from below the range that systems use for outgoing connections and
// for port 0, so that neither takes a node's port while the node is down.
const (
	firstPort = 11_000
	portCount = 21_000
)

// Counting on from a random start gives no port out twice in a row, and keeps
// separate processes apart.
var (
	portStart  = rand.Uint64N(portCount)
	portsTried atomic.Uint64
)

// FreeAddrs returns n loopback addresses on which nothing listens.
func FreeAddrs(n int) ([]string, error) {
	var addrs []string
	for tries := 1; len(addrs) < n; tries++ {
		addr := fmt.Sprint("127.0.0.1:", firstPort+(portStart+portsTried.Add(1))%portCount)
		listener, err := net.Listen("tcp", addr)
		if err == nil {
			addrs = append(addrs, addr)
			listener.Close()
		} else if tries >= portCount {
			return nil, fmt.Errorf("no free port on loopback: %w", err)
		}
	}
	return addrs, nil
}
