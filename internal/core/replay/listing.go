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
	// Beside are further versions to list through, in step with Version. Under a conversion webhook there is at
	// most one, which shows what the webhook does. Without a webhook they show the fields that Version prunes.
	Beside []*schema.Version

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
	case r.old.ConvertsByWebhook():
		return r.listingsByStoredVersion()
	default:
		return []*Listing{r.listingOfStorage()}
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

// listingOfStorage plans as few lists as together show all that clients can see of what is stored.
func (r *Replay) listingOfStorage() *Listing {
	stored, served := r.storedVersions(), r.old.Served()
	var showing []*schema.Version
	for _, v := range stored {
		// A version that shows every field of the stored one will do alone.
		candidates := served
		for _, wanted := range [][]*schema.Version{{v}, stored} {
			if i := slices.IndexFunc(served, func(candidate *schema.Version) bool { return showsAll(candidate, wanted) }); i >= 0 {
				candidates = served[i : i+1]
			}
		}
		for _, candidate := range candidates {
			if !slices.ContainsFunc(showing, func(chosen *schema.Version) bool { return keepsAllOf(chosen.Root(), candidate.Root()) }) {
				showing = slices.DeleteFunc(showing, func(chosen *schema.Version) bool { return keepsAllOf(candidate.Root(), chosen.Root()) })
				showing = append(showing, candidate)
			}
		}
	}
	if len(showing) == 0 {
		showing = served[:1]
	}
	l := r.newListing(showing[0])
	l.Beside, l.storedIn, l.through = showing[1:], stored, r.distinctVersions()
	return l
}

// listingsByStoredVersion plans a list through each version that may hold objects, for when the old CRD has a
// conversion webhook and what takes its place can be modelled.
func (r *Replay) listingsByStoredVersion() []*Listing {
	var listings []*Listing
	for _, storedIn := range r.storedVersions() {
		v := storedIn
		if !v.Served {
			v = r.old.Served()[0]
		}
		i := slices.IndexFunc(listings, func(l *Listing) bool { return l.Version == v })
		if i < 0 {
			i, listings = len(listings), append(listings, r.newListing(v))
			listings[i].through = r.distinctVersions()
		}
		listings[i].storedIn = append(listings[i].storedIn, storedIn)
	}
	return listings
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
		listings[0].Beside = r.convertedVersions(listings[0].Version)
	}
	return listings
}

// convertedVersions returns at most one served version other than v, the new storage version if it can.
func (r *Replay) convertedVersions(v *schema.Version) []*schema.Version {
	others := slices.DeleteFunc(r.old.Served(), func(other *schema.Version) bool { return other == v })
	if len(others) == 0 {
		return nil
	}
	i := slices.IndexFunc(others, func(other *schema.Version) bool { return other.Name == r.next.Storage().Name })
	return []*schema.Version{others[max(i, 0)]}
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
