package controlplane

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
	"time"
)

const (
	// awaitTimeout only ends a hang: a start takes seconds on an idle machine.
	awaitTimeout  = 4 * time.Minute
	awaitInterval = 100 * time.Millisecond
	logTailBytes  = 4 << 10

	// watchdogScript kills the process $1 once its standard input closes, which
	// the kernel does however the process that holds the other end dies.
	watchdogScript = `trap '' INT TERM HUP QUIT; read -r _; kill -KILL "$1"`
)

// Process is a server that runs in the background. It dies with the process
// that started it, even when that one panics or is killed.
type Process struct {
	cmd     *exec.Cmd
	logPath string
	exited  chan struct{}
	exitErr error
}

// StartProcess starts cmd and appends all that it prints to the file at logPath.
func StartProcess(cmd *exec.Cmd, logPath string) (*Process, error) {
	log, err := os.OpenFile(logPath, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	cmd.Stdout, cmd.Stderr = log, log
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	dismiss, err := startWatchdog(cmd.Process.Pid)
	if err != nil {
		kill(cmd)
		return nil, err
	}
	p := &Process{cmd: cmd, logPath: logPath, exited: make(chan struct{})}
	go func() {
		p.exitErr = cmd.Wait()
		dismiss()
		close(p.exited)
	}()
	return p, nil
}

func startWatchdog(pid int) (dismiss func(), err error) {
	watchdog := exec.CommandContext(context.Background(), "sh", "-c", watchdogScript, "watchdog", strconv.Itoa(pid))
	// The command keeps the pipe open until it is waited for.
	if _, err := watchdog.StdinPipe(); err != nil {
		return nil, err
	}
	if err := watchdog.Start(); err != nil {
		return nil, err
	}
	return func() { kill(watchdog) }, nil
}

// kill ends a command that nothing else waits for. Its errors could only say that it has ended.
func kill(cmd *exec.Cmd) {
	_ = cmd.Process.Kill()
	_ = cmd.Wait()
}

// Pid returns the operating system's number for the process.
func (p *Process) Pid() int { return p.cmd.Process.Pid }

// Exited is closed once the process has ended.
func (p *Process) Exited() <-chan struct{} { return p.exited }

// Kill ends the process at once, if it still runs, and waits for that.
func (p *Process) Kill() {
	_ = p.cmd.Process.Kill() // fails only if it has ended
	<-p.exited
}

// Terminate sends SIGTERM, as a kubelet does, and returns how the process
// ended. It kills a process that still runs when the context ends.
func (p *Process) Terminate(ctx context.Context) error {
	_ = p.cmd.Process.Signal(syscall.SIGTERM) // fails only if it has ended
	select {
	case <-p.exited:
	case <-ctx.Done():
		p.Kill()
	}
	return p.exitErr
}

// Log returns all that the process has printed.
func (p *Process) Log() string {
	text, err := os.ReadFile(p.logPath)
	if err != nil {
		return err.Error()
	}
	return string(text)
}

// Await calls ready until it returns nil. It gives up, quoting the end of the
// log, when the process or the context ends.
func (p *Process) Await(ctx context.Context, ready func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, awaitTimeout)
	defer cancel()
	for {
		err := ready(ctx)
		if err == nil {
			return nil
		}
		select {
		case <-time.After(awaitInterval):
			continue
		case <-p.exited:
			err = fmt.Errorf("it ended with %s", p.cmd.ProcessState)
		case <-ctx.Done():
		}
		log := p.Log()
		return fmt.Errorf("%s is not ready: %w\n%s", filepath.Base(p.cmd.Path), err, log[max(0, len(log)-logTailBytes):])
	}
}
