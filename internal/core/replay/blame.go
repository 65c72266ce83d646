package replay

import (
	"slices"
	"strings"

	"github.com/crdguard/crdguard/internal/core/fieldpath"
	"github.com/crdguard/crdguard/internal/core/schema"
	"github.com/crdguard/crdguard/internal/core/schemadiff"
)

var apiVersion = fieldpath.Pointer{"apiVersion"}

func groupChanges(changes []schemadiff.Change) []*Change {
	var groups []*Change
	for _, same := range schemadiff.Groups(changes) {
		group := &Change{Change: *same[0]}
		for _, change := range same {
			group.Versions = append(group.Versions, change.Version)
			group.Effects |= change.Effects
			group.BreaksClients = group.BreaksClients || change.BreaksClients
		}
		groups = append(groups, group)
	}
	return groups
}

type impactKey struct {
	outcome                Outcome
	operation              Operation
	version, path, keyword string
	rule                   *schema.Rule
}

func keyOf(impact *Impact) impactKey {
	return impactKey{impact.Outcome, impact.Operation, impact.Version, strings.Join(impact.Path, "\x00"), impact.Keyword, impact.Rule}
}

// blame returns the change that is the likeliest cause of a harm.
func (r *Replay) blame(impact *Impact) *Change {
	key := keyOf(impact)
	if r.culprits[key] == nil {
		r.culprits[key] = slices.MaxFunc(r.Changes, func(a, b *Change) int { return slices.Compare(evidence(a, impact), evidence(b, impact)) })
	}
	return r.culprits[key]
}

// evidence lists the reasons to blame a change for a harm, the weightiest first, as 1 if one holds and 0 if not.
func evidence(c *Change, impact *Impact) []int {
	isField := c.Kind == schemadiff.Schema || c.Kind == schemadiff.Default
	isRule := c.Keyword == schema.RuleKeyword
	sameField := isField && slices.Equal(c.Path, impact.Path)
	above, below := isField && impact.Path.Within(c.Path), isField && c.Path.Within(impact.Path)
	// A rule can read any field below its own.
	readByRule := isField && impact.Rule != nil && c.Path.Within(impact.Rule.Node.Steps())
	inVersion := slices.Contains(c.Versions, impact.Version)

	reasons := []bool{
		c.Kind != schemadiff.Clients,
		isAboutVersion(c, impact) && inVersion,
		c.Kind == schemadiff.Subresource && impact.Keyword == schema.ScaleKeyword,
		c.Rule != nil && impact.Rule != nil && c.Rule.Rule == impact.Rule.Rule && slices.Equal(c.Rule.Node.Steps(), impact.Rule.Node.Steps()),
		sameField && c.Keyword == impact.Keyword && !isRule,
		!isRule && (above || below || readByRule) && c.Effects&effectsBehind(impact.Outcome) != 0,
		!isRule && sameField,
		!isRule && c.Kind == schemadiff.Default && (below || readByRule),
		c.Kind == schemadiff.Conversion,
		c.Kind == schemadiff.StorageMoved && impact.Keyword == "",
		!isField,
		above || below,
		inVersion,
	}
	ranks := make([]int, len(reasons), len(reasons)+1)
	for i, holds := range reasons {
		if holds {
			ranks[i] = 1
		}
	}
	return append(ranks, len(c.Path))
}

// isAboutVersion reports whether a harm comes of a version's going away, and the change is that.
func isAboutVersion(c *Change, impact *Impact) bool {
	goesAway := c.Kind == schemadiff.VersionRemoved || c.Kind == schemadiff.VersionUnserved
	unreadable := impact.Operation == Read && impact.Outcome == Frozen
	return goesAway && (unreadable || impact.Operation == Apply && slices.Equal(impact.Path, managedFields))
}

func effectsBehind(outcome Outcome) schemadiff.Effect {
	switch outcome {
	case GetsDefault:
		return schemadiff.Defaults
	case LosesLittle, LosesData:
		return schemadiff.Prunes
	default:
		return schemadiff.Invalidates | schemadiff.Defaults | schemadiff.Prunes
	}
}
