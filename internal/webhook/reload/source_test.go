package reload

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/crdguard/crdguard/pkg/crd"
	"github.com/crdguard/crdguard/pkg/engine"
)

func newest(context.Context) (crd.Release, error) { return crd.NewestRelease, nil }

func write(t *testing.T, path, text string) {
	t.Helper()
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

func TestOnlyAWholeValidFileReplacesThePolicy(t *testing.T) {
	path := filepath.Join(t.TempDir(), "policy.yaml")
	write(t, path, "mode: warn")
	source, err := Load(t.Context(), path, newest)
	if err != nil {
		t.Fatal(err)
	}
	for _, step := range []struct {
		name   string
		change func()
		looks  int
		want   engine.Mode
	}{
		{"caught empty in the middle of a write", func() { write(t, path, "") }, 1, engine.Warn},
		{"broken", func() { write(t, path, "mood: enforce") }, 3, engine.Warn},
		{"gone", func() { _ = os.Remove(path) }, 3, engine.Warn},
		{"corrected", func() { write(t, path, "mode: enforce") }, 2, engine.Enforce},
		{"saved on Windows", func() { write(t, path, "\ufeffmode: warn\r\n") }, 2, engine.Warn},
	} {
		step.change()
		for range step.looks {
			source.refreshFile(t.Context())
		}
		if got := source.Current().Policy.Mode; got != step.want {
			t.Fatalf("%s: the mode is %v, want %v", step.name, got, step.want)
		}
	}
}

func TestABadFileStopsTheStart(t *testing.T) {
	path := filepath.Join(t.TempDir(), "policy.yaml")
	if _, err := Load(t.Context(), path, newest); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("a missing file: got %v", err)
	}
	write(t, path, "mood: warn")
	if _, err := Load(t.Context(), path, newest); err == nil || !strings.Contains(err.Error(), "mood") {
		t.Errorf("an unknown key: got %v", err)
	}
}

func TestOnlyAnotherReleaseMakesAnotherEngine(t *testing.T) {
	release, failure := crd.OldestRelease, error(nil)
	source, err := Load(t.Context(), "", func(context.Context) (crd.Release, error) { return release, failure })
	if err != nil {
		t.Fatal(err)
	}
	for _, step := range []struct {
		release crd.Release
		failure error
		changes bool
	}{{crd.OldestRelease, nil, false}, {0, errors.New("unreachable"), false}, {crd.NewestRelease, nil, true}} {
		before := source.Current()
		release, failure = step.release, step.failure
		if err := source.refreshRelease(t.Context()); !errors.Is(err, failure) || (source.Current() != before) != step.changes {
			t.Errorf("%+v: error %v, changed: %t", step, err, source.Current() != before)
		}
	}
}
