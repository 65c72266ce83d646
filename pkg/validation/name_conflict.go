package validation

import (
	"fmt"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/crdguard/crdguard/internal/core/crdnames"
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
	Example: `spec:
  names: {kind: Package, plural: packages, shortNames: [pk]}
---
# Neighbour in the same group
spec:
  names: {kind: Pack, plural: packs, shortNames: [pk]}`,
	Remedy: "Choose another name.",
}

// Conflicts reports the first name of a CRD that each of the others holds.
func Conflicts(c *apiextensionsv1.CustomResourceDefinition, others []*apiextensionsv1.CustomResourceDefinition) []check.Finding {
	var index crdnames.Index
	for _, other := range others {
		if other.Spec.Group == c.Spec.Group {
			index.Add(other)
		}
	}
	var findings []check.Finding
	for _, conflict := range index.Conflicts(c) {
		f := NameConflict.New(fmt.Sprintf("the name %q is already taken by %s", conflict.Name.Text, conflict.Holder.Name))
		f.CRD, f.At, f.Help = c.Name, conflict.Name.At, "choose another name"
		f.SetCause(conflict.Name.Text, conflict.Holder.Name)
		f.Note = "the API server accepts the CRD and does not give it the name; a new CRD is then never established"
		findings = append(findings, f)
	}
	return findings
}
