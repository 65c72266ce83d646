package run

import (
	"context"
	"fmt"
	"strings"
	"sync"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/crdguard/crdguard/internal/cli/manifest"
	"github.com/crdguard/crdguard/internal/core/fieldpath"
	"github.com/crdguard/crdguard/pkg/check"
	"github.com/crdguard/crdguard/pkg/crd"
)

// role says where a CRD came from. Each replaces a CRD of the same name in an earlier role.
type role int

const (
	installed role = iota
	supplied
	reviewed
)

// entry is a CRD of which only the names are decoded until something needs the rest.
type entry struct {
	role   role
	origin manifest.Origin
	names  *definition
	// load returns nil, having reported why, if the CRD is broken.
	load func() (*crd.CRD, error)
	kept loadedCRD
	// found is what the first review of a reviewed CRD has reported.
	found map[check.Identity]bool
}

func newEntry(role role, object map[string]any, load func() (*crd.CRD, error)) *entry {
	return &entry{role: role, names: namesOf(object, role == installed), load: load}
}

// loaded is load for the many objects of one kind.
func (e *entry) loaded() (*crd.CRD, error) { return e.kept.get(e.load) }

// namesOf returns the part of a CRD that decides which kind it serves and which names it takes.
func namesOf(object map[string]any, withStatus bool) *definition {
	text := func(at ...string) string {
		value, _ := fieldpath.Pointer(at).Get(object)
		text, _ := value.(string)
		return text
	}
	names := func(at ...string) (names apiextensionsv1.CustomResourceDefinitionNames) {
		value, _ := fieldpath.Pointer(at).Get(object)
		fields, _ := value.(map[string]any)
		// Decoding the whole CRD reports a name of the wrong type.
		_ = runtime.DefaultUnstructuredConverter.FromUnstructured(fields, &names)
		return names
	}
	d := &definition{Spec: apiextensionsv1.CustomResourceDefinitionSpec{
		Group: text("spec", "group"), Names: names("spec", "names"), Scope: apiextensionsv1.ResourceScope(text("spec", "scope")),
	}}
	d.Name = text("metadata", "name")
	if withStatus {
		d.Status.AcceptedNames = names("status", "acceptedNames")
	}
	apiextensionsv1.SetDefaults_CustomResourceDefinitionSpec(&d.Spec)
	return d
}

func (r *Runner) fileEntry(document *manifest.Document, role role) *entry {
	origin, reload := document.Origin, r.reloader(document, role)
	e := newEntry(role, document.Object, func() (*crd.CRD, error) {
		object, err := reload()
		if err != nil {
			return nil, err
		}
		decoded, findings := r.Engine.Decode(object)
		if decoded == nil && role != reviewed {
			err = r.Out.AddIn(origin, findings)
		}
		return decoded, err
	})
	e.origin = origin
	return e
}

func (r *Runner) clusterEntry(object map[string]any) *entry {
	return newEntry(installed, object, func() (*crd.CRD, error) {
		decoded, findings := r.Engine.Decode(object)
		if decoded == nil {
			r.Out.Add(findings)
		}
		return decoded, nil
	})
}

// supply enters the CRDs in files, and those of the cluster, in the catalog without reviewing them.
// What names the files for the user; they are nil if none were asked for.
func (r *Runner) supply(ctx context.Context, what string, files []*manifest.File) error {
	return r.supplyTrimmed(ctx, what, files, func(map[string]any) {})
}

// supplyForObjects is supply for CRDs that are used only on custom resources.
func (r *Runner) supplyForObjects(ctx context.Context, files []*manifest.File) error {
	return r.supplyTrimmed(ctx, "--crds", files, dropDescriptions)
}

func (r *Runner) supplyTrimmed(ctx context.Context, what string, files []*manifest.File, trim func(definition map[string]any)) error {
	err := r.read(ctx, files, func(document *manifest.Document) error {
		if document.IsCRD() {
			trim(document.Object)
			r.catalog.add(r.fileEntry(document, supplied))
		}
		return nil
	})
	if err != nil {
		return err
	}
	if files != nil && len(r.catalog.added.items) == 0 && !r.AllowEmpty && !r.hasProblems() {
		return fmt.Errorf("found no CRD in %s; %w", what, ErrEmpty)
	}
	return r.supplyCluster(ctx)
}

// supplyCluster lists the names of the installed CRDs. It fetches a group's CRDs when they are first needed.
func (r *Runner) supplyCluster(ctx context.Context) error {
	if r.Cluster == nil {
		return nil
	}
	all, err := r.Cluster.CRDNames(ctx)
	byGroup := map[string][]string{}
	for _, name := range all {
		byGroup[groupOf(name)] = append(byGroup[groupOf(name)], name)
	}
	r.catalog.installed = map[string]func() ([]*entry, error){}
	for group, names := range byGroup {
		r.catalog.installed[group] = sync.OnceValues(func() (entries []*entry, _ error) {
			for _, name := range names {
				object, err := r.Cluster.CRD(ctx, name)
				if err == nil {
					entries = append(entries, r.clusterEntry(object))
				} else if !apierrors.IsNotFound(err) {
					return nil, err
				}
			}
			return entries, nil
		})
	}
	return err
}

func groupOf(crdName string) string {
	_, group, _ := strings.Cut(crdName, ".")
	return group
}
