// Package replay puts stored objects through what clients do with them, under a CRD and under its update.
// Harm is whatever worked before and does not after, or is gone.
package replay

import (
	"context"
	"slices"

	"github.com/crdguard/crdguard/internal/core/apiserver"
	"github.com/crdguard/crdguard/internal/core/schema"
	"github.com/crdguard/crdguard/internal/core/schemadiff"
	"github.com/crdguard/crdguard/internal/core/tally"
)

// Options configure a Replay.
type Options struct {
	// Converter calls the conversion webhook of the new CRD. Without one, that is taken to go on as it did.
	Converter apiserver.Converter
	// AllNames keeps the name of every affected object.
	AllNames bool
}

// Replay is one update of a CRD. Its caller shows each of its Listings every stored object, and then reads
// its Changes. It is not safe for concurrent use.
type Replay struct {
	// Changes has one entry for the same change in several versions.
	Changes []*Change
	// Listings is empty if no stored object can notice the update.
	Listings []*Listing

	old, next *schema.CRD
	options   Options
	webhook   *webhookCalls // nil unless the conversion webhook is called
	culprits  map[harmKey]*Change
	confirmed map[harmKey]bool
	// same has the rules of the new CRD that the update leaves alone.
	same map[*schema.Rule]bool
	// changesDefaults is set if a default may be changed or removed. A change of type stands for all that goes with it.
	changesDefaults bool
	// changesReads is set unless every object reads as before, and addsRules if a rule is new or may see other values.
	changesReads, addsRules bool
}

// Change is a change of the CRD, with what it does to the stored objects.
type Change struct {
	schemadiff.Change
	// Versions are all that have this change.
	Versions []string
	// Results holds nil for an outcome that no object has.
	Results [outcomeCount]*Result
}

// Result counts the objects that have one outcome from one change.
type Result struct {
	// First is the harm to the first of them for which it is certain, or else to the very first.
	First   Harm
	Objects tally.Objects
}

// New plans the replay of the changes between two CRDs.
func New(old, next *schema.CRD, changes []schemadiff.Change, options Options) *Replay {
	r := &Replay{
		Changes: groupChanges(changes), old: old, next: next, options: options,
		culprits: map[harmKey]*Change{}, confirmed: map[harmKey]bool{},
	}
	for _, c := range changes {
		r.changesDefaults = r.changesDefaults || c.Kind == schemadiff.Default && c.Old != nil || c.Keyword == "type"
		r.changesReads = r.changesReads || !leavesReadsAlone(c)
		r.addsRules = r.addsRules || c.Rule != nil
	}
	needsWebhook := r.has(schemadiff.StorageMoved) || r.has(schemadiff.VersionAdded) || r.has(schemadiff.Conversion)
	if next.ConvertsByWebhook() && options.Converter != nil && needsWebhook {
		r.webhook = &webhookCalls{converter: options.Converter}
	}
	if slices.ContainsFunc(changes, func(c schemadiff.Change) bool { return c.Kind != schemadiff.Clients }) {
		r.Listings, r.same = r.planListings(), r.sameRules(changes)
	}
	return r
}

func (r *Replay) has(kind schemadiff.Kind) bool {
	return slices.ContainsFunc(r.Changes, func(c *Change) bool { return c.Kind == kind })
}

// CallsWebhook reports whether objects are sent through the conversion webhook.
func (r *Replay) CallsWebhook() bool { return r.webhook != nil }

// Try replays one object, as it reads through l.Version, and leaves it unchanged. beside has the same object
// through each of l.Beside, or nil where that list lacks it. The error is that of the conversion webhook.
func (l *Listing) Try(ctx context.Context, object map[string]any, beside []map[string]any) error {
	r := l.replay
	if r.webhook != nil {
		r.webhook.forget()
	}
	harms := l.compareEachPossibility(ctx, object, beside)
	harms = append(harms, r.removedManagers(object)...)
	harms = append(harms, l.lostInNewStorage(object, beside)...)
	if ctx.Err() != nil {
		return ctx.Err() // An operation that was cut short looks like one that failed.
	}
	if r.webhook != nil && r.webhook.err != nil {
		return r.webhook.err
	}
	l.count(object, harms)
	return nil
}

// compareEachPossibility returns the harms to an object however it is stored, the certain ones first.
func (l *Listing) compareEachPossibility(ctx context.Context, object map[string]any, beside []map[string]any) []Harm {
	possibilities := l.possibilities(ctx, object, beside)
	var harms []Harm
	occurrences := map[harmKey]int{}
	for _, stored := range possibilities {
		seen := map[harmKey]bool{}
		for _, harm := range l.compare(ctx, stored, managedVersions(object)) {
			key := keyOf(&harm)
			if seen[key] {
				continue
			}
			seen[key] = true
			occurrences[key]++
			if stored.withoutDefaults && harm.Outcome == Invalid {
				harm.Outcome = InvalidIfDefaulted
			}
			harms = append(harms, harm)
		}
	}
	// Other listings try the other versions that the object may be stored in.
	isPartial := len(l.storedIn) < len(l.replay.storedVersions())
	var certain, uncertain []Harm
	for _, harm := range harms {
		harm.Uncertain = isPartial || occurrences[keyOf(&harm)] < len(possibilities)
		if harm.Uncertain {
			uncertain = append(uncertain, harm)
		} else {
			certain = append(certain, harm)
		}
	}
	return append(certain, uncertain...)
}

// compare returns the harms to an object, if it is stored in one particular way.
func (l *Listing) compare(ctx context.Context, stored possibility, managers []string) []Harm {
	c := l.newComparison(stored)
	c.skipSameRules(ctx)
	return slices.Concat(c.refusals(ctx), c.lossesOnRead(ctx), c.lossesOnWrite(ctx), c.brokenApply(ctx, managers))
}

type resultKey struct {
	change  *Change
	outcome Outcome
}

// count adds an object once to each result that it belongs to.
func (l *Listing) count(object map[string]any, harms []Harm) {
	keys := make([]resultKey, len(harms))
	for i := range harms {
		keys[i] = resultKey{l.replay.blame(&harms[i]), harms[i].Outcome}
	}
	for i, key := range keys {
		countedAsFrozen := key.outcome == Invalid && slices.Contains(keys, resultKey{key.change, Frozen})
		if countedAsFrozen || slices.Index(keys, key) < i {
			continue
		}
		result := l.results[key]
		if result == nil {
			result = &Result{First: harms[i], Objects: tally.Objects{AllNames: l.replay.options.AllNames}}
			l.results[key] = result
		}
		if result.First.Uncertain && !harms[i].Uncertain {
			result.First = harms[i]
		}
		result.Objects.Add(object)
		// Listings show the same objects, so their counts do not add up. The greatest stands.
		if known := key.change.Results[key.outcome]; known == nil || known.Objects.Count < result.Objects.Count {
			key.change.Results[key.outcome] = result
		}
	}
}
