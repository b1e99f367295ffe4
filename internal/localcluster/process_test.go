//go:build unix

package localcluster

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"
)

// The test binary also plays the children, in the role that this variable names.
const roleVariable = "LOCALCLUSTER_TEST_ROLE"

func TestMain(m *testing.M) {
	switch os.Getenv(roleVariable) {
	case "parent":
		if _, err := playing("child", os.Args[1], os.Args[2]).Start(); err != nil {
			panic(err)
		}
		time.Sleep(time.Minute)
	case "child": // holds a connection for as long as it lives
		conn, err := net.Dial("tcp", os.Args[2])
		if err != nil {
			panic(err)
		}
		defer conn.Close()
		fmt.Fprintln(conn, "alive")
		time.Sleep(time.Minute)
	case "complainer":
		fmt.Printf("inherited=%q given=%q\n", os.Getenv("DIBS_INHERITED"), os.Getenv("DIBS_GIVEN"))
		os.Exit(3)
	default:
		goleak.VerifyTestMain(m)
	}
}

func playing(role, dir string, args ...string) Command {
	return Command{
		Path: os.Args[0], Args: append([]string{dir}, args...),
		Env: []string{roleVariable + "=" + role}, LogPath: filepath.Join(dir, role+".log"),
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestAChildDiesWithAKilledParent(t *testing.T) {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	defer listener.Close()
	parent := must(playing("parent", t.TempDir(), listener.Addr().String()).Start())
	defer parent.Kill()
	conn := must(listener.Accept())
	defer conn.Close()
	fromChild := bufio.NewReader(conn)
	must(fromChild.ReadString('\n'))

	parent.Kill()
	_ = conn.SetReadDeadline(time.Now().Add(30 * time.Second))
	if _, err := fromChild.ReadByte(); err == nil || errors.Is(err, os.ErrDeadlineExceeded) {
		t.Fatalf("the child lives on: %v", err)
	}
}

func TestAnEarlyExitEndsTheWaitAndQuotesTheLog(t *testing.T) {
	t.Setenv("DIBS_INHERITED", "from the user")
	command := playing("complainer", t.TempDir())
	command.Env = append(command.Env, "DIBS_GIVEN=on purpose")
	err := must(command.Start()).Await(t.Context(), func() error { return errors.New("not ready") })
	for _, want := range []string{"exit status 3", `inherited="" given="on purpose"`} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want it to have %s", err, want)
		}
	}
}

func TestAMissingBinaryLeavesNothingBehind(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("TMPDIR", dir)
	if _, err := Start(context.Background(), Options{Binary: filepath.Join(dir, "absent")}); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("got %v", err)
	}
	if left := must(os.ReadDir(dir)); len(left) > 0 {
		t.Errorf("left %v", left)
	}
}
