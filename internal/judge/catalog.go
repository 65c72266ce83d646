package judge

import (
	"cmp"
	"maps"
	"slices"
	"sync"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// catalog knows the CRDs of a run by API group.
type catalog struct {
	added     gathered[*entry]
	installed map[string]func() ([]*entry, error)
	// groups has each group's CRDs in the order in which they would be applied, less those that are replaced.
	groups map[string]func() ([]*entry, error)
}

func (c *catalog) add(e *entry) { c.added.add(e) }

// settle makes the entries added so far visible. Nothing else may use the catalog meanwhile.
func (c *catalog) settle() {
	slices.SortFunc(c.added.items, func(a, b *entry) int { return cmp.Or(cmp.Compare(a.role, b.role), a.origin.Compare(b.origin)) })
	byGroup := map[string][]*entry{}
	for _, e := range c.added.items {
		byGroup[e.names.Spec.Group] = append(byGroup[e.names.Spec.Group], e)
	}
	c.groups = map[string]func() ([]*entry, error){}
	maps.Copy(c.groups, c.installed)
	for group, entries := range byGroup {
		first := c.installed[group]
		c.groups[group] = sync.OnceValues(func() ([]*entry, error) {
			if first == nil {
				return lastOfEachName(entries), nil
			}
			before, err := first()
			return lastOfEachName(slices.Concat(before, entries)), err
		})
	}
}

func lastOfEachName(entries []*entry) []*entry {
	last := map[string]*entry{}
	for _, e := range entries {
		last[e.names.Name] = e
	}
	return slices.DeleteFunc(entries, func(e *entry) bool { return last[e.names.Name] != e })
}

func (c *catalog) group(name string) ([]*entry, error) {
	if entries := c.groups[name]; entries != nil {
		return entries()
	}
	return nil, nil
}

// find returns the first entry of a group that matches, or nil.
func (c *catalog) find(group string, matches func(*apiextensionsv1.CustomResourceDefinition) bool) (*entry, error) {
	entries, err := c.group(group)
	for _, e := range entries {
		if matches(e.names) {
			return e, nil
		}
	}
	return nil, err
}

func (c *catalog) ofKind(kind schema.GroupKind) (*entry, error) {
	return c.find(kind.Group, func(d *apiextensionsv1.CustomResourceDefinition) bool { return d.Spec.Names.Kind == kind.Kind })
}

func (c *catalog) named(name string) (*entry, error) {
	return c.find(groupOf(name), func(d *apiextensionsv1.CustomResourceDefinition) bool { return d.Name == name })
}

// reportConflicts reports each judged CRD that asks for a name which another has, or asked for first.
// A CRD for which keepsNames holds has its names already.
func (r *Run) reportConflicts(keepsNames func(*entry) bool) error {
	done := map[string]bool{}
	for _, first := range r.catalog.added.items {
		group := first.names.Spec.Group
		if first.role != judged || done[group] {
			continue
		}
		done[group] = true
		entries, err := r.catalog.group(group)
		if err != nil {
			return err
		}
		var holders []*apiextensionsv1.CustomResourceDefinition
		var askers []*entry
		for _, e := range entries {
			if e.role == judged && !keepsNames(e) {
				askers = append(askers, e)
			} else {
				holders = append(holders, e.names)
			}
		}
		for _, e := range askers {
			if err := r.Out.AddIn(e.origin, r.Engine.Conflicts(e.names, holders)); err != nil {
				return err
			}
			holders = append(holders, e.names)
		}
	}
	return nil
}
