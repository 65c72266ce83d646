package fix

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/crdguard/crdguard/pkg/check"
)

// known holds the findings of a CRD before an edit. A trial takes as long as its own findings are many, not these.
type known struct {
	severities map[check.Identity]check.Severity
	// atPlace has the identities that differ only in their cause.
	atPlace map[check.Identity][]check.Identity
}

func newKnown(findings []check.Finding) *known {
	k := &known{severities: map[check.Identity]check.Severity{}, atPlace: map[check.Identity][]check.Identity{}}
	for i := range findings {
		id := findings[i].Identity()
		if !k.has(id) {
			k.atPlace[placeOf(id)] = append(k.atPlace[placeOf(id)], id)
		}
		k.severities[id] = max(k.severities[id], findings[i].Severity)
	}
	return k
}

func placeOf(id check.Identity) check.Identity {
	id.Cause = ""
	return id
}

func (k *known) has(id check.Identity) bool {
	_, found := k.severities[id]
	return found
}

// covers reports whether each of some findings is known, and no more severe.
func (k *known) covers(findings []check.Finding) bool {
	return !slices.ContainsFunc(findings, func(f check.Finding) bool {
		severity, isKnown := k.severities[f.Identity()]
		return !isKnown || f.Severity > severity
	})
}

// unexpected returns the findings after an edit that it should have removed, has added, or has made more severe.
func (k *known) unexpected(after []check.Finding, fixed ...check.Identity) (left []check.Finding) {
	isFixed, accountedFor := sets.New(fixed...), sets.New(fixed...)
	var unknown []check.Finding
	for _, f := range after {
		id := f.Identity()
		accountedFor.Insert(id)
		if !k.has(id) || isFixed.Has(id) {
			unknown = append(unknown, f)
		} else if f.Severity > k.severities[id] {
			left = append(left, f)
		}
	}
	// A rule's text is a part of the cause of its findings, so one that outlives an edit of the rule has a new identity.
	for _, f := range unknown {
		gone := slices.DeleteFunc(slices.Clone(k.atPlace[placeOf(f.Identity())]), func(id check.Identity) bool {
			return accountedFor.Has(id) || k.severities[id] < f.Severity
		})
		if len(gone) == 0 {
			left = append(left, f)
			continue
		}
		accountedFor.Insert(slices.MinFunc(gone, func(a, b check.Identity) int { return cmp.Compare(k.severities[a], k.severities[b]) }))
	}
	return left
}
