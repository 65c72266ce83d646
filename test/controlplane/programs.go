package controlplane

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/rogpeppe/go-internal/lockedfile"

	"github.com/crdguard/crdguard/test/checkout"
)

// Tool returns the path of a program of hack/tools.sh, installing it if need be.
func Tool(name string) (string, error) {
	return provide(name, func(ctx context.Context) (string, error) {
		output, err := Run(exec.CommandContext(ctx, filepath.Join(checkout.Root(), "hack", "tools.sh"), name))
		return strings.TrimSpace(output.Stdout), err
	})
}

// Program returns the path of "crdguard" or "webhook", built from the checkout.
func Program(name string) (string, error) {
	return provide(name, func(ctx context.Context) (string, error) {
		// All test packages share this file; go leaves it alone while it is up to date.
		path := filepath.Join(programsDir(), name)
		build := exec.CommandContext(ctx, "go", "build", "-C", checkout.Root(), "-ldflags=-s -w", "-o", path, "./cmd/"+name)
		build.Env = append(os.Environ(), "CGO_ENABLED=0")
		_, err := Run(build)
		return path, err
	})
}

func programsDir() string { return filepath.Join(checkout.Root(), "bin", "test") }

var provided sync.Map // a program's name → func() (string, error)

// provide calls install once in this process, and in one process at a time.
func provide(name string, install func(context.Context) (string, error)) (string, error) {
	once, _ := provided.LoadOrStore(name, sync.OnceValues(func() (string, error) {
		if err := os.MkdirAll(programsDir(), 0o750); err != nil {
			return "", err
		}
		unlock, err := lockedfile.MutexAt(filepath.Join(programsDir(), name+".lock")).Lock()
		if err != nil {
			return "", err
		}
		defer unlock()
		return install(context.Background())
	}))
	return once.(func() (string, error))()
}

// ErrNoCorpus says that CRDGUARD_CORPUS is not set.
var ErrNoCorpus = errors.New("CRDGUARD_CORPUS does not name a corpus of real CRDs")

// CorpusDir returns the folder that CRDGUARD_CORPUS names. A relative path starts at Root.
func CorpusDir() (string, error) {
	dir := os.Getenv("CRDGUARD_CORPUS")
	if dir == "" {
		return "", ErrNoCorpus
	}
	if !filepath.IsAbs(dir) {
		dir = filepath.Join(checkout.Root(), dir)
	}
	if _, err := os.Stat(filepath.Join(dir, "crds")); err != nil {
		return "", fmt.Errorf("CRDGUARD_CORPUS: %w", err)
	}
	return dir, nil
}

// Corpus is CorpusDir for a test, which is skipped if the variable is not set
// and fails if it is wrong.
func Corpus(tb testing.TB) string {
	tb.Helper()
	dir, err := CorpusDir()
	if errors.Is(err, ErrNoCorpus) {
		tb.Skip(err)
	}
	if err != nil {
		tb.Fatal(err)
	}
	return dir
}
