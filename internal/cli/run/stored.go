package run

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"

	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/crdguard/crdguard/internal/cli/manifest"
	"github.com/crdguard/crdguard/internal/core/text"
	"github.com/crdguard/crdguard/pkg/upgrade"
)

// ErrObjectsUnread is the error of files that stand for the stored objects and may not hold them all.
// An update would pass on the objects that were missed.
var ErrObjectsUnread = errors.New("cannot take the stored objects from --objects")

const exportHelp = "export them with: kubectl get KIND --all-namespaces -o yaml"

// readStoredObjects reads the files at paths, and keeps the objects whose CRDs are in the catalog.
func (r *Runner) readStoredObjects(ctx context.Context, paths []string, files []*manifest.File) (upgrade.Store, error) {
	reader := storedReader{catalog: &r.catalog, store: &fileStore{}, withObjects: map[string]bool{}, withOther: map[string]bool{}}
	err := manifest.Each(ctx, files, func(part manifest.Part) error { return reader.read(ctx, part) })
	if err == nil {
		err = reader.checkNothingMissed(paths, files)
	}
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrObjectsUnread, err)
	}
	reader.store.sort()
	return reader.store, nil
}

type storedReader struct {
	catalog *catalog
	store   *fileStore

	mu sync.Mutex
	// withObjects has the files with an object or a List, and withOther those with another program's settings.
	withObjects, withOther map[string]bool
}

func (s *storedReader) read(ctx context.Context, part manifest.Part) error {
	decoded, err := part.Decode()
	if err != nil {
		return err
	}
	refuse := func(at manifest.Position, reason, help string) error {
		return fmt.Errorf("%s:%d: %s", at.File, at.Line, strings.TrimSuffix(reason+"; "+help, "; "))
	}
	for _, problem := range decoded.Problems {
		if mayHideObjects(problem) {
			return refuse(problem.Position, problem.Message, problem.Help)
		}
	}
	switch {
	case decoded.HasMorePages:
		return refuse(part.Position(), "the List has metadata.continue, so it is only one page", exportHelp)
	case decoded.Shape == manifest.OtherValue, decoded.Shape == manifest.OtherMap && !part.File().InFolder:
		return refuse(part.Position(), "this is neither a Kubernetes object nor a list of them", exportHelp)
	}

	s.mu.Lock()
	switch decoded.Shape {
	case manifest.Manifest:
		s.withObjects[part.File().Name] = true
	case manifest.OtherMap:
		s.withOther[part.File().Name] = true
	default:
	}
	s.mu.Unlock()

	return eachDocument(ctx, decoded.Documents, func(document *manifest.Document) error {
		defer func() { document.Object = nil }()
		kind := document.Kind.GroupKind()
		known, err := s.catalog.ofKind(kind)
		if err != nil {
			return err
		}
		if known != nil {
			return s.store.add(document)
		}
		if reason := s.mistakenKind(document); reason != "" {
			return refuse(part.Position(), reason, "")
		}
		return nil
	})
}

// mayHideObjects holds for every problem but a repeated key within an object. Two exports that are joined
// without "---" repeat kind, and only the last would be read.
func mayHideObjects(problem *manifest.Problem) bool {
	return problem.Key == "" || problem.Key == "kind" || problem.Key == "items"
}

// mistakenKind says why a document whose kind has no CRD cannot be passed over as some other object, or returns "".
func (s *storedReader) mistakenKind(document *manifest.Document) string {
	kind := document.Kind.GroupKind()
	_, hasItems := document.Object["items"]
	switch {
	case document.IsCRD():
		return ""
	case kind.Group == "" && kind.Kind == "Status":
		return "this is an error from the API server: " + text.Shorten(document.Text("message"))
	case kind.Group == "meta.k8s.io":
		return fmt.Sprintf("a %s does not hold whole objects; %s", kind.Kind, exportHelp)
	case hasItems && document.Text("metadata", "name") == "":
		return fmt.Sprintf("this has items, and its kind %s does not end in List", kind.Kind)
	case !couldBeServed(kind):
		return fmt.Sprintf("no cluster can hold the kind %+q of the group %+q", kind.Kind, kind.Group)
	}
	kind.Group = strings.ToLower(kind.Group)
	if meant := s.catalog.meantKind(kind); meant != "" {
		return fmt.Sprintf("no CRD has the kind %s; did you mean %s.%s?", document.Kind.GroupKind(), meant, kind.Group)
	}
	return ""
}

func couldBeServed(kind runtimeschema.GroupKind) bool {
	validGroup := kind.Group == "" || len(validation.IsDNS1123Subdomain(strings.ToLower(kind.Group))) == 0
	return validGroup && len(validation.IsDNS1035Label(strings.ToLower(kind.Kind))) == 0
}

// checkNothingMissed refuses what only looks like "no objects". An empty List or an empty folder says that.
func (s *storedReader) checkNothingMissed(paths []string, files []*manifest.File) error {
	for _, file := range files {
		if !s.withObjects[file.Name] && !s.withOther[file.Name] {
			name := file.Name
			if name == manifest.Stdin {
				name = "standard input"
			}
			return fmt.Errorf("%s is empty, as after a failed export; an empty List or an empty folder says that there are none", name)
		}
	}
	for _, path := range paths {
		contents, err := manifest.Survey(path)
		if err != nil {
			return err
		}
		if len(contents.FolderLinks) > 0 {
			return fmt.Errorf("%s is a link to a folder, which is not followed; give what it leads to with --objects, and remove the link", contents.FolderLinks[0])
		}
		others := contents.OtherFiles
		for _, name := range contents.Found {
			if s.withOther[name] && !s.withObjects[name] {
				others = append(others, name)
			}
		}
		if len(others) > 0 && len(others) == len(contents.Found)+len(contents.OtherFiles) {
			return fmt.Errorf("%s has no .yaml, .yml or .json file with objects, only %s; a file that you name is read whatever its name", path, text.List(others))
		}
	}
	return nil
}
