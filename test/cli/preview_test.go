package cli_test

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"github.com/crdguard/crdguard/internal/cli/manifest"
	"github.com/crdguard/crdguard/test/controlplane"
)

// documents returns what can be decoded at the paths, in order.
func documents(ctx context.Context, stdin string, paths ...string) (all []*manifest.Document) {
	var mu sync.Mutex
	err := manifest.Each(ctx, must(manifest.Find(paths, strings.NewReader(stdin))), func(part manifest.Part) error {
		decoded, err := part.Decode()
		mu.Lock()
		defer mu.Unlock()
		all = append(all, decoded.Documents...)
		return err
	})
	slices.SortFunc(all, func(a, b *manifest.Document) int { return a.Origin.Compare(b.Origin) })
	return must(all, err)
}

func TestPreviewEqualsADryRunOfTheCases(t *testing.T) {
	var crds, objects []string
	for _, family := range []string{"default", "metadata", "pruning", "cel"} {
		crds = append(crds, must(filepath.Glob(caseFile(family+"-*/fixed.yaml")))...)
		objects = append(objects, must(filepath.Glob(caseFile(family+"-*/object.yaml")))...)
	}
	previewEqualsDryRun(t, crds, objects, 20)
}

func TestPreviewEqualsADryRunOfTheCorpus(t *testing.T) {
	corpus := controlplane.Corpus(t)
	previewEqualsDryRun(t, []string{filepath.Join(corpus, "crds")}, []string{filepath.Join(corpus, "resources")}, 1000)
}

func previewEqualsDryRun(t *testing.T, crdPaths, objectPaths []string, atLeast int) {
	t.Helper()
	// Without the lifecycle plugin, the objects' namespaces need not exist.
	plane := controlplane.New(t, controlplane.Options{APIServerFlags: []string{"--disable-admission-plugins=NamespaceLifecycle"}})
	config := rest.CopyConfig(plane.Config)
	config.WarningHandler = rest.NoWarnings{}
	server := dryRunner{client: dynamic.NewForConfigOrDie(config), crds: map[runtimeschema.GroupKind]*manifest.Document{}}
	server.install(t, documents(t.Context(), "", crdPaths...))

	got := crdguard(t, plane.Client, "", slices.Concat([]string{"preview", "--cluster", "--author", "nobody"}, objectPaths)...)
	written, previewed := documents(t.Context(), "", objectPaths...), documents(t.Context(), got.Stdout, manifest.Stdin)
	if got.status > 1 || len(previewed) != len(written) {
		t.Fatalf("status %d, and %d of %d objects: %s", got.status, len(previewed), len(written), got.Stderr)
	}
	stored := make([]map[string]any, len(written))
	for i, document := range written {
		stored[i] = must(server.create(t.Context(), document))
	}

	compared := 0
	for i, want := range stored {
		if want == nil {
			continue
		}
		compared++
		if diff := cmp.Diff(want, previewed[i].Object); diff != "" {
			t.Errorf("%s (-API server +preview):\n%s", written[i].Origin.File(), diff)
		}
	}
	if t.Logf("compared %d objects", compared); compared < atLeast {
		t.Errorf("the API server accepted too few objects; want %d", atLeast)
	}
}

type dryRunner struct {
	client dynamic.Interface
	crds   map[runtimeschema.GroupKind]*manifest.Document
}

func (d *dryRunner) install(t *testing.T, crds []*manifest.Document) {
	t.Helper()
	client := d.client.Resource(runtimeschema.GroupVersionResource{Group: "apiextensions.k8s.io", Version: "v1", Resource: "customresourcedefinitions"})
	for _, crd := range crds {
		if !crd.IsCRD() {
			continue
		}
		// No conversion webhook runs here.
		unstructured.RemoveNestedField(crd.Object, "spec", "conversion")
		if _, err := client.Create(t.Context(), &unstructured.Unstructured{Object: crd.Object}, metav1.CreateOptions{}); err == nil {
			d.crds[runtimeschema.GroupKind{Group: crd.Text("spec", "group"), Kind: crd.Text("spec", "names", "kind")}] = crd
		} else if !apierrors.IsAlreadyExists(err) {
			t.Fatal(err)
		}
	}
	for _, crd := range d.crds {
		eventually(t, crd.Text("metadata", "name")+" is established", func() bool {
			installed := must(client.Get(t.Context(), crd.Text("metadata", "name"), metav1.GetOptions{}))
			conditions, _, _ := unstructured.NestedSlice(installed.Object, "status", "conditions")
			return slices.ContainsFunc(conditions, func(condition any) bool {
				fields, _ := condition.(map[string]any)
				return fields["type"] == "Established" && fields["status"] == "True"
			})
		})
	}
}

// create returns the API server's answer to a dry run, less what it assigns, or nil if it refuses the object.
func (d *dryRunner) create(ctx context.Context, document *manifest.Document) (map[string]any, error) {
	crd := d.crds[document.Kind.GroupKind()]
	if crd == nil {
		return nil, nil
	}
	namespace, assigned := "", []string{"uid", "creationTimestamp", "generation", "managedFields"}
	if crd.Text("spec", "scope") == "Namespaced" {
		if namespace = document.Text("metadata", "namespace"); namespace == "" {
			namespace, assigned = "default", append(assigned, "namespace")
		}
	}
	if document.Text("metadata", "name") == "" {
		assigned = append(assigned, "name")
	}
	client := d.client.Resource(document.Kind.GroupVersion().WithResource(crd.Text("spec", "names", "plural"))).Namespace(namespace)
	created, err := client.Create(ctx, &unstructured.Unstructured{Object: document.Object}, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
	if _, refused := errors.AsType[*apierrors.StatusError](err); refused {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	for _, field := range assigned {
		unstructured.RemoveNestedField(created.Object, "metadata", field)
	}
	return created.Object, nil
}
