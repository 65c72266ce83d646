package validation

import (
	"regexp"
	"slices"

	"k8s.io/apimachinery/pkg/version"

	"github.com/crdguard/crdguard/internal/core/fieldpath"
	"github.com/crdguard/crdguard/internal/core/pass"
	"github.com/crdguard/crdguard/internal/core/schema"
	"github.com/crdguard/crdguard/pkg/check"
)

var deprecatedPreferred = &pass.Check{
	Name:     "version-deprecated-preferred",
	Severity: check.Warning,
	Summary:  "kubectl prefers a deprecated version to its successor.",
	Explanation: "Clients pick a version by its name alone: stable before beta before alpha, and only then by number. So v1beta1" +
		" wins over v2alpha1. It is a note where the version that is not deprecated looks older, and is not the storage" +
		" version.",
	Example: `versions:
- {name: v1beta1, served: true, storage: false, deprecated: true, schema: {openAPIV3Schema: {type: object}}}
- {name: v2alpha1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}`,
	Remedy: "Give the successor a name that sorts higher, or deprecate the old version only once there is one.",
	Run: func(p *pass.Pass) {
		served := p.CRD.Served()
		slices.SortFunc(served, func(a, b *schema.Version) int { return version.CompareKubeAwareVersionStrings(b.Name, a.Name) })
		current := slices.DeleteFunc(slices.Clone(served), func(v *schema.Version) bool { return v.Deprecated })
		if len(current) == 0 || !served[0].Deprecated {
			return
		}
		preferred := served[0]
		successor := slices.IndexFunc(current, func(v *schema.Version) bool { return v.Storage || isNewer(v.Name, preferred.Name) })
		f := p.Report(preferred.At().Key("deprecated"), "kubectl prefers the deprecated version %s to %s", preferred.Name, current[max(successor, 0)].Name)
		f.Version = preferred.Name
		f.SetField(fieldpath.Pointer{"apiVersion"})
		f.Note = "kubectl get returns the deprecated version, with a warning each time"
		f.Help = "give the successor a name that sorts higher, or deprecate this version only once there is one"
		if successor < 0 {
			f.Severity = check.Note
		}
	},
}

var majorVersion = regexp.MustCompile(`^v[0-9]+`)

// isNewer reports whether a version has a higher major number than another.
func isNewer(name, other string) bool {
	return version.CompareKubeAwareVersionStrings(majorVersion.FindString(name), majorVersion.FindString(other)) > 0
}
