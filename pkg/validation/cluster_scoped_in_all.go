package validation

import (
	"slices"

	"github.com/crdguard/crdguard/internal/core/fieldpath"
	"github.com/crdguard/crdguard/internal/core/pass"
	"github.com/crdguard/crdguard/internal/core/text"
	"github.com/crdguard/crdguard/pkg/check"
)

var clusterScopedInAll = &pass.Check{
	Name:     "names-cluster-scoped-in-all",
	Severity: check.Warning,
	Summary:  "A cluster-scoped kind is in the category all.",
	Explanation: "kubectl delete all --all -n NAME is the usual way to clear one namespace. It ignores the namespace for a " +
		"cluster-scoped kind, and deletes all its objects. kubectl get all also fails for users who may read only their" +
		" own namespace.",
	Example: `spec:
  scope: Cluster
  names: {kind: Widget, plural: widgets, categories: [all]}`,
	Remedy: "Take all out of the categories.",
	Run: func(p *pass.Pass) {
		spec := &p.CRD.Definition.Spec
		i := slices.Index(spec.Names.Categories, "all")
		if i < 0 || p.CRD.Namespaced() || len(p.CRD.Served()) == 0 {
			return
		}
		f := p.Report(fieldpath.Pointer{"spec", "names", "categories"}.Index(i), "the cluster-scoped kind %s is in the category all", text.Name(spec.Names.Kind))
		f.Note = "kubectl delete all --all, meant for one namespace, deletes every object of the kind"
		f.Help = "take all out of the categories"
	},
}
