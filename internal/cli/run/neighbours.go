package run

import (
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/crdguard/crdguard/internal/cli/manifest"
	"github.com/crdguard/crdguard/internal/core/crdnames"
	"github.com/crdguard/crdguard/pkg/check"
)

type definition = apiextensionsv1.CustomResourceDefinition

// holders has, by a name's key, the first CRD to hold it. It gives each CRD few neighbours, however large its group.
type holders map[string]*definition

func (h holders) add(holder *definition, names []crdnames.Name) {
	for _, name := range names {
		if h[name.Key] == nil {
			h[name.Key] = holder
		}
	}
}

// neighbours returns the other CRDs that hold a name which d claims.
func (h holders) neighbours(d *definition) (neighbours []*definition) {
	for _, name := range crdnames.Claimed(d) {
		if holder := h[name.Key]; holder != nil && holder.Name != d.Name && !slices.Contains(neighbours, holder) {
			neighbours = append(neighbours, holder)
		}
	}
	return neighbours
}

// holdersBefore returns who holds which name of a group before the reviewed CRDs are applied.
// If they are updates, each goes on holding the names that it had and still asks for.
func holdersBefore(g group, updates bool) holders {
	held := holders{}
	for _, e := range g.entries {
		if e.role != reviewed {
			held.add(e.names, crdnames.Held(e.names))
			continue
		}
		if old := g.before[e.names.Name]; old != nil && updates {
			wanted := crdnames.Keys(crdnames.Held(e.names))
			givenUp := func(name crdnames.Name) bool { return !slices.Contains(wanted, name.Key) }
			held.add(old.names, slices.DeleteFunc(crdnames.Held(old.names), givenUp))
		}
	}
	return held
}

// reviewWithNeighbours reviews a second time each CRD of the input that claims a name of another. The first
// review could not know that, since the CRDs are read as a stream.
func (r *Runner) reviewWithNeighbours(reviewerAt func(manifest.Origin) reviewer, updates bool) error {
	for _, name := range r.catalog.reviewedGroups() {
		g, err := r.catalog.group(name)
		if err != nil {
			return err
		}
		held := holdersBefore(g, updates)
		for _, e := range g.entries {
			if e.role != reviewed {
				continue
			}
			if neighbours := held.neighbours(e.names); len(neighbours) > 0 {
				if err := r.reviewAgain(e, reviewerAt(e.origin), neighbours); err != nil {
					return err
				}
			}
			held.add(e.names, crdnames.Held(e.names))
		}
	}
	return nil
}

// reviewAgain reports what the first review did not find.
func (r *Runner) reviewAgain(e *entry, review reviewer, neighbours []*definition) error {
	decoded, err := e.load()
	if decoded == nil {
		return err
	}
	verdict, err := review(decoded, neighbours)
	if err != nil {
		return err
	}
	return r.Out.AddIn(e.origin, slices.DeleteFunc(verdict.Findings, func(f check.Finding) bool { return e.found[f.Identity()] }))
}
