package render

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/crdguard/crdguard/internal/cli/manifest"
	"github.com/crdguard/crdguard/internal/core/text"
)

// chart is a chart's folder or archive.
type chart struct {
	path string
	// definition names its Chart.yaml, or the archive.
	definition string
	// files are those of the input in its folder, by name.
	files map[string]*manifest.File
}

func isArchive(name string) bool {
	return strings.HasSuffix(name, ".tgz") || strings.HasSuffix(name, ".tar.gz")
}

// withCharts puts what Helm renders in the place of archives and templates. A chart's other files stay as they are.
func withCharts(ctx context.Context, files []*manifest.File) (all []*manifest.File, _ error) {
	var rendered []*manifest.File
	for _, file := range files {
		c := chartAt(file, files)
		if c == nil || !isArchive(file.Name) {
			all = append(all, file)
		}
		if c == nil {
			continue
		}
		more, err := c.render(ctx)
		if err != nil {
			return nil, err
		}
		rendered = append(rendered, more...)
	}
	return append(all, rendered...), nil
}

// chartAt returns the chart of which file is the archive or the Chart.yaml, or nil.
func chartAt(file *manifest.File, files []*manifest.File) *chart {
	if isArchive(file.Name) {
		return &chart{path: file.Name, definition: file.Name}
	}
	if filepath.Base(file.Name) != "Chart.yaml" || !file.InFolder {
		return nil
	}
	c := &chart{path: filepath.Dir(file.Name), definition: file.Name, files: map[string]*manifest.File{}}
	for _, other := range files {
		// A subchart is rendered with its parent, whose values it may need.
		if filepath.Base(other.Name) == "Chart.yaml" && other.InFolder && isBelow(filepath.Join(filepath.Dir(other.Name), "charts"), file.Name) {
			return nil
		}
		if isBelow(c.path, other.Name) {
			c.files[other.Name] = other
		}
	}
	return c
}

// templates returns the texts of the chart's files that have actions, by name.
func (c *chart) templates() (map[string]string, error) {
	templates := map[string]string{}
	for name, file := range c.files {
		relative, _ := filepath.Rel(c.path, name) // It is below the chart.
		if !slices.Contains(strings.Split(filepath.ToSlash(relative), "/"), "templates") {
			continue
		}
		content, err := file.Text()
		if err != nil {
			return nil, err
		}
		if strings.Contains(content, "{{") {
			templates[name] = content
		}
	}
	return templates, nil
}

func (c *chart) needsHelm(templates map[string]string) bool {
	if isArchive(c.definition) {
		return true
	}
	// Helm renders a library only as a part of another chart.
	if definition, err := documentsOf(c.files[c.definition]); err == nil && len(definition) > 0 && definition[0].text("type") == "library" {
		return false
	}
	packed, _ := filepath.Glob(filepath.Join(c.path, "charts", "*.tgz")) // A path that is no pattern has none.
	return len(templates)+len(packed) > 0
}

// render returns the inputs that Helm's output adds.
func (c *chart) render(ctx context.Context) (added []*manifest.File, _ error) {
	templates, err := c.templates()
	if err != nil {
		return nil, err
	}
	var outputs []output
	var failure error
	if c.needsHelm(templates) {
		outputs, failure = c.runHelm(ctx)
	}
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	if failure != nil {
		added = append(added, c.problem(c.definition, "the chart cannot be rendered: "+failure.Error(), false))
	}

	wasRendered := map[string]bool{}
	for _, o := range outputs {
		name := c.nameOf(o.source)
		template, isTemplate := templates[name]
		if c.files[name] == nil || isTemplate {
			added = append(added, manifest.Derived(name, o.text, inTemplate(o.text, template)))
			wasRendered[name] = true
		}
	}
	for name, template := range templates {
		hide(c.files[name], wasRendered[name])
		if outputs != nil && !wasRendered[name] && strings.Contains(template, "kind: "+manifest.CRDKind) {
			added = append(added, c.problem(name, "the chart's default values do not render this CRD", true))
		}
	}
	return added, nil
}

// hide keeps a template from being reported as broken YAML. If nothing was rendered from it, what parses is still read.
func hide(template *manifest.File, wasRendered bool) {
	revise(template, func(decoded *manifest.Decoded) {
		if wasRendered || slices.ContainsFunc(decoded.Problems, func(p *manifest.Problem) bool { return !p.Tolerated }) {
			*decoded = manifest.Decoded{}
		}
	})
}

func (c *chart) problem(file, message string, tolerated bool) *manifest.File {
	return manifest.Holding(&manifest.Problem{
		Position: manifest.Position{File: file, Line: 1}, Tag: "chart", Message: message, Tolerated: tolerated,
		Help: "render it with your own values: helm template CHART --include-crds --values FILE | crdguard check -",
	})
}

// output is what Helm renders from one file. Its source is that file's path within the chart.
type output struct{ source, text string }

// runHelm never returns a nil slice without an error.
func (c *chart) runHelm(ctx context.Context) ([]output, error) {
	// Helm could take a relative path for a chart in a repository.
	path, err := filepath.Abs(c.path)
	if err != nil {
		return nil, err
	}
	helm := exec.CommandContext(ctx, "helm", "template", "--include-crds", path)
	var stderr bytes.Buffer
	helm.Stderr = &stderr
	stdout, err := helm.Output()
	switch {
	case errors.Is(err, exec.ErrNotFound):
		return nil, errors.New("helm is not on PATH")
	case err != nil && stderr.Len() > 0:
		cause, _, _ := strings.Cut(stderr.String(), "Use --debug flag")
		return nil, errors.New(text.Cut(text.OneLine(cause), maxCauseBytes))
	case err != nil:
		return nil, err
	case len(stdout) > manifest.MaxFileBytes:
		return nil, fmt.Errorf("its output is larger than the limit of %d MiB", manifest.MaxFileBytes>>20)
	}

	outputs := []output{}
	unified := "\n" + strings.ReplaceAll(string(stdout), "\r\n", "\n")
	for _, piece := range strings.Split(unified, "\n---\n# Source: ")[1:] {
		header, body, _ := strings.Cut(piece, "\n")
		_, source, _ := strings.Cut(header, "/")
		outputs = append(outputs, output{source, strings.TrimPrefix(body, "\uFEFF") + "\n"})
	}
	return outputs, nil
}

func (c *chart) nameOf(source string) string {
	if isArchive(c.definition) {
		return c.path + ":" + source
	}
	return filepath.Join(c.path, filepath.FromSlash(source))
}

// inTemplate returns what takes a place in rendered text to its line in the template, or to the template's first
// line if an action wrote it. With no template to go by, the place stays.
func inTemplate(rendered, template string) func(manifest.Position) manifest.Position {
	lines := sync.OnceValue(func() map[int]int { return matchingLines(rendered, template) })
	return func(position manifest.Position) manifest.Position {
		if template == "" {
			return position
		}
		line, isWritten := lines()[position.Line]
		if !isWritten {
			return manifest.Position{File: position.File, Line: 1}
		}
		position.Line = line
		return position
	}
}

// matchingLines maps the numbers of the rendered lines to those of the same lines in the template. Each is looked
// for after the one before it, within a few lines unless the template has it only once.
func matchingLines(rendered, template string) map[int]int {
	const mostLinesSkipped = 20
	numbers := map[string][]int{}
	for i, line := range strings.Split(template, "\n") {
		numbers[line] = append(numbers[line], i+1)
	}
	matches, last := map[int]int{}, 0
	for i, line := range strings.Split(rendered, "\n") {
		candidates := numbers[line]
		next, _ := slices.BinarySearch(candidates, last+1)
		switch {
		case line == "":
			continue
		case len(candidates) == 1:
			last = candidates[0]
		case next < len(candidates) && candidates[next] <= last+mostLinesSkipped:
			last = candidates[next]
		default:
			continue
		}
		matches[i+1] = last
	}
	return matches
}
