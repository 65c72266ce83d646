package migrate

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/crdguard/crdguard/internal/core/tally"
	"github.com/crdguard/crdguard/internal/core/text"
	"github.com/crdguard/crdguard/pkg/check"
)

// The engine's checks under which a migration reports. The policy does not apply to these findings,
// since each says what was not done.
const (
	DataLost          = "upgrade-data-lost"
	Unverified        = "upgrade-unverified"
	objectFrozen      = "upgrade-object-frozen"
	objectsUnreadable = "stored-objects-unreadable"
	managersStale     = "stored-managed-fields-stale"
	unfinished        = "stored-migration-unfinished"
)

// AcceptFlags says what to add to the command to go ahead with a loss.
func AcceptFlags(token string) string {
	return "add --accept " + token + " --backup DIR"
}

// Unfinished is the finding for an error that stopped a CRD's migration.
func Unfinished(name string, cause error) check.Finding {
	return check.Finding{
		Check: unfinished, Severity: check.Error, CRD: name,
		Message: "the migration cannot finish: " + text.OneLine(cause.Error()), Help: "run the same command again",
	}
}

// Findings returns one finding for each problem. Each names all its objects.
func (r *Result) Findings() []check.Finding {
	var findings []check.Finding
	for _, p := range r.sorted() {
		f := r.describe(p)
		f.CRD, f.Version, f.Severity = r.crd.Name(), p.version, check.Error
		f.SetField(p.path)
		f.SetCause("migration", p.kind, p.version, p.reason)
		if !p.isError() {
			f.Severity, f.Help = check.Warning, ""
		}
		if p.objects.Len() > 0 {
			f.Affected = &check.Affected{Count: p.objects.Len(), Checked: r.Objects, Examples: sets.List(p.objects)}
		}
		findings = append(findings, f)
	}
	return findings
}

func (r *Result) describe(p *problem) check.Finding {
	c := r.crd.Schema()
	storage := c.Storage().Name
	objects := fmt.Sprintf("%d of %s", p.objects.Len(), tally.Stored(r.Objects))
	switch p.kind {
	case losesValue:
		f := check.Finding{
			Check:   DataLost,
			Message: fmt.Sprintf("%s has no place in %s, so a rewrite drops it from %s", p.field, storage, objects),
			Help:    fmt.Sprintf("add the field to %s, or remove it from the objects", storage),
		}
		if c.ConvertsByWebhook() {
			f.Message = fmt.Sprintf("%s does not return from a trip through the conversion webhook, from %s to %s and back, in %s", p.field, p.version, storage, objects)
			f.Help = "correct the webhook"
		}
		f.SetAcceptCommand(AcceptFlags(r.Token()))
		return f
	case losesDefault:
		return check.Finding{Check: DataLost, Message: fmt.Sprintf("%s has its default of %s in %s, and is not kept in %s", p.field, p.version, objects, storage)}
	case wouldBeMutated:
		return check.Finding{
			Check:   DataLost,
			Message: fmt.Sprintf("an admission webhook would change %s in %s, so they are not rewritten", p.field, objects),
			Help:    "have that webhook pass over this user's writes, or write those objects yourself",
		}
	case wasMutated:
		return check.Finding{
			Check:   DataLost,
			Message: fmt.Sprintf("an admission webhook changed %s in %s as they were rewritten", p.field, objects),
			Help:    "check those objects, and run the same command again",
		}
	case refused:
		return check.Finding{
			Check:   objectFrozen,
			Message: fmt.Sprintf("the API server refuses to write %s through %s: %s", objects, p.version, text.OneLine(p.reason)),
			Help:    "correct those objects or what refuses them, and run the same command again",
		}
	case keepsOldManagers:
		return check.Finding{
			Check:   managersStale,
			Message: fmt.Sprintf("a client keeps writing %s through an old version, which their managedFields then name", objects),
			Help:    "move that client to " + storage + ", and run the same command again",
		}
	case unreadable:
		return check.Finding{
			Check:   objectsUnreadable,
			Message: fmt.Sprintf("the stored objects cannot be read and written through %s: %s", p.version, text.OneLine(p.reason)),
			Help:    "crdguard audit " + r.crd.Name() + " tells how to repair that",
		}
	default:
		index := slices.Index(c.Versions, c.Version(p.version))
		return check.Finding{
			Check:   Unverified,
			Message: fmt.Sprintf("%s is not served, so %s", p.version, p.reason),
			Help: fmt.Sprintf(`serve it for the migration: kubectl patch crd %s --type=json -p '[{"op":"replace","path":"/spec/versions/%d/served","value":true}]'`,
				r.crd.Name(), index),
		}
	}
}
