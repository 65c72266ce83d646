package replay

import (
	"slices"

	"github.com/crdguard/crdguard/internal/core/schema"
	"github.com/crdguard/crdguard/internal/core/schemadiff"
)

// reach says what an update can do at all, whatever is stored. The replay leaves out the steps that can show nothing.
type reach struct {
	// changesReads is set unless every object reads as before.
	changesReads bool
	// changesWrites is set unless a write keeps all that it kept.
	changesWrites bool
	// changesDefaults is set if a default may be changed or removed.
	changesDefaults bool
	// addsRules is set if a rule is new, or may see other values.
	addsRules bool
}

func reachOf(changes []schemadiff.Change) (r reach) {
	for _, c := range changes {
		onlyAdds := c.Old == nil && c.Effects&schemadiff.Prunes == 0 && (c.Kind == schemadiff.Default || c.Keyword == "properties")
		r.changesReads = r.changesReads || !leavesReadsAlone(c)
		r.changesWrites = r.changesWrites || c.Kind == schemadiff.StorageMoved || !leavesReadsAlone(c) && !onlyAdds
		// A change of type stands for all that goes with it.
		r.changesDefaults = r.changesDefaults || c.Kind == schemadiff.Default && c.Old != nil || c.Keyword == "type"
		r.addsRules = r.addsRules || c.Rule != nil
	}
	return r
}

// constraints are the keywords that decide which values are valid, and not what a read or a rule sees of them.
var constraints = []string{
	"enum", "required", "pattern", "minimum", "maximum", "multipleOf", "minLength", "maxLength", "minItems", "maxItems",
	"minProperties", "maxProperties", "allOf", "anyOf", "oneOf", "not", schema.RuleKeyword,
}

func leavesReadsAlone(c schemadiff.Change) bool {
	return c.Kind == schemadiff.Clients || c.Kind == schemadiff.StorageMoved || c.Kind == schemadiff.Schema && slices.Contains(constraints, c.Keyword)
}
