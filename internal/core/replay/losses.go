package replay

import (
	"cmp"
	"context"
	"maps"
	"reflect"
	"slices"

	"github.com/crdguard/crdguard/internal/core/fieldpath"
	"github.com/crdguard/crdguard/internal/core/jsonvalue"
	"github.com/crdguard/crdguard/internal/core/roundtrip"
	"github.com/crdguard/crdguard/internal/core/schema"
	"github.com/crdguard/crdguard/internal/core/schemadiff"
)

// lossesOnRead finds the values that a read showed under the old CRD and does not show under the new.
func (c *comparison) lossesOnRead(ctx context.Context) (impacts []Impact) {
	if !c.replay.changesReads {
		return nil
	}
	for _, old := range c.replay.old.Served() {
		before := c.before.read(ctx, old)
		next := c.replay.next.Version(old.Name)
		switch {
		case before == nil:
		case next != nil && (next.Served || c.after.only != ""):
			for _, difference := range differences(old, before, c.after.read(ctx, next)) {
				impacts = addOnce(impacts, impactOfDifference(Read, old, next, difference))
			}
		case !c.replay.next.ConvertsByWebhook():
			impacts = append(impacts, c.shownNowhere(ctx, old, before)...)
		}
	}
	return impacts
}

// shownNowhere finds the values that only a version which goes away could show.
func (c *comparison) shownNowhere(ctx context.Context, old *schema.Version, before map[string]any) (impacts []Impact) {
	if len(c.through) == 0 {
		return nil
	}
	for _, difference := range differences(old, before, c.after.read(ctx, c.through[0])) {
		shownElsewhere := slices.ContainsFunc(c.through[1:], func(v *schema.Version) bool {
			value, found := difference.At.Get(c.after.read(ctx, v))
			return found && jsonvalue.Equal(value, difference.Before)
		})
		if difference.Kind != roundtrip.Added && !shownElsewhere {
			impact := impactOfDifference(Read, old, c.through[0], difference)
			impact.Version = c.through[0].Name
			impacts = addOnce(impacts, impact)
		}
	}
	return impacts
}

// lossesOnWrite finds the values that a change of a label erases under the new CRD, and kept under the old.
func (c *comparison) lossesOnWrite(ctx context.Context) (impacts []Impact) {
	next := c.replay.next
	if !c.replay.changesWrites || c.after.only != "" || !next.ConvertsByWebhook() && len(schema.DistinctSchemas(next.Versions)) == 1 {
		return nil
	}
	for i, v := range c.through {
		// Clients move to a new version by themselves only if it is the preferred one.
		isUsed := i == 0 || servedVersion(c.replay.old, v.Name) != nil
		keepsAll := next.Storage() != nil && c.after.keepsWhole(ctx, v) && c.after.keepsWhole(ctx, next.Storage())
		if !isUsed || keepsAll || c.after.written(ctx, v) == nil {
			continue
		}
		for _, old := range c.replay.old.Served() {
			impacts = append(impacts, c.erasedBy(ctx, v, old)...)
		}
	}
	return impacts
}

// erasedBy finds the values that a version showed, and no longer does after a write through v.
func (c *comparison) erasedBy(ctx context.Context, v, old *schema.Version) (impacts []Impact) {
	before, written := c.before.read(ctx, old), c.after.written(ctx, v)
	next := servedVersion(c.replay.next, old.Name)
	if next == nil && c.replay.next.ConvertsByWebhook() {
		return nil
	}
	next = cmp.Or(next, v)
	for _, difference := range differences(old, before, c.after.readOther(ctx, written, next)) {
		if difference.Kind == roundtrip.Added || c.wasErasedBefore(ctx, v, old, difference) {
			continue
		}
		impact := impactOfDifference(Update, old, next, difference)
		impact.Version = v.Name
		impacts = addOnce(impacts, impact)
	}
	return impacts
}

// wasErasedBefore reports whether every client that writes through v already erased a value under the old CRD.
// Those are the clients of v itself and, if kubectl prefers v, those of the version that it preferred.
func (c *comparison) wasErasedBefore(ctx context.Context, v, shownIn *schema.Version, difference roundtrip.Difference) bool {
	erased := func(through *schema.Version) bool {
		written := c.before.written(ctx, through)
		if written == nil && !c.replay.old.ConvertsByWebhook() {
			// The write was refused. What counts is whether it would have kept the value.
			written = c.before.read(ctx, through)
			if storage := c.replay.old.Storage(); written != nil && storage != nil {
				written = c.before.readOther(ctx, written, storage)
			}
		}
		if written == nil {
			return false // A webhook is taken to have kept everything.
		}
		value, found := difference.At.Get(c.before.readOther(ctx, written, shownIn))
		if !found {
			return true
		}
		wasReplaced := jsonvalue.Equal(value, difference.After) || saysNothing(shownIn, difference.At, value)
		return wasReplaced && !jsonvalue.Equal(value, difference.Before)
	}
	if same := servedVersion(c.replay.old, v.Name); same != nil && !erased(same) {
		return false
	}
	return v != schemadiff.Preferred(c.replay.next) || erased(schemadiff.Preferred(c.replay.old))
}

// differences compares two views of an object, but for what identifies it. It is empty if either is nil.
func differences(v *schema.Version, before, after map[string]any) []roundtrip.Difference {
	if before == nil || after == nil || sharesContent(before, after) {
		return nil
	}
	before, after = withoutEqualParts(before, after)
	return slices.DeleteFunc(roundtrip.Compare(v.Root(), before, after), func(difference roundtrip.Difference) bool {
		return difference.At.Within(apiVersion) || difference.InMetadata() || difference.Kind == roundtrip.Reordered
	})
}

// withoutEqualParts leaves out the fields of spec and status that two views share, which is quicker than comparing them.
func withoutEqualParts(before, after map[string]any) (map[string]any, map[string]any) {
	before, after = maps.Clone(before), maps.Clone(after)
	for _, part := range []string{"spec", "status"} {
		was, wasObject := before[part].(map[string]any)
		is, isObject := after[part].(map[string]any)
		if !wasObject || !isObject {
			continue
		}
		was, is = maps.Clone(was), maps.Clone(is)
		for key, value := range was {
			if other, found := is[key]; found && reflect.DeepEqual(value, other) {
				delete(was, key)
				delete(is, key)
			}
		}
		before[part], after[part] = was, is
	}
	return before, after
}

// sharesContent is quick for two views that share their values, as most do.
func sharesContent(before, after map[string]any) bool {
	for key, value := range before {
		if key != "apiVersion" && !reflect.DeepEqual(value, after[key]) {
			return false
		}
	}
	return len(before) == len(after)
}

// impactOfDifference says what it means that a value reads differently than it did.
func impactOfDifference(operation Operation, old, next *schema.Version, difference roundtrip.Difference) Impact {
	oldField, _ := old.Root().Follow(difference.At)
	nextField, _ := next.Root().Follow(difference.At)
	impact := Impact{Outcome: LosesData, Operation: operation, Version: old.Name, Path: longer(oldField.Steps(), nextField.Steps())}

	saidNothing := saysNothing(old, difference.At, difference.Before)
	switch {
	case difference.Kind == roundtrip.Added, difference.Kind == roundtrip.Changed && saidNothing:
		impact.Outcome = GetsDefault
	case difference.At.Within(status), difference.Before == nil, saidNothing:
		impact.Outcome = LosesLittle
	case nextField.InObjectMeta() && jsonvalue.IsEmpty(difference.Before),
		difference.Kind == roundtrip.EmptyDropped && next.CRD.ConvertsByWebhook() && next.Root().Counterpart(oldField) != nil:
		impact.Outcome = LosesLittle // Go types leave out empty values, and mean nothing by it.
	}
	return impact
}

// longer picks the more exact of two paths. Both come from schemas, since any further step is the object's own data.
func longer(a, b fieldpath.Pointer) fieldpath.Pointer {
	if len(b) > len(a) {
		return b
	}
	return a
}

// saysNothing reports whether a value that a version shows at a place is empty, a default, or a part of one.
// The default may be that of any version that the object was written through or is stored in.
func saysNothing(shownIn *schema.Version, at fieldpath.Pointer, value any) bool {
	versions := shownIn.CRD.Versions
	if shownIn.CRD.ConvertsByWebhook() {
		versions = []*schema.Version{shownIn} // The place may be another in the others.
	}
	return slices.ContainsFunc(versions, func(v *schema.Version) bool {
		field, undeclared := v.Root().Follow(at)
		return len(undeclared) == 0 && holdsOnlyDefaults(field, value) || isPartOfDefault(field, at, value)
	})
}

// isPartOfDefault reports whether the default of a field, or of one above it, has a value at a place of the object.
func isPartOfDefault(field *schema.Node, at fieldpath.Pointer, value any) bool {
	return field.Nearest(func(holder *schema.Node) bool {
		if !holder.HasDefault() {
			return false
		}
		part, found := at[len(holder.Path()):].Get(holder.Default.Object)
		return found && jsonvalue.Equal(part, value)
	}) != nil
}

// holdsOnlyDefaults reports whether a value is only defaults and empty lists or maps.
// An object that can hold nothing says something by being there.
func holdsOnlyDefaults(n *schema.Node, value any) bool {
	if isDefault(n, value) {
		return true
	}
	if n.Element() != nil {
		return jsonvalue.IsEmpty(value)
	}
	object, isObject := value.(map[string]any)
	if !isObject {
		return false
	}
	for key, element := range object {
		if child := n.Property(key); child == nil || !holdsOnlyDefaults(child, element) {
			return false
		}
	}
	return len(object) > 0 || !n.Closed()
}
