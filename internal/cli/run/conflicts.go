package run

import (
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
)

type definition = apiextensionsv1.CustomResourceDefinition

// holders indexes CRDs by the names that they have, or else ask for, so that each is compared with few others.
type holders map[groupName][]*definition

type groupName struct{ group, name string }

func namesIn(group string, names *apiextensionsv1.CustomResourceDefinitionNames) (all []groupName) {
	for _, name := range append([]string{names.Plural, names.Singular, names.Kind, names.ListKind}, names.ShortNames...) {
		if name != "" {
			all = append(all, groupName{group, name})
		}
	}
	return all
}

func (h holders) add(d *definition) {
	names := &d.Status.AcceptedNames
	if names.Plural == "" && names.Kind == "" {
		names = &d.Spec.Names
	}
	for _, name := range namesIn(d.Spec.Group, names) {
		h[name] = append(h[name], d)
	}
}

// rivals returns, for each name that d asks for, the first other CRD that has it.
func (h holders) rivals(d *definition) (rivals []*definition) {
	for _, name := range namesIn(d.Spec.Group, &d.Spec.Names) {
		i := slices.IndexFunc(h[name], func(other *definition) bool { return other.Name != d.Name })
		if i >= 0 && !slices.Contains(rivals, h[name][i]) {
			rivals = append(rivals, h[name][i])
		}
	}
	return rivals
}

// reportConflicts reports each judged CRD that asks for a name which another has, or asked for first.
// A CRD for which keepsNames holds has its names already.
func (r *Runner) reportConflicts(keepsNames func(*entry) bool) error {
	taken, seen := holders{}, map[string]bool{}
	var askers []*entry
	for _, added := range r.catalog.added.items {
		name := added.names.Spec.Group
		if added.role != judged || seen[name] {
			continue
		}
		seen[name] = true
		g, err := r.catalog.group(name)
		if err != nil {
			return err
		}
		for _, e := range g.entries {
			if e.role == judged && !keepsNames(e) {
				askers = append(askers, e)
			} else {
				taken.add(e.names)
			}
		}
	}
	for _, e := range askers {
		if err := r.Out.AddIn(e.origin, r.Engine.Conflicts(e.names, taken.rivals(e.names))); err != nil {
			return err
		}
		taken.add(e.names)
	}
	return nil
}

// reportInstalledConflicts is reportConflicts for an audit, where a CRD's status says which names it got.
func (r *Runner) reportInstalledConflicts(audited []*definition) error {
	taken, seen := holders{}, map[string]bool{}
	for _, d := range audited {
		if taken.add(d); seen[d.Spec.Group] {
			continue
		}
		seen[d.Spec.Group] = true
		// The catalog has the rest of the group when only named CRDs were audited.
		g, err := r.catalog.group(d.Spec.Group)
		if err != nil {
			return err
		}
		for _, e := range g.entries {
			taken.add(e.names)
		}
	}
	for _, d := range audited {
		r.Out.Add(r.Engine.Conflicts(d, taken.rivals(d)))
	}
	return nil
}
