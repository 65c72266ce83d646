package validation

import (
	"fmt"

	"github.com/crdguard/crdguard/internal/core/fieldpath"
	"github.com/crdguard/crdguard/internal/core/pass"
	"github.com/crdguard/crdguard/pkg/check"
)

var hidesBuiltIn = &pass.Check{
	Name:     "names-hides-built-in",
	Severity: check.Warning,
	Summary:  "A name or category of the CRD takes over a name of a built-in resource.",
	Explanation: "kubectl looks a word up as a category first, then as a plural or singular, and last as a short name. So a " +
		"category hides any built-in name, and a plural or singular hides a built-in short name, for every user and " +
		"script of the cluster.",
	Example: `spec:
  names: {kind: Widget, plural: widgets, singular: quota}`,
	Remedy: "Choose another singular or category. A plural is part of the CRD's name, and can change only before a release.",
	Run: func(p *pass.Pass) {
		if len(p.CRD.Served()) == 0 {
			return
		}
		names, at := &p.CRD.Definition.Spec.Names, fieldpath.Pointer{"spec", "names"}
		report := func(at fieldpath.Pointer, role, name, resource string) {
			f := p.Report(at, "the %s %q takes over that name of the built-in %s", role, name, resource)
			f.SetCause(name)
			f.Note = fmt.Sprintf("kubectl get %s and kubectl delete %s then mean this kind, for the whole cluster", name, name)
			f.Help = "choose another " + role
		}
		if builtIn := builtInNames[names.Plural]; builtIn.isShort {
			report(at.Key("plural"), "plural", names.Plural, builtIn.resource)
		}
		if builtIn := builtInNames[names.Singular]; builtIn.isShort {
			report(at.Key("singular"), "singular", names.Singular, builtIn.resource)
		}
		for i, category := range names.Categories {
			if builtIn, found := builtInNames[category]; found {
				report(at.Key("categories").Index(i), "category", category, builtIn.resource)
			}
		}
	},
}
