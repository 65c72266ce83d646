package upgrade

import (
	"cmp"
	"context"
	"errors"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/crdguard/crdguard/internal/core/schema"
	"github.com/crdguard/crdguard/internal/core/tally"
	"github.com/crdguard/crdguard/internal/core/token"
	"github.com/crdguard/crdguard/pkg/check"
	"github.com/crdguard/crdguard/pkg/crd"
)

// enoughToDeny is how many objects are read before the API server's count of the rest will do.
const enoughToDeny = 100

// reviewDeletion reports what deleting a CRD does to its objects. If it has none, the finding is a note.
func reviewDeletion(ctx context.Context, old *crd.CRD, o Options) Report {
	list := &listing{store: o.Cluster.Objects, crd: old, version: anyVersion(schema.Of(old))}
	alive := tally.Objects{AllNames: o.AllAffected}
	if list.version != nil {
		for object := range list.objects(ctx) {
			// One that is being deleted is lost either way, and its finalizers still run.
			if (&unstructured.Unstructured{Object: object}).GetDeletionTimestamp() == nil {
				alive.Add(object)
			}
			if alive.Count >= enoughToDeny && list.unread >= 0 && !o.AllAffected {
				break
			}
		}
	}

	f := deleted.New("deleting the CRD would delete all its objects, and " + list.shortfall(o))
	f.CRD, f.Help = old.Name(), "delete the objects first"
	harm := token.Harm{Kind: token.Unverified, Count: token.Uncounted}
	switch {
	case alive.Count > 0:
		harm.Kind = token.DataLost
		f.Message = "deleting the CRD would delete at least " + tally.Stored(alive.Count)
		if list.unread >= 0 {
			alive.Count += int(list.unread)
			harm.Count = alive.Count
			f.Message = "deleting the CRD would delete " + tally.Stored(alive.Count)
		}
		f.Affected = alive.Affected(max(alive.Count, list.read))
		if o.HideObjects {
			f.Message, f.Affected = "deleting the CRD would delete its stored objects", nil
		}
	case errors.Is(list.err, errServesNothing) && !o.MayHideObjects:
		f.Severity, f.Help = check.Warning, ""
	case list.err == nil:
		f.Severity, f.Message, f.Help = check.Note, "the CRD is deleted; it has no objects", ""
	}

	report := Report{Subject: token.ForDeletion(schema.Of(old)), ObjectsTried: list.read}
	report.add(f, harm)
	return report
}

// anyVersion returns a served version, or else the storage version, through which only files can be listed.
func anyVersion(c *schema.CRD) *schema.Version {
	return cmp.Or(append(c.Served(), c.Storage())...)
}
