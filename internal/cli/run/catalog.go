package run

import (
	"cmp"
	"slices"
	"strings"
	"sync"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/crdguard/crdguard/internal/cli/manifest"
)

// catalog knows the CRDs of a run by API group.
type catalog struct {
	added gathered[*entry]
	// installed fetches the cluster's CRDs of each group that it has.
	installed map[string]func() ([]*entry, error)
	groups    map[string]func() (group, error)
}

// group is what one API group would hold once all of its CRDs were applied.
type group struct {
	// entries are in the order in which they would be applied.
	entries        []*entry
	byName, byKind map[string]*entry
	// before is byName without the reviewed CRDs.
	before map[string]*entry
	// overlaid has all the CRDs of each name that come from kustomizations.
	overlaid map[string][]*entry
}

func newGroup(entries []*entry) group {
	g := group{byName: map[string]*entry{}, byKind: map[string]*entry{}, before: map[string]*entry{}, overlaid: map[string][]*entry{}}
	for _, e := range entries {
		g.byName[e.names.Name] = e
		if e.role != reviewed {
			g.before[e.names.Name] = e
		}
		if e.origin.Kustomizations() != nil {
			g.overlaid[e.names.Name] = append(g.overlaid[e.names.Name], e)
		}
	}
	for _, e := range entries {
		if g.byName[e.names.Name] != e {
			continue
		}
		g.entries = append(g.entries, e)
		if kind := e.names.Spec.Names.Kind; g.byKind[kind] == nil {
			g.byKind[kind] = e
		}
	}
	return g
}

func (c *catalog) add(e *entry) { c.added.add(e) }

// settle makes the entries added so far visible. Nothing else may use the catalog meanwhile.
func (c *catalog) settle() {
	slices.SortFunc(c.added.items, func(a, b *entry) int { return cmp.Or(cmp.Compare(a.role, b.role), a.origin.Compare(b.origin)) })
	fromFiles := map[string][]*entry{}
	for name := range c.installed {
		fromFiles[name] = nil
	}
	for _, e := range c.added.items {
		fromFiles[e.names.Spec.Group] = append(fromFiles[e.names.Spec.Group], e)
	}
	c.groups = map[string]func() (group, error){}
	for name, entries := range fromFiles {
		c.groups[name] = sync.OnceValues(func() (_ group, err error) {
			var first []*entry
			if fetch := c.installed[name]; fetch != nil {
				first, err = fetch()
			}
			return newGroup(slices.Concat(first, entries)), err
		})
	}
}

func (c *catalog) group(name string) (group, error) {
	if load := c.groups[name]; load != nil {
		return load()
	}
	return group{}, nil
}

// ofKind returns the CRD that would serve a kind, or nil.
func (c *catalog) ofKind(kind runtimeschema.GroupKind) (*entry, error) {
	g, err := c.group(kind.Group)
	return g.byKind[kind.Kind], err
}

// meantKind returns the known kind from which an unknown one differs only in case, or "".
// In the group of CRDs themselves, no other kind can be meant.
func (c *catalog) meantKind(kind runtimeschema.GroupKind) string {
	if kind.Group == apiextensionsv1.GroupName && kind.Kind != "ConversionReview" {
		return manifest.CRDKind
	}
	g, _ := c.group(kind.Group) // Looking the kind up has shown any error.
	for _, e := range g.entries {
		if strings.EqualFold(e.names.Spec.Names.Kind, kind.Kind) {
			return e.names.Spec.Names.Kind
		}
	}
	return ""
}

// reviewedGroups returns the API groups of the reviewed CRDs.
func (c *catalog) reviewedGroups() []string {
	groups := sets.New[string]()
	for _, e := range c.added.items {
		if e.role == reviewed {
			groups.Insert(e.names.Spec.Group)
		}
	}
	return sets.List(groups)
}
