package replay

import (
	"context"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/crdguard/crdguard/internal/core/fieldpath"
	"github.com/crdguard/crdguard/internal/core/schema"
	"github.com/crdguard/crdguard/internal/core/schemadiff"
)

var managedFields = fieldpath.Pointer{"metadata", "managedFields"}

func managerEntries(object map[string]any) []any {
	value, _ := managedFields.Get(object)
	entries, _ := value.([]any)
	return entries
}

// managedVersions returns the versions that an object's managedFields name.
func managedVersions(object map[string]any) (names []string) {
	for _, entry := range managerEntries(object) {
		value, _ := fieldpath.Pointer{"apiVersion"}.Get(entry)
		apiVersion, _ := value.(string)
		if _, name, _ := strings.Cut(apiVersion, "/"); !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

// isManaged reports whether a manager owns the field, which shows that it was written and is not only a default.
func isManaged(object map[string]any, at fieldpath.Pointer) bool {
	owned := fieldpath.Pointer{"fieldsV1"}
	for _, step := range at {
		owned = append(owned, "f:"+step)
	}
	return slices.ContainsFunc(managerEntries(object), func(entry any) bool {
		_, found := owned.Get(entry)
		return found
	})
}

// removedManagers finds the removed versions that an object's managedFields name. If they name no other,
// the object has never been written through one, and may still be stored in a removed version.
func (r *Replay) removedManagers(object map[string]any) (impacts []Impact) {
	names := managedVersions(object)
	outcome := Stranded
	if slices.ContainsFunc(names, func(name string) bool { return r.next.Version(name) != nil }) {
		outcome = ApplyFails
	}
	for _, name := range names {
		if r.old.Version(name) != nil && r.next.Version(name) == nil {
			impacts = append(impacts, Impact{Outcome: outcome, Operation: Apply, Version: name, Path: managedFields})
		}
	}
	return impacts
}

// brokenApply finds the managers' versions that cannot hold the object any more. Server-side apply converts
// the object to each of them without pruning it, and fails on a field that is not declared or has another type, and on
// repeated items in a set or a keyed list.
func (c *comparison) brokenApply(ctx context.Context, managers []string) (impacts []Impact) {
	old, next := c.before.server.CRD, c.after.server.CRD
	if next.ConvertsByWebhook() || old.ConvertsByWebhook() || len(c.through) == 0 || len(old.Served()) == 0 {
		return nil
	}
	for _, name := range managers {
		if old.Version(name) == nil || next.Version(name) == nil {
			continue
		}
		for _, v := range c.through {
			workedThrough := func(earlier *schema.Version) bool {
				return earlier != nil && c.before.misfitIn(ctx, earlier, old.Version(name)) == nil
			}
			misfit := c.after.misfitIn(ctx, v, next.Version(name))
			if misfit != nil && (workedThrough(servedVersion(old, v.Name)) || v == c.through[0] && workedThrough(schemadiff.Preferred(old))) {
				impacts = addOnce(impacts, *misfit)
			}
		}
	}
	return impacts
}

// misfitIn returns the first field that the object has through one version, and that another cannot hold. It is nil if all fit.
func (s *side) misfitIn(ctx context.Context, through, other *schema.Version) *Impact {
	view := s.read(ctx, through)
	if view == nil || through == other {
		return nil
	}
	misfit := func(field *schema.Node, keyword string) *Impact {
		return &Impact{Outcome: ApplyFails, Operation: Apply, Version: other.Name, Path: field.Steps(), Keyword: keyword}
	}
	// Of two versions with one schema, the one that has been tried spares the work.
	holder := other
	if through.SharesSchema(other) {
		holder = through
	} else if at := firstUndeclared(view, other); at != nil {
		field, _ := through.Root().Follow(at)
		return misfit(field, "")
	}
	if holder.Served && s.surelyAccepts(ctx, holder) {
		return nil
	}
	for _, violation := range holder.Root().ViolationsContext(ctx, view) {
		// In a served version, a value of another type already shows as a refusal.
		value, _ := violation.At.Get(view)
		hasOtherType := !holder.Served && violation.Keyword == "type" && !appliesAs(value, violation.Node)
		if hasOtherType || violation.Keyword == schema.ListTypeKeyword {
			return misfit(violation.Node, violation.Keyword)
		}
	}
	return nil
}

// firstUndeclared returns the place of the first value that server-side apply finds no field for in a version, or nil.
func firstUndeclared(object map[string]any, v *schema.Version) fieldpath.Pointer {
	if v.Root().EffectOn(object) != schema.MayPrune {
		return nil
	}
	undeclared, _ := v.Root().Prune(runtime.DeepCopyJSON(object))
	for _, at := range undeclared {
		// To server-side apply, an object that declares no field may hold any.
		if parent, _ := v.Root().Follow(at); len(parent.Properties) > 0 {
			return at
		}
	}
	return nil
}

// appliesAs reports whether server-side apply takes a value for a field's type. It is less strict than validation.
func appliesAs(value any, field *schema.Node) bool {
	if field.Type == "" && !field.XIntOrString {
		return true
	}
	switch value.(type) {
	case nil:
		return true
	case map[string]any:
		return field.Type == "object"
	case []any:
		return field.Type == "array"
	case string:
		return field.Type == "string" || field.XIntOrString
	case bool:
		return field.Type == "boolean" || field.XIntOrString
	default:
		return field.Type == "integer" || field.Type == "number" || field.XIntOrString
	}
}
