package histories

import (
	"fmt"
	"slices"
	"strings"

	"github.com/crdguard/crdguard/pkg/check"
)

// outcome is how a verdict compares with what the API server did.
type outcome string

const (
	deniedHarm       outcome = "denied, and harmful"
	admittedHarmless outcome = "admitted, and harmless"
	warnedOfDamage   outcome = "admitted with a warning, and slightly harmful"

	// The limits that docs/updates.md lists: what no read of the cluster shows.
	hiddenValue     outcome = "limit: admitted, and harmful through a stored value that no served version showed"
	unlistedVersion outcome = "limit: admitted, and harmful to an object in a version that status.storedVersions omits"
	borrowedDefault outcome = "limit: admitted with a warning, and invalid since a value was only a default"
	possibleHarm    outcome = "limit: denied, and harmful only if the object were stored otherwise than it is"
	misleadingView  outcome = "limit: denied, and harmless because of a hidden value or an omitted version"

	admittedHarm   outcome = "WRONG: admitted, and harmful"
	silentDamage   outcome = "WRONG: admitted in silence, and slightly harmful"
	deniedHarmless outcome = "WRONG: denied, and harmless"
)

func (o outcome) isWrong() bool { return strings.HasPrefix(string(o), "WRONG") }

func (o outcome) isLimit() bool { return strings.HasPrefix(string(o), "limit") }

// review is one update with all that is known of it.
type review struct {
	findings    []check.Finding
	transitions []transition
	// storedVersions is the CRD's status before the update, and storedIn the truth for each object.
	storedVersions []any
	storedIn       map[string]string
}

func (r review) outcome() outcome {
	denied := slices.ContainsFunc(r.findings, func(f check.Finding) bool { return f.Severity == check.Error })
	warned := slices.ContainsFunc(r.findings, func(f check.Finding) bool { return f.Severity == check.Warning })

	result := admittedHarmless
	for _, t := range r.transitions {
		for _, d := range t.damages() {
			switch limit := r.limitBehind(t, d, warned); {
			case denied && d.serious:
				return deniedHarm
			case denied:
			case !d.serious && warned:
				if result == admittedHarmless {
					result = warnedOfDamage
				}
			case limit != "":
				result = limit
			case d.serious:
				return admittedHarm
			default:
				return silentDamage
			}
		}
	}
	switch {
	case !denied:
		return result
	case r.deniesInDoubt():
		return possibleHarm
	case slices.ContainsFunc(r.transitions, r.isInUnlistedVersion), slices.ContainsFunc(r.transitions, transition.showsHiddenValue):
		return misleadingView
	default:
		return deniedHarmless
	}
}

// limitBehind returns the limit that explains damage which was admitted, or is empty.
func (r review) limitBehind(t transition, d damage, warned bool) outcome {
	isOnlyInvalid := d.operation == createAgain || d.operation == readScale || d.operation == writeStatus || d.operation == keepStatus
	switch {
	case t.showsHiddenValue():
		return hiddenValue
	case r.isInUnlistedVersion(t):
		return unlistedVersion
	case warned && isOnlyInvalid && t.losesBorrowedDefault():
		return borrowedDefault
	default:
		return ""
	}
}

func (r review) isInUnlistedVersion(t transition) bool {
	return !slices.Contains(r.storedVersions, any(r.storedIn[t.name]))
}

// showsHiddenValue reports whether a value appears that is no default, and that every read pruned before.
func (t transition) showsHiddenValue() bool {
	return slices.ContainsFunc(t.next.served(), func(v *version) bool {
		return slices.ContainsFunc(leavesOf(t.after.view(v)), func(l leaf) bool {
			wasShown := slices.ContainsFunc(t.old.served(), func(old *version) bool { return l.isIn(t.before.view(old)) })
			return !wasShown && !slices.ContainsFunc(t.next, l.isDefaultOf)
		})
	})
}

// losesBorrowedDefault reports whether a value that equals an old default reads differently after the update.
func (t transition) losesBorrowedDefault() bool {
	return slices.ContainsFunc(t.old.served(), func(old *version) bool {
		return t.after.view(old) != nil && slices.ContainsFunc(leavesOf(t.before.view(old)), func(l leaf) bool {
			return slices.ContainsFunc(t.old, l.isDefaultOf) && !l.isIn(t.after.view(old))
		})
	})
}

// deniesInDoubt reports whether every error says that it is in doubt, and names only objects for which that is so.
func (r review) deniesInDoubt() bool {
	for _, f := range r.findings {
		if f.Severity != check.Error {
			continue
		}
		if f.Affected == nil || !strings.Contains(f.Note, "each possibility was tried") {
			return false
		}
		for _, t := range r.transitions {
			if slices.Contains(f.Affected.Examples, "default/"+t.name) && !r.isAmbiguous(t) {
				return false
			}
		}
	}
	return true
}

// isAmbiguous reports whether etcd could hold something else for an object that reads the same: it has a value
// that may be only a default, or another stored version keeps all that it shows.
func (r review) isAmbiguous(t transition) bool {
	var shown []leaf
	for _, v := range t.old.served() {
		shown = append(shown, leavesOf(t.before.view(v))...)
	}
	for _, name := range r.storedVersions {
		v := t.old.find(fmt.Sprint(name))
		if v.name == r.storedIn[t.name] && slices.ContainsFunc(shown, func(l leaf) bool { return l.isDefaultOf(v) }) {
			return true
		}
		if v.name != r.storedIn[t.name] && !slices.ContainsFunc(shown, func(l leaf) bool { return !l.isKeptBy(v) }) {
			return true
		}
	}
	return false
}

func (l leaf) isKeptBy(v *version) bool {
	for depth := range len(l.path) {
		if field(v.schema, l.path[:depth+1]...) == nil {
			return field(v.schema, l.path[:depth]...)[preserveKeyword] != nil
		}
	}
	return true
}
