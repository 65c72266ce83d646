package validation

import (
	"fmt"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/crdguard/crdguard/internal/core/fieldpath"
	"github.com/crdguard/crdguard/internal/core/pass"
	"github.com/crdguard/crdguard/pkg/check"
)

// NameConflict finds names that another CRD of the same group has.
var NameConflict = &pass.Check{
	Name:     "crd-name-conflict",
	Severity: check.Error,
	Summary:  "Another CRD of the same group already has one of this CRD's names.",
	Explanation: "Plurals, singulars and short names share one space within a group, and kinds and list kinds another. " +
		"The API server accepts the CRD and never establishes it, so its objects get 404.",
	Example: "names: {kind: Package, plural: packages, shortNames: [pk]}\n# and in another CRD of the group:\nnames: {kind: Pack, plural: packs, shortNames: [pk]}",
	Remedy:  "Choose another name.",
}

type claimedName struct {
	name   string
	isKind bool
}

func claims(names *apiextensionsv1.CustomResourceDefinitionNames) (claimed []claimedName, places []fieldpath.Pointer) {
	add := func(name string, isKind bool, at fieldpath.Pointer) {
		if name != "" {
			claimed, places = append(claimed, claimedName{name, isKind}), append(places, fieldpath.Pointer{"spec", "names"}.Key(at...))
		}
	}
	add(names.Plural, false, fieldpath.Pointer{"plural"})
	add(names.Kind, true, fieldpath.Pointer{"kind"})
	for i, name := range names.ShortNames {
		add(name, false, fieldpath.Pointer{"shortNames"}.Index(i))
	}
	add(names.Singular, false, fieldpath.Pointer{"singular"})
	add(names.ListKind, true, fieldpath.Pointer{"listKind"})
	return claimed, places
}

// Conflicts reports, for each of the others, the first name of a CRD that it holds. An installed CRD holds
// the names that were accepted for it, and a manifest those that it asks for.
func Conflicts(c *apiextensionsv1.CustomResourceDefinition, others []*apiextensionsv1.CustomResourceDefinition) []check.Finding {
	wanted, places := claims(&c.Spec.Names)
	own, _ := claims(&c.Status.AcceptedNames)
	var findings []check.Finding
	for _, other := range others {
		if other.Spec.Group != c.Spec.Group || other.Name == c.Name {
			continue
		}
		held, _ := claims(&other.Status.AcceptedNames)
		if len(held) == 0 {
			held, _ = claims(&other.Spec.Names)
		}
		i := slices.IndexFunc(wanted, func(name claimedName) bool { return slices.Contains(held, name) && !slices.Contains(own, name) })
		if i >= 0 {
			f := NameConflict.New(fmt.Sprintf("the name %q is already taken by %s", wanted[i].name, other.Name))
			f.CRD, f.At, f.Help = c.Name, places[i], "choose another name"
			f.SetCause(wanted[i].name, other.Name)
			f.Note = "the API server accepts the CRD and does not give it the name; a new CRD is then never established"
			findings = append(findings, f)
		}
	}
	return findings
}
