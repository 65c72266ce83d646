package upgrading

import (
	"fmt"
	"slices"
	"strings"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"

	"github.com/crdguard/crdguard/internal/core/fieldpath"
	"github.com/crdguard/crdguard/pkg/engine"
)

func at(value any, path ...string) object {
	found, _ := fieldpath.Pointer(path).Get(value)
	return found.(object)
}

// specOf returns the properties of spec in the version at an index.
func specOf(manifest object, index int) object {
	return at(manifest, "spec", "versions", fmt.Sprint(index), "schema", "openAPIV3Schema", "properties", "spec", "properties")
}

func (s *site) crdName() string { return "widgets." + s.group }

// converted returns the site's CRD with its conversion webhook, whose spec.size is spec.replicas after v1.
func (s *site) converted(storage string, versions ...string) object {
	manifest := s.webhook.Widgets(storage, versions...)
	at(manifest, "metadata")["name"], at(manifest, "spec")["group"] = s.crdName(), s.group
	return manifest
}

// plain returns the site's CRD with no conversion webhook, and spec.size in every version.
func (s *site) plain(storage string, versions ...string) object {
	manifest := s.converted(storage, versions...)
	delete(at(manifest, "spec"), "conversion")
	for i := range versions {
		delete(specOf(manifest, i), "replicas")
		specOf(manifest, i)["size"] = object{"type": "integer"}
	}
	return manifest
}

// ofKind returns a copy of a CRD for another kind of its group.
func ofKind(manifest object, kind string) object {
	manifest = runtime.DeepCopyJSON(manifest)
	plural := strings.ToLower(kind) + "s"
	at(manifest, "spec")["names"] = object{"kind": kind, "plural": plural}
	at(manifest, "metadata")["name"] = plural + "." + at(manifest, "spec")["group"].(string)
	return manifest
}

func withField(manifest object, name string, schema object) object {
	for i := range at(manifest, "spec")["versions"].([]any) {
		specOf(manifest, i)[name] = schema
	}
	return manifest
}

func withoutNote(manifest object, indexes ...int) object {
	for _, i := range indexes {
		delete(specOf(manifest, i), "note")
	}
	return manifest
}

func (s *site) crds() dynamic.ResourceInterface {
	return s.api.Resource(runtimeschema.GroupVersionResource{Group: "apiextensions.k8s.io", Version: "v1", Resource: "customresourcedefinitions"})
}

// install applies CRDs as another tool would, and waits until they are established.
func (s *site) install(manifests ...object) {
	s.Helper()
	for _, manifest := range manifests {
		name := at(manifest, "metadata")["name"].(string)
		_, err := s.crds().Apply(s.Context(), name, &unstructured.Unstructured{Object: manifest}, metav1.ApplyOptions{FieldManager: "installer"})
		s.must(err)
		s.eventually("establishing "+name, func() error {
			conditions, _ := fieldpath.Pointer{"status", "conditions"}.Get(s.installed(name).Object)
			if !strings.Contains(fmt.Sprint(conditions), "InitialNamesAccepted") {
				return fmt.Errorf("the conditions are %v", conditions)
			}
			return nil
		})
	}
}

func (s *site) installed(name string) *unstructured.Unstructured {
	s.Helper()
	installed, err := s.crds().Get(s.Context(), name, metav1.GetOptions{})
	s.must(err)
	return installed
}

// wantVersions checks the CRD's versions and status.storedVersions, written as "v1 v2 / v2".
func (s *site) wantVersions(want string) {
	s.Helper()
	installed := s.installed(s.crdName()).Object
	var names []string
	for _, version := range at(installed, "spec")["versions"].([]any) {
		names = append(names, at(version)["name"].(string))
	}
	slices.Sort(names)
	stored, _, _ := unstructured.NestedStringSlice(installed, "status", "storedVersions")
	if got := strings.Join(slices.Concat(names, []string{"/"}, stored), " "); got != want {
		s.Errorf("the versions and stored versions are %q, want %q", got, want)
	}
}

// wantTidy checks that nothing of an upgrade is left on the CRD.
func (s *site) wantTidy() {
	s.Helper()
	installed := s.installed(s.crdName())
	for _, key := range []string{engine.AcceptAnnotation, "crdguard.io/upgrade"} {
		if value, found := installed.GetAnnotations()[key]; found {
			s.Errorf("the CRD still has %s: %s", key, value)
		}
	}
	for _, entry := range installed.GetManagedFields() {
		if entry.Manager == "crdguard" && strings.Contains(entry.FieldsV1.GetRawString(), "f:versions") {
			s.Error("crdguard still owns spec.versions")
		}
	}
}

func (s *site) widgets(version string) dynamic.ResourceInterface {
	return s.api.Resource(runtimeschema.GroupVersionResource{Group: s.group, Version: version, Resource: "widgets"}).Namespace("default")
}

func (s *site) applyWidget(manager, version, name string, spec object) error {
	widget := object{"apiVersion": s.group + "/" + version, "kind": "Widget", "metadata": object{"name": name}, "spec": spec}
	_, err := s.widgets(version).Apply(s.Context(), name, &unstructured.Unstructured{Object: widget}, metav1.ApplyOptions{FieldManager: manager})
	return err
}

// populate applies Widgets w0, w1 and so on through v1, and gives them a status. Only the even ones have a note.
func (s *site) populate(count int) {
	s.Helper()
	for i := range count {
		name, spec := fmt.Sprint("w", i), object{"size": int64(i)}
		if i%2 == 0 {
			spec["note"] = "note of " + name
		}
		s.eventually("creating "+name, func() error { return s.applyWidget("gitops", "v1", name, spec) })
		status := &unstructured.Unstructured{Object: object{"apiVersion": s.group + "/v1", "kind": "Widget", "status": object{"phase": "Ready"}}}
		_, err := s.widgets("v1").ApplyStatus(s.Context(), name, status, metav1.ApplyOptions{FieldManager: "operator"})
		s.must(err)
	}
}

func (s *site) list(version string) []unstructured.Unstructured {
	s.Helper()
	var list *unstructured.UnstructuredList
	s.eventually("listing through "+version, func() (err error) {
		list, err = s.widgets(version).List(s.Context(), metav1.ListOptions{})
		return err
	})
	return list.Items
}

// values returns what users see of each Widget, with spec.replicas as spec.size.
func (s *site) values(version string) map[string]object {
	s.Helper()
	values := map[string]object{}
	for _, widget := range s.list(version) {
		spec := at(widget.Object, "spec")
		if replicas, found := spec["replicas"]; found {
			spec["size"] = replicas
			delete(spec, "replicas")
		}
		values[widget.GetName()] = object{
			"uid": widget.GetUID(), "labels": widget.GetLabels(), "annotations": widget.GetAnnotations(), "spec": spec, "status": widget.Object["status"],
		}
	}
	return values
}

func (s *site) wantValues(version string, want map[string]object) {
	s.Helper()
	if diff := cmp.Diff(want, s.values(version)); diff != "" {
		s.Errorf("the objects read otherwise through %s (-want +got):\n%s", version, diff)
	}
}

func (s *site) resourceVersions() map[string]string {
	s.Helper()
	versions := map[string]string{}
	for _, widget := range s.list("v1") {
		versions[widget.GetName()] = widget.GetResourceVersion()
	}
	return versions
}

// unchanged returns a check that no object and none of the CRDs has been written since.
func (s *site) unchanged(crds ...string) func() {
	s.Helper()
	state := func() map[string]string {
		versions := s.resourceVersions()
		for _, name := range crds {
			versions[name] = s.installed(name).GetResourceVersion()
		}
		return versions
	}
	before := state()
	return func() {
		s.Helper()
		if diff := cmp.Diff(before, state()); diff != "" {
			s.Errorf("something was written (-before +after):\n%s", diff)
		}
	}
}

// wantManagers checks that managedFields name only one version, and no manager of crdguard's.
func (s *site) wantManagers(version string) {
	s.Helper()
	for _, widget := range s.list(version) {
		for _, entry := range widget.GetManagedFields() {
			if entry.APIVersion != s.group+"/"+version || strings.HasPrefix(entry.Manager, "crdguard") {
				s.Errorf("%s has the manager %s in %s", widget.GetName(), entry.Manager, entry.APIVersion)
			}
		}
	}
}
