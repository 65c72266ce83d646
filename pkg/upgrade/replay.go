package upgrade

import (
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/crdguard/crdguard/internal/core/apiserver"
	"github.com/crdguard/crdguard/internal/core/jsonvalue"
	"github.com/crdguard/crdguard/internal/core/schema"
)

// outcome is what an update does to one stored object, from the mildest to the worst.
type outcome int8

const (
	filled outcome = iota
	lostLittle
	invalid
	lostData
	frozen
	outcomes
)

// replayer puts objects through the new version of a pair, and blames each harm on one of its changes.
type replayer struct {
	*pair
	effects effect
	// storedAs is the version whose defaults a read applies, if that is another than the pair's.
	storedAs *schema.Version
	// only chooses the rules that can give another result than before.
	only    func(*schema.Rule) bool
	culprit map[harmKey]*change
	tallies map[*change]*tally
}

type harmKey struct {
	field, keyword string
	rule           *schema.Rule
	effect         effect
}

func newReplayer(p *pair) *replayer {
	r := &replayer{pair: p, culprit: map[harmKey]*change{}, tallies: map[*change]*tally{}}
	if storage := p.old.CRD.Storage(); storage != nil && !p.old.CRD.ConvertsByWebhook() && !storage.SharesSchema(p.old) {
		if r.storedAs = p.next.CRD.Version(storage.Name); r.storedAs != nil {
			r.effects = drops
		}
	}
	changedRules := map[*schema.Rule]bool{}
	everyRule := r.storedAs != nil
	for _, c := range p.changes {
		r.effects |= c.effect
		changedRules[c.rule] = true
		everyRule = everyRule || c.effect&(drops|fills) != 0 || c.keyword == "type" || c.keyword == "format" || c.keyword == schema.ListTypeKeyword
	}
	if !everyRule {
		r.only = func(rule *schema.Rule) bool { return changedRules[rule] }
	}
	return r
}

func (r *replayer) replay(object map[string]any) {
	after := object
	if r.effects&(drops|fills) != 0 {
		after = r.reread(object)
		for _, difference := range jsonvalue.Changes(object, after) {
			r.judgeDifference(object, difference)
		}
	}
	if r.onlyDrops {
		return
	}
	violations := apiserver.StoredViolations(r.next, after, r.only)
	if len(violations) == 0 {
		return
	}
	before := apiserver.StoredViolations(r.old, object, nil)
	for i := range violations {
		broken := &violations[i]
		if slices.ContainsFunc(before, func(old schema.Violation) bool { return excuses(&old, broken) }) {
			continue
		}
		result := invalid
		if apiserver.NeverRatcheted(broken) {
			result = frozen
		}
		c := r.blame(harmKey{broken.Field(), broken.Keyword, broken.Rule, invalidates | fills | drops})
		r.count(c, result, object)
		if key := broken.MissingKey(); key != "" && c.rule != nil && broken.Node.Property(key) != nil {
			r.tallies[c].field = broken.Node.Property(key).Field()
		}
	}
}

// excuses reports whether a violation under the old CRD already did the harm of one under the new.
func excuses(old, broken *schema.Violation) bool {
	if !slices.Equal(old.At, broken.At) || old.Key != broken.Key || apiserver.NeverRatcheted(broken) && !apiserver.NeverRatcheted(old) {
		return false
	}
	switch {
	case broken.Keyword == "type":
		return old.Keyword == "type"
	case broken.Node.Type != "object" && broken.Node.Type != "array":
		return true
	case broken.Rule == nil || old.Rule == nil:
		return old.Keyword == broken.Keyword
	default:
		// The rules of one object are about different things. One that is gone may have become this one.
		return old.Rule.Rule == broken.Rule.Rule || !slices.ContainsFunc(broken.Node.Rules, func(r *schema.Rule) bool { return r.Rule == old.Rule.Rule })
	}
}

// reread returns the object as it reads under the new version. Its metadata, often most of it, is shared.
func (r *replayer) reread(object map[string]any) map[string]any {
	after := maps.Clone(object)
	delete(after, "metadata")
	after = runtime.DeepCopyJSON(after)
	if r.storedAs != nil {
		r.storedAs.Root().ApplyDefaults(after)
	}
	apiserver.Convert(r.next, after)
	r.next.Root().ApplyDefaults(after)
	after["apiVersion"] = object["apiVersion"]
	if metadata, found := object["metadata"]; found {
		after["metadata"] = metadata
	}
	return after
}

func (r *replayer) judgeDifference(object map[string]any, difference jsonvalue.Change) {
	if !difference.Removed && (difference.Added || difference.Before != nil) {
		if r.effects&fills != 0 {
			r.count(r.blame(harmKey{field: r.next.Root().FieldOf(difference.At), effect: fills}), filled, object)
		}
		return
	}
	n, rest := r.old.Root().Follow(difference.At)
	field := n.Field()
	if len(rest) > 0 {
		// Only a name that the new schema declares can be a change's; any other is the object's own data.
		if declared, beyond := r.next.Root().Follow(difference.At); len(beyond) == 0 || declared.Field() != field {
			field = max(field, declared.Field())
		}
	}
	result := lostData
	coerced, _ := r.next.Root().Follow(difference.At)
	if difference.At[0] == "status" || difference.Before == nil || len(rest) == 0 && saysNothing(n, difference.Before) ||
		coerced.InObjectMeta() && jsonvalue.IsEmpty(difference.Before) {
		result = lostLittle
	}
	r.count(r.blame(harmKey{field: field, effect: drops}), result, object)
}

// saysNothing reports whether a value is only defaults and empty lists or maps. An object that can hold nothing says something by being there.
func saysNothing(n *schema.Node, value any) bool {
	if n.HasDefault() && jsonvalue.Equal(n.WithDefaults(n.Default.Object), value) {
		return true
	}
	object, isObject := value.(map[string]any)
	if n.Element() != nil || !isObject {
		return n.Element() != nil && jsonvalue.IsEmpty(value)
	}
	for key, element := range object {
		if child := n.Property(key); child == nil || !saysNothing(child, element) {
			return false
		}
	}
	return len(object) > 0 || !n.Closed()
}

// blame picks the change that is closest to a harm: its own, else one at, above or below its field.
func (r *replayer) blame(h harmKey) *change {
	if r.culprit[h] == nil {
		closeness := func(c *change) (points int) {
			for _, holds := range []bool{
				c.effect&h.effect != 0,
				c.rule == h.rule,
				c.field == h.field && c.keyword == h.keyword,
				c.field == h.field,
				isWithin(h.field, c.field),
				isWithin(c.field, h.field),
			} {
				if points *= 2; holds {
					points++
				}
			}
			return points<<16 + min(len(c.field), 1<<16-1)
		}
		r.culprit[h] = slices.MaxFunc(r.changes, func(a, b *change) int { return closeness(a) - closeness(b) })
	}
	return r.culprit[h]
}

func isWithin(field, top string) bool {
	return top == "" || field == top || strings.HasPrefix(field, top+".")
}

func (r *replayer) count(c *change, result outcome, object map[string]any) {
	if r.tallies[c] == nil {
		r.tallies[c] = &tally{}
	}
	r.tallies[c].byOutcome[result].add(object)
}
