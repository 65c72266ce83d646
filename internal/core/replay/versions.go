package replay

import (
	"reflect"
	"slices"
	"strings"

	"github.com/crdguard/crdguard/internal/core/schema"
	"github.com/crdguard/crdguard/internal/core/schemadiff"
)

// servedVersion returns the version of that name if the CRD serves it, or else nil.
func servedVersion(c *schema.CRD, name string) *schema.Version {
	if v := c.Version(name); v != nil && v.Served {
		return v
	}
	return nil
}

// distinctVersions returns the new CRD's served versions, the preferred one first, without those that
// can only repeat another's results.
func (r *Replay) distinctVersions() []*schema.Version {
	preferred := schemadiff.Preferred(r.next)
	if preferred == nil {
		return nil
	}
	distinct := []*schema.Version{preferred}
	for _, v := range r.next.Served() {
		if v == preferred {
			continue
		}
		repeats := slices.ContainsFunc(distinct, func(other *schema.Version) bool {
			return behaveAlike(v, other) && behaveAlike(servedVersion(r.old, v.Name), servedVersion(r.old, other.Name))
		})
		if !repeats {
			distinct = append(distinct, v)
		}
	}
	return distinct
}

// behaveAlike reports whether two versions of one CRD treat every object alike. Either may be nil.
func behaveAlike(a, b *schema.Version) bool {
	if a == nil || b == nil {
		return a == b
	}
	return !a.CRD.ConvertsByWebhook() && a.SharesSchema(b) && reflect.DeepEqual(a.Subresources, b.Subresources) && !constrainsAPIVersion(a.Root())
}

func constrainsAPIVersion(root *schema.Node) bool {
	field := root.Property("apiVersion")
	hasJunctors := len(root.Limits.AllOf)+len(root.Limits.AnyOf)+len(root.Limits.OneOf) > 0 || root.Limits.Not != nil
	readByRule := slices.ContainsFunc(root.Rules, func(r *schema.Rule) bool { return strings.Contains(r.Rule, "apiVersion") })
	return hasJunctors || readByRule || len(field.Rules) > 0 || !reflect.ValueOf(*field.Limits).IsZero()
}

// showsAll reports whether a read through v shows every field of objects that are stored in the versions.
func showsAll(v *schema.Version, stored []*schema.Version) bool {
	return !slices.ContainsFunc(stored, func(other *schema.Version) bool { return !keepsAllOf(v.Root(), other.Root()) })
}

// keepsAllOf reports whether pruning by one schema keeps every field that pruning by another keeps.
func keepsAllOf(wide, narrow *schema.Node) bool {
	if wide == narrow {
		return true
	}
	if narrow.Nullable && !wide.Nullable || narrow.KeepsUnknown() && !wide.KeepsUnknown() || narrow.AdditionalProperties != nil && wide.Closed() {
		return false
	}
	keeps := func(twin, field *schema.Node) bool {
		if twin == nil {
			return wide.KeepsUnknown()
		}
		return keepsAllOf(twin, field)
	}
	for _, child := range narrow.Children {
		if !keeps(wide.Key(child.Name), child) {
			return false
		}
	}
	return narrow.Element() == nil || keeps(wide.Element(), narrow.Element())
}
