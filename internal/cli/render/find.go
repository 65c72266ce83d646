// Package render finds the input in a repository as its own tools read it: CRDs as kustomize patches them, and
// charts as Helm renders them. It writes nothing.
package render

import (
	"context"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/crdguard/crdguard/internal/cli/manifest"
)

// Find is manifest.Find for files that may be a chart's or a kustomization's. Every file that manifest.Find
// returns is still read. What cannot be built or rendered is among the result as a problem.
func Find(ctx context.Context, paths []string, stdin io.Reader) ([]*manifest.File, error) {
	files, err := manifest.Find(paths, stdin)
	if err != nil {
		return nil, err
	}
	if err := refuseGo(paths, files); err != nil {
		return nil, err
	}
	if files, err = withCharts(ctx, files); err != nil {
		return nil, err
	}
	if files, err = withKustomizations(ctx, paths, files); err != nil {
		return nil, err
	}
	manifest.Reorder(files)
	return files, nil
}

// refuseGo fails for a Go file, and for folders with Go files and no manifest.
func refuseGo(paths []string, files []*manifest.File) error {
	isGo := func(name string) bool { return filepath.Ext(name) == ".go" }
	const advice = "give the CRDs that are generated from it, and add --source %s to check, breaking or cost for findings in Go"
	for _, file := range files {
		if isGo(file.Name) {
			return fmt.Errorf("%s is Go source; "+advice, file.Name, filepath.Dir(file.Name))
		}
	}
	if len(files) > 0 {
		return nil
	}
	for _, path := range paths {
		contents, err := manifest.Survey(path)
		if err != nil {
			return err
		}
		if slices.ContainsFunc(contents.OtherFiles, isGo) {
			return fmt.Errorf("%s has Go source and no manifest; "+advice, path, path)
		}
	}
	return nil
}

// revise adds a step to what is done with each decoded part of a file.
func revise(file *manifest.File, step func(*manifest.Decoded)) {
	earlier := file.Revise
	file.Revise = func(decoded *manifest.Decoded) {
		if earlier != nil {
			earlier(decoded)
		}
		step(decoded)
	}
}

func isBelow(folder, name string) bool {
	relative, err := filepath.Rel(folder, name)
	return err == nil && filepath.IsLocal(relative)
}

func mentionsCRD(text string) bool { return strings.Contains(text, manifest.CRDKind) }
