package validation

import (
	"github.com/crdguard/crdguard/internal/core/fieldpath"
	"github.com/crdguard/crdguard/internal/core/pass"
	"github.com/crdguard/crdguard/pkg/check"
)

var hiddenByBuiltIn = &pass.Check{
	Name:        "names-hidden-by-built-in",
	Severity:    check.Note,
	Summary:     "A name of the CRD belongs to a built-in resource, which kubectl prefers.",
	Explanation: "The name alone never reaches the custom kind: kubectl gets, edits and deletes the built-in resource.",
	Example: `spec:
  names: {kind: Widget, plural: widgets, shortNames: [role]}`,
	Remedy: "Choose another short name. For a plural or singular, offer a short name, or tell users to add the group.",
	Run: func(p *pass.Pass) {
		names, at := &p.CRD.Definition.Spec.Names, fieldpath.Pointer{"spec", "names"}
		report := func(at fieldpath.Pointer, role, name string) {
			f := p.Report(at, "the %s %q never reaches this kind: kubectl takes it for the built-in %s", role, name, builtInNames[name].resource)
			f.SetCause(name)
			f.Help = "give the kind a short name of its own, or use " + p.CRD.Name()
		}
		isFullName := func(name string) bool {
			builtIn, found := builtInNames[name]
			return found && !builtIn.isShort
		}
		if isFullName(names.Plural) {
			report(at.Key("plural"), "plural", names.Plural)
		} else if isFullName(names.Singular) {
			report(at.Key("singular"), "singular", names.Singular)
		}
		for i, name := range names.ShortNames {
			if _, found := builtInNames[name]; found {
				report(at.Key("shortNames").Index(i), "short name", name)
			}
		}
	},
}
