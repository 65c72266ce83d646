// Package krm reads and writes the ResourceList of the KRM function protocol.
package krm

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"sort"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/crdguard/crdguard/internal/cli/manifest"
	"github.com/crdguard/crdguard/internal/cli/report"
	"github.com/crdguard/crdguard/pkg/check"
)

// ErrEmpty says that there was no input at all.
var ErrEmpty = errors.New("standard input is empty")

// ResourceList keeps its items as syntax, so that their comments and layout go back as they came.
type ResourceList struct {
	// Settings is the data of the functionConfig.
	Settings map[string]string

	fields fields
}

type fields struct {
	APIVersion     string      `yaml:"apiVersion"`
	Kind           string      `yaml:"kind"`
	Items          []yaml.Node `yaml:"items"`
	FunctionConfig yaml.Node   `yaml:"functionConfig,omitempty"`
	Results        []any       `yaml:"results,omitempty"`
}

type result struct {
	Message     string            `yaml:"message"`
	Severity    string            `yaml:"severity"`
	ResourceRef *resourceRef      `yaml:"resourceRef,omitempty"`
	Field       map[string]string `yaml:"field,omitempty"`
	File        map[string]any    `yaml:"file,omitempty"`
	Tags        map[string]string `yaml:"tags"`
}

type resourceRef struct {
	APIVersion string `yaml:"apiVersion"`
	Kind       string `yaml:"kind"`
	Name       string `yaml:"name"`
	Namespace  string `yaml:"namespace,omitempty"`
}

var severities = map[check.Severity]string{check.Error: "error", check.Warning: "warning", check.Note: "info"}

// Read parses a ResourceList.
func Read(file *manifest.File) (*ResourceList, error) {
	root, err := file.Syntax()
	if err != nil {
		return nil, err
	} else if root == nil {
		return nil, ErrEmpty
	}
	list := new(ResourceList)
	if err := root.Decode(&list.fields); err != nil || list.fields.Kind != "ResourceList" {
		return nil, errors.New("standard input is not a ResourceList; to review manifests on it, run: crdguard check -")
	}
	var config struct{ Data, Spec map[string]string }
	if err := list.fields.FunctionConfig.Decode(&config); err != nil {
		return nil, fmt.Errorf("each setting of the functionConfig must be a string: %w", err)
	}
	if len(config.Spec) > 0 {
		return nil, errors.New("the functionConfig has a spec; put the settings under data")
	}
	list.Settings = config.Data
	return list, nil
}

// Empty reports whether the list has no items.
func (l *ResourceList) Empty() bool { return len(l.fields.Items) == 0 }

// AddResults adds a result for each finding. It changes the findings' places from lines of the ResourceList,
// which nobody has seen, to the files that the items came from.
func (l *ResourceList) AddResults(findings []report.Finding) {
	for i := range findings {
		f := &findings[i]
		r := result{Message: f.Plain(), Severity: severities[f.Severity], Tags: map[string]string{"check": f.Check}}
		if len(f.At) > 0 {
			r.Field = map[string]string{"path": f.At.String()}
		}
		if f.File == manifest.Stdin {
			f.File = l.describeItemAt(f.Line, f.Column, &r)
			f.Line, f.Column, f.Excerpt = 0, 0, ""
		} else {
			r.File = map[string]any{"path": f.File}
		}
		l.fields.Results = append(l.fields.Results, r)
	}
}

// describeItemAt fills in which item holds a place, and returns the item's file if it names one.
func (l *ResourceList) describeItemAt(line, column int, r *result) string {
	items := l.fields.Items
	after := sort.Search(len(items), func(i int) bool {
		return slices.Compare([]int{items[i].Line, items[i].Column}, []int{line, column}) > 0
	})
	var item struct {
		resourceRef `yaml:",inline"`
		Metadata    struct {
			Name, Namespace string
			Annotations     map[string]string
		}
	}
	if after == 0 || items[after-1].Decode(&item) != nil {
		return ""
	}
	r.ResourceRef = &resourceRef{item.APIVersion, item.Kind, item.Metadata.Name, item.Metadata.Namespace}
	annotation := func(name string) string {
		return cmp.Or(item.Metadata.Annotations["internal.config.kubernetes.io/"+name], item.Metadata.Annotations["config.kubernetes.io/"+name])
	}
	if annotation("path") != "" {
		index, _ := strconv.Atoi(annotation("index")) // It is 0 if it is not given.
		r.File = map[string]any{"path": annotation("path"), "index": index}
	}
	return annotation("path")
}

// Write writes the ResourceList.
func (l *ResourceList) Write(out io.Writer) error {
	for i := range l.fields.Items {
		keepFoldedValues(&l.fields.Items[i])
	}
	encoder := yaml.NewEncoder(out)
	encoder.SetIndent(2)
	return errors.Join(encoder.Encode(l.fields), encoder.Close())
}

// keepFoldedValues works around the YAML library, which adds a line break before an indented line of a > scalar.
func keepFoldedValues(node *yaml.Node) {
	if node.Style == yaml.FoldedStyle && strings.Contains(node.Value, "\n ") {
		node.Style = yaml.LiteralStyle
	}
	for _, child := range node.Content {
		keepFoldedValues(child)
	}
}
