package schema

import (
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/crdguard/crdguard/internal/core/fieldpath"
	"github.com/crdguard/crdguard/internal/core/text"
)

// Rule is one entry of x-kubernetes-validations. It is compiled on first use.
type Rule struct {
	apiextensionsv1.ValidationRule
	Node  *Node
	Index int

	// Compiled belongs to package celrule.
	Compiled Cache
}

// RunsWithoutOld reports whether optionalOldSelf is on, so that the rule also runs where there is no old value.
func (r *Rule) RunsWithoutOld() bool { return r.OptionalOldSelf != nil && *r.OptionalOldSelf }

// SameAs reports whether two rules have the same test and run on the same writes. Their messages may differ.
func (r *Rule) SameAs(other *Rule) bool {
	return r.Rule == other.Rule && r.RunsWithoutOld() == other.RunsWithoutOld()
}

// Text returns the rule's source on one line.
func (r *Rule) Text() string { return text.OneLine(r.Rule) }

// RuleAt returns the place in the manifest of one rule of the version's schema.
func (v *Version) RuleAt(r *Rule) fieldpath.Pointer {
	return v.NodeAt(r.Node).Key("x-kubernetes-validations").Index(r.Index)
}
