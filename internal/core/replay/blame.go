package replay

import (
	"fmt"
	"slices"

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

type harmKey struct {
	outcome                Outcome
	operation              Operation
	version, path, keyword string
	rule                   *schema.Rule
}

func keyOf(h *Harm) harmKey {
	return harmKey{h.Outcome, h.Operation, h.Version, fmt.Sprintf("%q", []string(h.Path)), h.Keyword, h.Rule}
}

// blame returns the change that is the likeliest cause of a harm.
func (r *Replay) blame(h *Harm) *Change {
	key := keyOf(h)
	if r.culprits[key] == nil {
		r.culprits[key] = slices.MaxFunc(r.Changes, func(a, b *Change) int { return slices.Compare(evidence(a, h), evidence(b, h)) })
	}
	return r.culprits[key]
}

// evidence lists the reasons to blame a change for a harm, the weightiest first, as 1 if one holds and 0 if not.
func evidence(c *Change, h *Harm) []int {
	isField := c.Kind == schemadiff.Schema || c.Kind == schemadiff.Default
	isRule := c.Keyword == schema.RuleKeyword
	sameField := isField && slices.Equal(c.Path, h.Path)
	above, below := isField && h.Path.Within(c.Path), isField && c.Path.Within(h.Path)
	// A rule can read any field below its own.
	readByRule := isField && h.Rule != nil && c.Path.Within(h.Rule.Node.Steps())
	inVersion := slices.Contains(c.Versions, h.Version)

	reasons := []bool{
		c.Kind != schemadiff.Clients,
		isAboutVersion(c, h) && inVersion,
		c.Kind == schemadiff.Subresource && h.Keyword == schema.ScaleKeyword,
		c.Rule != nil && h.Rule != nil && c.Rule.Rule == h.Rule.Rule && slices.Equal(c.Rule.Node.Steps(), h.Rule.Node.Steps()),
		sameField && c.Keyword == h.Keyword && !isRule,
		!isRule && (above || below || readByRule) && c.Effects&effectsBehind(h.Outcome) != 0,
		!isRule && sameField,
		!isRule && c.Kind == schemadiff.Default && (below || readByRule),
		c.Kind == schemadiff.Conversion,
		c.Kind == schemadiff.StorageMoved && h.Keyword == "",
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
func isAboutVersion(c *Change, h *Harm) bool {
	goesAway := c.Kind == schemadiff.VersionRemoved || c.Kind == schemadiff.VersionUnserved
	unreadable := h.Operation == Read && h.Outcome == Frozen
	return goesAway && (unreadable || h.Operation == Apply && slices.Equal(h.Path, managedFields))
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
