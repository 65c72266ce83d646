package main

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"math"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/crdguard/crdguard/test/controlplane"
)

const childFlag = "child"

// command is one run of a program, with what shows that it did its job.
type command struct {
	argv []string
	env  []string
	// mayFail allows exit status 1, for inputs that have faults.
	mayFail bool
	// prints is text that the output must hold.
	prints string
	// server, if set, is a control plane whose API server's work is measured too, after before has prepared it.
	server *controlplane.Plane
	before func(context.Context, *controlplane.Plane) error
}

// sample is the cost of one run.
type sample struct {
	Wall, CPU time.Duration
	PeakBytes int64
	Status    int
	// ServerCPU is the API server's processor time during the run, if that was measured.
	ServerCPU time.Duration
}

// measure returns the result of crdguard and then, if there is one, of the peer.
// They take turns, so that a change in the machine's load meets both.
func (w workload) measure(ctx context.Context, in *inputs, runs int, echo bool) ([]sample, error) {
	commands, err := w.prepare(ctx, in)
	if err != nil {
		return nil, err
	}
	samples := make([][]sample, len(commands))
	for round := range 1 + runs {
		for i, c := range commands {
			if round == 0 && echo {
				log.Print(strings.Join(c.argv, " "))
			}
			s, err := c.timeWithServer(ctx, in.dir)
			if err != nil {
				return nil, err
			}
			if round > 0 {
				samples[i] = append(samples[i], s)
			}
		}
	}
	results := make([]sample, len(commands))
	for i := range results {
		results[i] = summarize(samples[i])
	}
	return results, nil
}

// summarize returns the run of median time, with the highest peak of any run.
func summarize(samples []sample) sample {
	slices.SortFunc(samples, func(a, b sample) int { return cmp.Compare(a.Wall, b.Wall) })
	result := samples[len(samples)/2]
	for _, s := range samples {
		result.PeakBytes = max(result.PeakBytes, s.PeakBytes)
	}
	return result
}

func (c command) timeWithServer(ctx context.Context, dir string) (sample, error) {
	if c.server == nil {
		return c.time(ctx, dir)
	}
	if err := c.before(ctx, c.server); err != nil {
		return sample{}, err
	}
	start, err := serverCPU(ctx, c.server)
	if err != nil {
		return sample{}, err
	}
	s, err := c.time(ctx, dir)
	if err != nil {
		return s, err
	}
	end, err := serverCPU(ctx, c.server)
	s.ServerCPU = end - start
	return s, err
}

// time runs the command from a fresh copy of this program. Linux starts a
// process's peak memory at its parent's, and ours is high from making inputs.
func (c command) time(ctx context.Context, dir string) (s sample, err error) {
	self, err := os.Executable()
	if err != nil {
		return s, err
	}
	cmd := exec.CommandContext(ctx, self, append([]string{"-" + childFlag, "--"}, c.argv...)...)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), c.env...)
	output, err := controlplane.Run(cmd)
	if err != nil {
		return s, err
	}
	if err := json.Unmarshal([]byte(output.Stdout), &s); err != nil {
		return s, err
	}
	if (s.Status != 0 && (s.Status != 1 || !c.mayFail)) || !strings.Contains(output.Stderr, c.prints) {
		return s, fmt.Errorf("%s did not do its job (exit status %d, expected text %q); its output ends:\n%s",
			strings.Join(c.argv, " "), s.Status, c.prints, output.Stderr[max(0, len(output.Stderr)-2000):])
	}
	return s, nil
}

// timeChild runs argv, and prints its sample on stdout and its output on stderr.
func timeChild(ctx context.Context, argv []string) error {
	// A file, because emptying a pipe would take a core from the program.
	output, err := os.CreateTemp("", "crdguard-bench-")
	if err != nil {
		return err
	}
	defer os.Remove(output.Name())
	defer output.Close()

	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.Stdout, cmd.Stderr = output, output
	start := time.Now()
	err = cmd.Run()
	wall, state := time.Since(start), cmd.ProcessState
	if state == nil {
		return err
	}
	if _, err := io.Copy(os.Stderr, io.NewSectionReader(output, 0, math.MaxInt64)); err != nil {
		return err
	}
	return json.NewEncoder(os.Stdout).Encode(sample{
		Wall: wall, CPU: state.UserTime() + state.SystemTime(), PeakBytes: peakBytes(state), Status: state.ExitCode(),
	})
}
