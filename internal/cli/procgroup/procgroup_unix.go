//go:build unix

package procgroup

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"syscall"

	"golang.org/x/sys/unix"
)

// Runner runs commands. Its guard is a second process that kills their groups
// if this one dies, which nothing in the kernel does for a whole group.
type Runner struct {
	guard   *exec.Cmd
	toGuard io.WriteCloser
}

// New starts the guard, by running this program with guardArgs, which must
// make it call [Guard]. From then on this process and its commands ignore
// Ctrl-Z, since a suspended holder cannot renew.
func New(guardArgs ...string) (*Runner, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	signal.Ignore(syscall.SIGTSTP)
	r := &Runner{guard: exec.Command(self, guardArgs...)}
	r.guard.Args[0] = os.Args[0]
	r.guard.SysProcAttr = &syscall.SysProcAttr{Setsid: true} // beyond what kills our own group
	if r.toGuard, err = r.guard.StdinPipe(); err != nil {
		return nil, err
	}
	return r, r.guard.Start()
}

// Close ends the guard.
func (r *Runner) Close() error {
	r.toGuard.Close()
	return r.guard.Wait()
}

// Guard reads the ids of groups as they start, and their negatives as they end.
// When its input ends, it kills those that have not.
func Guard(input io.Reader) {
	running := map[int]bool{}
	for id := 0; ; {
		if _, err := fmt.Fscanln(input, &id); err != nil {
			break
		}
		// To kill(2), groups 0 and 1 mean "mine" and "everyone".
		if id > 1 {
			running[id] = true
		} else {
			delete(running, -id)
		}
	}
	for id := range running {
		(&group{id: id}).kill()
	}
}

type group struct {
	id       int
	toGuard  io.Writer
	terminal *os.File // lent to the group, if not nil
}

func (r *Runner) start(cmd *exec.Cmd) (*group, error) {
	g := &group{toGuard: r.toGuard}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	dieWithParent(cmd.SysProcAttr)
	// Only the foreground group may read a terminal. In a pipeline it stays
	// with our own group, where a pager may need it.
	if input, ok := cmd.Stdin.(*os.File); ok && inForeground(input) && !isPipe(cmd.Stdout) {
		g.terminal = input
		cmd.SysProcAttr.Foreground, cmd.SysProcAttr.Ctty = true, int(input.Fd())
	}
	if err := cmd.Start(); err != nil {
		g.takeTerminalBack()
		return nil, err
	}
	g.id = cmd.Process.Pid
	fmt.Fprintln(g.toGuard, g.id) // a guard that was killed is no reason to stop
	return g, nil
}

func isPipe(w io.Writer) bool {
	file, ok := w.(*os.File)
	if !ok {
		return false
	}
	info, err := file.Stat()
	return err == nil && info.Mode()&os.ModeNamedPipe != 0
}

func inForeground(terminal *os.File) bool {
	foreground, err := unix.IoctlGetInt(int(terminal.Fd()), unix.TIOCGPGRP)
	return err == nil && foreground == syscall.Getpgrp()
}

func (g *group) takeTerminalBack() {
	if g.terminal != nil {
		signal.Ignore(syscall.SIGTTOU) // or asking from the background would suspend us
		_ = unix.IoctlSetPointerInt(int(g.terminal.Fd()), unix.TIOCSPGRP, syscall.Getpgrp())
	}
}

func (g *group) empty() bool { return syscall.Kill(-g.id, 0) != nil }

func (g *group) askToStop() {
	_ = syscall.Kill(-g.id, syscall.SIGTERM)
	_ = syscall.Kill(-g.id, syscall.SIGCONT) // a suspended process would not hear it
}

func (g *group) kill() { _ = syscall.Kill(-g.id, syscall.SIGKILL) }

func (g *group) close() {
	fmt.Fprintln(g.toGuard, -g.id)
	g.takeTerminalBack()
}
