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
	culprits  map[impactKey]*Change
	confirmed map[impactKey]bool
	// same has the rules of the new CRD that the update leaves alone.
	same map[*schema.Rule]bool
	reach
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
	First   Impact
	Objects tally.Objects
}

// New plans the replay of the changes between two CRDs.
func New(old, next *schema.CRD, changes []schemadiff.Change, options Options) *Replay {
	r := &Replay{
		Changes: groupChanges(changes), old: old, next: next, options: options, reach: reachOf(changes),
		culprits: map[impactKey]*Change{}, confirmed: map[impactKey]bool{},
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
	impacts := l.compareEachPossibility(ctx, object, beside)
	impacts = append(impacts, r.removedManagers(object)...)
	impacts = append(impacts, l.lostInNewStorage(object, beside)...)
	if ctx.Err() != nil {
		return ctx.Err() // An operation that was cut short looks like one that failed.
	}
	if r.webhook != nil && r.webhook.err != nil {
		return r.webhook.err
	}
	l.count(object, impacts)
	return nil
}

// compareEachPossibility returns what the update does to an object however it is stored, what is certain first.
func (l *Listing) compareEachPossibility(ctx context.Context, object map[string]any, beside []map[string]any) []Impact {
	var tried []*comparison
	var impacts []Impact
	occurrences := map[impactKey]int{}
	for _, stored := range l.possibilities(ctx, object, beside) {
		c := l.newComparison(stored)
		if slices.ContainsFunc(tried, func(earlier *comparison) bool { return c.repeats(ctx, earlier) }) {
			continue
		}
		tried = append(tried, c)
		seen := map[impactKey]bool{}
		for _, impact := range c.run(ctx, managedVersions(object)) {
			key := keyOf(&impact)
			if seen[key] {
				continue
			}
			seen[key] = true
			occurrences[key]++
			if stored.withoutDefaults && impact.Outcome == Invalid {
				impact.Outcome = InvalidIfDefaulted
			}
			impacts = append(impacts, impact)
		}
	}
	// Other listings try the other versions that the object may be stored in.
	isPartial := len(l.storedIn) < len(l.replay.storedVersions())
	var certain, uncertain []Impact
	for _, impact := range impacts {
		impact.Uncertain = isPartial || occurrences[keyOf(&impact)] < len(tried)
		if impact.Uncertain {
			uncertain = append(uncertain, impact)
		} else {
			certain = append(certain, impact)
		}
	}
	return append(certain, uncertain...)
}

// run returns what the update does to an object, if it is stored in one particular way.
func (c *comparison) run(ctx context.Context, managers []string) []Impact {
	c.skipSameRules()
	return slices.Concat(c.refusals(ctx), c.lossesOnRead(ctx), c.lossesOnWrite(ctx), c.brokenApply(ctx, managers))
}

type resultKey struct {
	change  *Change
	outcome Outcome
}

// count adds an object once to each result that it belongs to.
func (l *Listing) count(object map[string]any, impacts []Impact) {
	keys := make([]resultKey, len(impacts))
	for i := range impacts {
		keys[i] = resultKey{l.replay.blame(&impacts[i]), impacts[i].Outcome}
	}
	for i, key := range keys {
		countedAsFrozen := key.outcome == Invalid && slices.Contains(keys, resultKey{key.change, Frozen})
		if countedAsFrozen || slices.Index(keys, key) < i {
			continue
		}
		result := l.results[key]
		if result == nil {
			result = &Result{First: impacts[i], Objects: tally.Objects{AllNames: l.replay.options.AllNames}}
			l.results[key] = result
		}
		if result.First.Uncertain && !impacts[i].Uncertain {
			result.First = impacts[i]
		}
		result.Objects.Add(object)
		// Listings show the same objects, so their counts do not add up. The greatest stands.
		if known := key.change.Results[key.outcome]; known == nil || known.Objects.Count < result.Objects.Count {
			key.change.Results[key.outcome] = result
		}
	}
}
