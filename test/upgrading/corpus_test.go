package upgrading

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"

	"github.com/crdguard/crdguard/internal/core/fieldpath"
	"github.com/crdguard/crdguard/internal/core/jsonvalue"
	"github.com/crdguard/crdguard/internal/core/roundtrip"
	"github.com/crdguard/crdguard/internal/core/schema"
	"github.com/crdguard/crdguard/pkg/check"
	"github.com/crdguard/crdguard/test/controlplane"
	"github.com/crdguard/crdguard/test/fixture"
)

// TestCorpusReleases takes each project from release to release with its example objects stored. An upgrade
// must keep every value, and for a refusal the API server must show the harm once the CRDs are forced on it.
func TestCorpusReleases(t *testing.T) {
	corpus := controlplane.Corpus(t)
	table, err := os.ReadFile(filepath.Join(corpus, "UPGRADES.tsv"))
	if err != nil {
		t.Fatal(err)
	}
	var folders []string
	releases := map[string][]string{}
	for _, line := range strings.Split(strings.TrimSpace(string(table)), "\n")[1:] {
		columns := strings.Split(line, "\t")
		folder := columns[0]
		if releases[folder] == nil {
			folders, releases[folder] = append(folders, folder), []string{columns[1]}
		}
		releases[folder] = append(releases[folder], columns[2])
	}

	for _, folder := range folders {
		t.Run(filepath.Base(folder), func(t *testing.T) {
			// Two projects share an API group, so each gets a control plane.
			p := &project{site: newSite(t, controlplane.New(t, controlplane.Options{}), "corpus"), stored: map[string]*storedObject{}}
			p.examples = fixture.Corpus(t, filepath.Join("resources", strings.TrimSuffix(filepath.Base(folder), "-experimental")))
			for _, release := range releases[folder] {
				p.upgradeTo(corpus, filepath.Join(folder, release))
			}
			if len(p.stored) == 0 {
				t.Error("no example could be stored")
			}
		})
	}
}

type project struct {
	*site
	examples []object
	// stored holds the examples that the cluster has, by the name that they were given.
	stored map[string]*storedObject
}

type storedObject struct {
	crd *schema.CRD
	// version is the one that the example was applied through.
	version string
	// isBroken is set if the object has a fault that the next upgrade is not to blame for.
	isBroken bool
	// views holds the object as it read through each served version before the upgrade.
	views map[string]object
}

func (p *project) resource(c *schema.CRD, version string) dynamic.ResourceInterface {
	spec := &c.Definition.Spec
	resource := p.api.Resource(runtimeschema.GroupVersionResource{Group: spec.Group, Version: version, Resource: spec.Names.Plural})
	if c.Namespaced() {
		return resource.Namespace("default")
	}
	return resource
}

func (p *project) upgradeTo(corpus, release string) {
	path := filepath.Join(corpus, release)
	crds := map[string]*schema.CRD{}
	for _, manifest := range fixture.Corpus(p, release) {
		if manifest["kind"] == "CustomResourceDefinition" {
			c := fixture.Schema(p, manifest)
			crds[c.Name()] = c
		}
	}

	output, _ := controlplane.Run(p.command(p.Context(), "apply", "-o", "json", "--min-severity", "error", path))
	var report struct {
		Result   string
		Findings []check.Finding
		Plan     []struct{ Steps []string }
	}
	if err := json.Unmarshal([]byte(output.Stdout), &report); err != nil {
		p.Fatalf("%s: %v\n%s", release, err, output.Stderr)
	}
	staged := 0
	for _, upgrade := range report.Plan {
		staged += min(len(upgrade.Steps), 1)
	}
	p.Logf("%s: %s with %d objects stored; %d of %d CRDs in stages", filepath.Base(release), report.Result, len(p.stored), staged, len(report.Plan))

	switch report.Result {
	case "applied":
		for name, before := range p.stored {
			if harm := p.harmTo(name, before.version, crds[before.crd.Name()]); harm != "" && !before.isBroken {
				p.Errorf("%s was applied, and %s", release, harm)
			}
		}
	case "refused":
		p.confirmRefusal(path, report.Findings, crds)
	default:
		p.Fatalf("%s: %s%s", release, output.Stdout, output.Stderr)
	}
	for _, c := range crds {
		p.storeExamples(c)
	}
}

func (p *project) confirmRefusal(path string, findings []check.Finding, crds map[string]*schema.CRD) {
	p.kubectl("apply", "--server-side", "--force-conflicts", "-f", path)
	p.crdguard(0, "apply", path) // This waits until the forced CRDs are served.
	for _, f := range findings {
		if f.Affected == nil || len(f.Affected.Examples) == 0 {
			p.Errorf("a refusal names no object: %s", f.Message)
			continue
		}
		name := filepath.Base(f.Affected.Examples[0])
		harm := p.harmTo(name, f.Version, crds[f.CRD])
		p.Logf("  %s: %s: the server shows that %s", f.Check, f.Message, harm)
		if harm == "" {
			p.Errorf("the server shows no harm to %s for: %s", name, f.Message)
		}
	}
}

// harmTo says what a client of one version, or else of the storage version, can no longer do with an object
// or see of it. The CRD is nil if the release has none.
func (p *project) harmTo(name, version string, next *schema.CRD) string {
	if next == nil {
		return ""
	}
	v := next.Version(version)
	if v == nil || !v.Served {
		v = next.Served()[0]
	}
	resource := p.resource(next, v.Name)
	current, err := resource.Patch(p.Context(), name, types.MergePatchType, []byte(`{"metadata": {"labels": {"tried": "yes"}}}`), asDryRun)
	if err != nil {
		return fmt.Sprintf("%s cannot be labelled: %v", name, err)
	}
	if view := p.stored[name].views[v.Name]; view != nil {
		for _, difference := range roundtrip.Compare(v.Root(), view, current.Object) {
			// Of a value that is only the old default, a review just warns.
			if difference.LosesData() && !liesInDefault(p.stored[name].crd.Version(v.Name).Root(), view, difference.At) {
				return fmt.Sprintf("%s loses %s", name, difference.Field)
			}
		}
	}

	again := &unstructured.Unstructured{Object: with(current.Object, "metadata", object{"name": name})}
	if _, err := resource.Apply(p.Context(), name, again, metav1.ApplyOptions{FieldManager: "gitops", DryRun: asDryRun.DryRun}); err != nil {
		return fmt.Sprintf("%s cannot be applied: %v", name, err)
	}
	again.SetName("again")
	if _, err := resource.Create(p.Context(), again, metav1.CreateOptions{DryRun: asDryRun.DryRun}); err != nil {
		return fmt.Sprintf("%s cannot be created again: %v", name, err)
	}
	return ""
}

// liesInDefault reports whether a value of an object, or one that holds it, equals its schema's default.
func liesInDefault(root *schema.Node, content object, at fieldpath.Pointer) bool {
	for length := len(at); length > 0; length-- {
		node, _ := root.Follow(at[:length])
		value, _ := at[:length].Get(content)
		if node.HasDefault() && jsonvalue.Equal(value, node.WithDefaults(node.Default.Object)) {
			return true
		}
	}
	return false
}

func with(content object, key string, value any) object {
	content = runtime.DeepCopyJSON(content)
	content[key] = value
	return content
}

// storeExamples applies the examples of a kind that the CRD takes, and notes how all its objects read. The examples
// take turns among the served versions, so that managedFields name those that a later release removes.
func (p *project) storeExamples(c *schema.CRD) {
	served := c.Served()
	for i, example := range p.examples {
		name, apiVersion := fmt.Sprint("example-", i), fmt.Sprint(example["apiVersion"])
		if p.stored[name] != nil || example["kind"] != c.Definition.Spec.Names.Kind || !strings.HasPrefix(apiVersion, c.Definition.Spec.Group+"/") {
			continue
		}
		v := served[i%len(served)]
		content := with(with(example, "metadata", object{"name": name}), "apiVersion", v.APIVersion())
		_, err := p.resource(c, v.Name).Apply(p.Context(), name, &unstructured.Unstructured{Object: content}, metav1.ApplyOptions{FieldManager: "gitops"})
		if err == nil {
			p.stored[name] = &storedObject{version: v.Name}
		}
	}

	views := map[string]map[string]object{}
	for _, v := range served {
		list, err := p.resource(c, v.Name).List(p.Context(), metav1.ListOptions{})
		p.must(err)
		for _, item := range list.Items {
			if views[item.GetName()] == nil {
				views[item.GetName()] = map[string]object{}
			}
			views[item.GetName()][v.Name] = item.Object
		}
	}
	for name, view := range views {
		stored := p.stored[name]
		stored.crd, stored.views = c, view
		// Versions that differ, with no webhook between them, can break an object as it is stored.
		stored.isBroken = len(schema.DistinctSchemas(served)) > 1 && p.harmTo(name, stored.version, c) != ""
	}
}
