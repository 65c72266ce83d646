package schemadiff

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/crdguard/crdguard/internal/core/celrule"
	"github.com/crdguard/crdguard/internal/core/celsyntax"
	"github.com/crdguard/crdguard/internal/core/fieldpath"
	"github.com/crdguard/crdguard/internal/core/schema"
	"github.com/crdguard/crdguard/internal/core/text"
)

// Compare lists the changes from old to next, but for those that are safe whatever is stored: docs,
// columns, plain loosening, and a new optional field that nothing else knows of. It reads no object.
// Once ctx has ended it proves no more rules, which changes only Effects and BreaksClients.
func Compare(ctx context.Context, old, next *schema.CRD) []Change {
	u := &update{
		ctx: ctx, old: old, next: next, runner: celrule.Runner{Exact: true},
		ruleFacts: map[*schema.Rule]*ruleFacts{}, emptyLanguages: map[string]bool{},
	}
	u.compareNames()
	for _, before := range byName(old.Versions) {
		u.compareVersion(before, next.Version(before.Name))
	}
	for _, after := range byName(next.Versions) {
		if old.Version(after.Name) == nil {
			u.addVersionChange(after, Change{
				Kind: VersionAdded, Keyword: "version", New: versionData(after),
				Description: fmt.Sprintf("version %s is added", after.Name),
			})
		}
	}
	u.compareStorage()
	u.compareConversion()
	u.compareAcrossVersions()
	return u.changes
}

// update is the state of one call of Compare.
type update struct {
	ctx       context.Context
	old, next *schema.CRD
	changes   []Change

	runner         celrule.Runner
	prover         celsyntax.Prover
	ruleFacts      map[*schema.Rule]*ruleFacts
	emptyLanguages map[string]bool
	// patternSteps and combinations count the work of proofs about patterns and junctors.
	patternSteps, combinations int
}

// byName returns versions in an order that does not depend on the manifest's.
func byName(versions []*schema.Version) []*schema.Version {
	return slices.SortedStableFunc(slices.Values(versions), func(a, b *schema.Version) int { return strings.Compare(a.Name, b.Name) })
}

// compareNames leaves out the kind, the plural and the scope: the API server refuses a change of those.
func (u *update) compareNames() {
	before, after := u.old.Definition.Spec.Names, u.next.Definition.Spec.Names
	if before.Kind != after.Kind {
		return
	}
	for _, names := range []struct {
		keyword, what string
		before, after []string
	}{
		{"shortNames", "short name", before.ShortNames, after.ShortNames},
		{"categories", "category", before.Categories, after.Categories},
		{"singular", "singular name", []string{before.Singular}, []string{after.Singular}},
		{"listKind", "list kind", []string{before.ListKind}, []string{after.ListKind}},
	} {
		for _, name := range without(names.before, names.after) {
			u.changes = append(u.changes, Change{
				Kind: Clients, Keyword: names.keyword, Old: name, BreaksClients: true,
				Description: fmt.Sprintf("the %s %q is removed", names.what, name),
				At:          fieldpath.Pointer{"spec", "names", names.keyword},
			})
		}
	}
}

// without returns the names that are not among others, sorted and each once.
func without(names, others []string) []string {
	return sets.List(sets.New(names...).Delete(others...))
}

var apiVersionPath = fieldpath.Pointer{"apiVersion"}

// addVersionChange records a change of a whole version of the new CRD.
func (u *update) addVersionChange(v *schema.Version, c Change) {
	c.Version, c.Path, c.At = v.Name, apiVersionPath, v.At()
	if c.Keyword != "version" {
		c.At = c.At.Key(c.Keyword)
	}
	u.changes = append(u.changes, c)
}

func (u *update) compareVersion(old, next *schema.Version) {
	var whenUnserved Effect
	if old.Served && len(u.next.Served()) == 0 {
		whenUnserved = Invalidates
	}
	if next == nil {
		if old.Storage {
			whenUnserved = Invalidates
		}
		u.changes = append(u.changes, Change{
			Kind: VersionRemoved, Version: old.Name, Path: apiVersionPath, Keyword: "version", Old: versionData(old),
			Effects: whenUnserved, BreaksClients: old.Served,
			Description: fmt.Sprintf("version %s is removed", old.Name), At: fieldpath.Pointer{"spec", "versions"},
		})
		return
	}
	switch {
	case old.Served && !next.Served:
		u.addVersionChange(next, Change{
			Kind: VersionUnserved, Keyword: "served", Old: versionData(old), Effects: whenUnserved, BreaksClients: true,
			Description: fmt.Sprintf("version %s is no longer served", old.Name),
		})
	case !old.Served && next.Served:
		u.addVersionChange(next, Change{
			Kind: VersionAdded, Keyword: "served", New: versionData(next),
			Description: fmt.Sprintf("version %s becomes served", old.Name),
		})
	case old.Served:
		u.compareSubresources(old, next)
	}
	u.compareSchemas(old, next)
}

// compareSchemas lists the changes of one version's own schema.
func (u *update) compareSchemas(old, next *schema.Version) {
	if u.sameSchema(old, next) {
		return
	}
	// Only a version that is served validates. One that is not still prunes and defaults what is stored in it.
	var possible Effect
	switch {
	case (old.Served || old.Storage) && next.Served:
		possible = Prunes | Invalidates | Defaults
	case old.Storage:
		possible = Prunes | Defaults
	}
	onlyStatusTells := possible == 0 && u.holdsObjects(old)
	for _, c := range u.newComparison(old, next).run() {
		if stored := c; onlyStatusTells && c.From == "" && c.Effects&Prunes != 0 {
			stored.From, stored.Effects, stored.BreaksClients = old.Name, Prunes, false
			u.changes = append(u.changes, stored)
		}
		c.Effects &= possible
		c.BreaksClients = c.BreaksClients && old.Served && next.Served
		u.changes = append(u.changes, c)
	}
}

func (u *update) sameSchema(old, next *schema.Version) bool {
	samePruning := u.old.Definition.Spec.PreserveUnknownFields == u.next.Definition.Spec.PreserveUnknownFields
	return samePruning && reflect.DeepEqual(old.Schema, next.Schema)
}

// holdsObjects reports whether objects may be stored in a version of the old CRD.
func (u *update) holdsObjects(v *schema.Version) bool {
	return v.Storage || slices.Contains(u.old.Definition.Status.StoredVersions, v.Name)
}

// storedBefore returns the versions of the old CRD in which objects may be stored.
func (u *update) storedBefore() []*schema.Version {
	return slices.DeleteFunc(byName(u.old.Versions), func(v *schema.Version) bool { return !u.holdsObjects(v) })
}

// storedAfter returns the versions of the new CRD in which objects may be stored, now or after their next write.
func (u *update) storedAfter() []*schema.Version {
	return slices.DeleteFunc(byName(u.next.Versions), func(v *schema.Version) bool {
		before := u.old.Version(v.Name)
		return !v.Storage && (before == nil || !u.holdsObjects(before))
	})
}

func (u *update) storageMoves() bool {
	before, after := u.old.Storage(), u.next.Storage()
	return before != nil && after != nil && before.Name != after.Name
}

func (u *update) compareStorage() {
	if !u.storageMoves() {
		return
	}
	before, after := u.old.Storage(), u.next.Storage()
	u.addVersionChange(after, Change{
		Kind: StorageMoved, Keyword: "storage", Old: versionData(before), New: versionData(after),
		Description: fmt.Sprintf("the storage version moves from %s to %s", before.Name, after.Name),
	})
}

func (u *update) dropsWebhook() bool { return u.old.ConvertsByWebhook() && !u.next.ConvertsByWebhook() }

func (u *update) compareConversion() {
	before, after := conversionData(u.old), conversionData(u.next)
	if text.ShowWhole(before) == text.ShowWhole(after) {
		return
	}
	c := Change{
		Kind: Conversion, Path: apiVersionPath, Keyword: "conversion", Old: before, New: after,
		Description: "the conversion webhook changes", At: fieldpath.Pointer{"spec", "conversion"},
	}
	switch {
	case u.dropsWebhook() && len(schema.DistinctSchemas(u.next.Served())) > 1:
		c.Description, c.BreaksClients = "the conversion webhook is removed while served versions differ", true
	case u.dropsWebhook():
		c.Description = "the conversion webhook is removed"
	case !u.old.ConvertsByWebhook():
		c.Description = "a conversion webhook is added"
	}
	u.changes = append(u.changes, c)
}
