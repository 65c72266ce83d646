package replay

import (
	"slices"

	"github.com/crdguard/crdguard/internal/core/schema"
	"github.com/crdguard/crdguard/internal/core/schemadiff"
)

// Listing is one list of the stored objects that the replay needs.
type Listing struct {
	// Version is the version of the old CRD to list through.
	Version *schema.Version
	// Beside, if set, is a second version to list through, which shows what the conversion webhook does.
	Beside *schema.Version

	replay *Replay
	// storedIn holds the old versions that an object of this list is taken to be stored in.
	storedIn []*schema.Version
	// through holds the new versions that operations are tried through.
	through []*schema.Version
	// speaksFor holds the names of the versions whose changes the list tests, or is nil for all.
	speaksFor []string
	results   map[resultKey]*Result
}

// SpeaksFor reports whether a change is untested for as long as the listing is not complete.
func (l *Listing) SpeaksFor(c *Change) bool {
	if l.speaksFor == nil || c.Version == "" {
		return true
	}
	return slices.ContainsFunc(l.speaksFor, func(name string) bool { return name == c.From || slices.Contains(c.Versions, name) })
}

func (r *Replay) newListing(v *schema.Version) *Listing {
	return &Listing{Version: v, replay: r, results: map[resultKey]*Result{}}
}

func (r *Replay) planListings() []*Listing {
	switch {
	case len(r.old.Served()) == 0:
		return r.listingsOfUnservedCRD()
	case r.next.ConvertsByWebhook() && r.webhook == nil:
		return r.listingsByVersion()
	default:
		return r.listingsOfStorage()
	}
}

// listingsOfUnservedCRD asks for a list that files can give and a cluster cannot.
func (r *Replay) listingsOfUnservedCRD() []*Listing {
	if r.old.Storage() == nil {
		return nil
	}
	l := r.newListing(r.old.Storage())
	l.storedIn, l.through = r.storedVersions(), r.distinctVersions()
	return []*Listing{l}
}

// listingsOfStorage plans as few lists as show all that is stored, for when every conversion can be modelled.
func (r *Replay) listingsOfStorage() []*Listing {
	var listings []*Listing
	stored := r.storedVersions()
	for _, storedIn := range stored {
		for _, v := range r.versionsShowing(storedIn, stored) {
			i := slices.IndexFunc(listings, func(l *Listing) bool { return l.Version == v })
			if i < 0 {
				i, listings = len(listings), append(listings, r.newListing(v))
				listings[i].through = r.distinctVersions()
			}
			listings[i].storedIn = append(listings[i].storedIn, storedIn)
		}
	}
	return listings
}

// versionsShowing returns the served versions that show what clients can see of an object stored in v.
func (r *Replay) versionsShowing(v *schema.Version, stored []*schema.Version) []*schema.Version {
	served := r.old.Served()
	if r.old.ConvertsByWebhook() {
		if v.Served {
			return []*schema.Version{v}
		}
		return served[:1]
	}
	for _, wanted := range [][]*schema.Version{stored, {v}} {
		i := slices.IndexFunc(served, func(candidate *schema.Version) bool { return showsAll(candidate, wanted) })
		if i >= 0 {
			return served[i : i+1]
		}
	}
	var showing []*schema.Version
	for _, candidate := range served {
		if !slices.ContainsFunc(showing, func(chosen *schema.Version) bool { return keepsAllOf(chosen.Root(), candidate.Root()) }) {
			showing = append(showing, candidate)
		}
	}
	return showing
}

// listingsByVersion plans a list for each version that changes, for when only the cluster can convert.
func (r *Replay) listingsByVersion() []*Listing {
	var listings []*Listing
	for i, v := range r.old.Served() {
		changes := slices.ContainsFunc(r.Changes, func(c *Change) bool {
			return c.Kind != schemadiff.Clients && slices.Contains(c.Versions, v.Name)
		})
		next := r.next.Version(v.Name)
		// The first list also gives managedFields, and shows whether there are any objects.
		if i > 0 && (!changes || next == nil || !next.Served && !slices.Contains(r.storedVersions(), v)) {
			continue
		}
		l := r.newListing(v)
		l.speaksFor, l.storedIn = []string{v.Name}, r.storedVersions()
		if next != nil && next.Served {
			l.through = []*schema.Version{next}
		}
		listings = append(listings, l)
	}
	if r.has(schemadiff.StorageMoved) && r.old.ConvertsByWebhook() {
		listings[0].Beside = r.convertedVersion(listings[0].Version)
	}
	return listings
}

// convertedVersion returns a served version other than v, the new storage version if it can.
func (r *Replay) convertedVersion(v *schema.Version) *schema.Version {
	others := slices.DeleteFunc(r.old.Served(), func(other *schema.Version) bool { return other == v })
	if len(others) == 0 {
		return nil
	}
	i := slices.IndexFunc(others, func(other *schema.Version) bool { return other.Name == r.next.Storage().Name })
	return others[max(i, 0)]
}

// Hidden reports whether a change is to a version that holds objects and that no list can show, because it
// is not served and only a webhook converts from it.
func (r *Replay) Hidden(c *Change) bool {
	return r.old.ConvertsByWebhook() && slices.ContainsFunc(r.storedVersions(), func(v *schema.Version) bool {
		shownByTwin := slices.ContainsFunc(r.old.Served(), func(served *schema.Version) bool {
			return served.SharesSchema(v) && slices.Contains(c.Versions, served.Name)
		})
		return !v.Served && !shownByTwin && slices.Contains(c.Versions, v.Name)
	})
}

// storedVersions returns the old versions that may hold objects, the storage version first.
func (r *Replay) storedVersions() []*schema.Version {
	var stored []*schema.Version
	for _, v := range r.old.Versions {
		if v.Storage {
			stored = slices.Insert(stored, 0, v)
		} else if slices.Contains(r.old.Definition.Status.StoredVersions, v.Name) {
			stored = append(stored, v)
		}
	}
	return stored
}
