package upgrade

import (
	"errors"
	"fmt"
	"slices"

	"github.com/crdguard/crdguard/internal/core/fieldpath"
	"github.com/crdguard/crdguard/internal/core/pass"
	"github.com/crdguard/crdguard/internal/core/replay"
	"github.com/crdguard/crdguard/internal/core/schema"
	"github.com/crdguard/crdguard/internal/core/schemadiff"
	"github.com/crdguard/crdguard/internal/core/tally"
	"github.com/crdguard/crdguard/internal/core/text"
	"github.com/crdguard/crdguard/internal/core/token"
	"github.com/crdguard/crdguard/pkg/check"
)

const verifyHelp = "check the objects with crdguard diff --cluster, or with --objects"

// describe adds the findings about each change to a report.
func (u *update) describe(report *Report) {
	saysUnfinished := false
	for i, c := range u.replay.Changes {
		if u.describeHarms(report, i) {
			saysUnfinished = saysUnfinished || u.unfinished(c) != nil
		} else if f, isUnverified := u.unverifiedFinding(c); isUnverified {
			report.add(f, token.Harm{Change: i, Kind: token.Unverified, Count: token.Uncounted})
			saysUnfinished = true
		} else if f, worthSaying := u.harmlessFinding(c); worthSaying {
			report.add(f, token.Harm{Change: i, Kind: token.Other, Count: token.Uncounted})
		}
	}
	i := slices.IndexFunc(u.lists, func(l *listing) bool { return l.err != nil && !errors.Is(l.err, errNoStore) })
	if i >= 0 && !saysUnfinished {
		f := unverified.New("the schemas show no harm to valid objects, but " + u.lists[i].shortfall(u.Options))
		f.CRD, f.Severity, f.Help = u.next.Name(), check.Warning, verifyHelp
		report.add(f, token.Harm{Kind: token.Other, Count: token.Uncounted})
	}
}

// describeHarms adds a finding for each way in which a change harms stored objects, and reports whether there is any.
func (u *update) describeHarms(report *Report, index int) (harmful bool) {
	c := u.replay.Changes[index]
	for _, result := range c.Results {
		if result == nil || !result.First.Outcome.IsSerious() {
			continue
		}
		f := u.resultFinding(c, result)
		f.Severity = check.Error
		harm := token.Harm{Change: index, Kind: outcomes[result.First.Outcome].kind, Count: result.Objects.Count}
		if list := u.unfinished(c); list != nil {
			f.Note = list.shortfall(u.Options)
			harm.Count = token.Uncounted // Another try may get further, and find more.
		}
		report.add(f, harm)
		harmful = true
	}
	return harmful
}

// WebhookSilent ends the message about a move of storage whose conversion webhook could not be tried.
const WebhookSilent = ", and the conversion webhook does not answer"

// unverifiedFinding reports a change that can harm objects, if not all of them were tried.
func (u *update) unverifiedFinding(c *replay.Change) (check.Finding, bool) {
	f := u.newFinding(unverified, c)
	f.Help = verifyHelp
	list := u.unfinished(c)
	switch {
	case c.Kind == schemadiff.StorageMoved && u.webhookErr != nil:
		f.Message += WebhookSilent
		f.Help = "deploy a webhook that converts to the new version first, or move storage in a later update"
		if !u.HideObjects {
			f.Note = text.OneLine(u.webhookErr.Error())
		}
		if !schema.Of(u.old).ConvertsByWebhook() {
			f.Severity = check.Warning // Helm creates a first webhook after its CRD.
		}
		return f, true
	case c.Effects&(schemadiff.Prunes|schemadiff.Invalidates) == 0:
		return f, false
	case list != nil:
		f.Message += ", and " + list.shortfall(u.Options)
		if errors.Is(list.err, errServesNothing) && !u.MayHideObjects || c.From != "" && u.lacksOnlyNewVersions(list) {
			f.Severity = check.Warning
		}
	case u.tried() > 0 && u.replay.Hidden(c):
		f.Message += fmt.Sprintf(", and the objects cannot be read in %s, which is not served", c.Version)
		f.Help = "migrate the objects first, with crdguard migrate"
	default:
		return f, false
	}
	if c.Effects&schemadiff.Invalidates == 0 && c.Path.Within(fieldpath.Pointer{"status"}) {
		f.Severity = check.Warning
	}
	if u.tried() > 0 {
		f.Affected = u.affected(&tally.Objects{})
	}
	return f, true
}

// lacksOnlyNewVersions reports whether a list passed over nothing but objects of versions that the update
// adds. Examples often are, and no such object can be stored yet.
func (u *update) lacksOnlyNewVersions(list *listing) bool {
	missing, onlyVersions := errors.AsType[replay.MissingVersionsError](list.err)
	return onlyVersions && !slices.ContainsFunc(missing, func(name string) bool { return schema.Of(u.next).Version(name) == nil })
}

// harmlessFinding reports a change that is no reason to deny the update, if there is anything to say of it.
func (u *update) harmlessFinding(c *replay.Change) (check.Finding, bool) {
	for _, result := range slices.Backward(c.Results[:]) {
		if result != nil && (result.First.Outcome != replay.GetsDefault || c.Kind == schemadiff.Default) {
			f := u.resultFinding(c, result)
			f.Severity = check.Warning
			return f, true
		}
	}
	switch {
	case c.Kind == schemadiff.Default:
		return u.newFinding(defaultChanged, c), c.From == ""
	case c.Kind == schemadiff.VersionRemoved, c.Kind == schemadiff.VersionUnserved:
		return u.newFinding(versionRemoved, c), true
	case c.Kind == schemadiff.StorageMoved:
		return u.storageFinding(c), true
	case c.Kind == schemadiff.Schema && (c.Effects&(schemadiff.Prunes|schemadiff.Invalidates) != 0 || c.BreaksClients):
		f := u.newFinding(breaking, c)
		f.Message += "; no stored object is harmed"
		f.Affected = u.affected(&tally.Objects{})
		return f, true
	default:
		return u.newFinding(clientsBroken, c), c.BreaksClients
	}
}

func (u *update) storageFinding(c *replay.Change) check.Finding {
	f := u.newFinding(storageMoved, c)
	mayHaveObjects := u.tried() > 0 || u.unfinished(c) != nil
	if schema.Of(u.next).ConvertsByWebhook() && !u.replay.CallsWebhook() && mayHaveObjects {
		f.Severity, f.Message = check.Warning, f.Message+", and the conversion webhook was not tried on the stored objects"
		f.Help = "crdguard diff --cluster and crdguard apply try a webhook that has a Service, for a user who may proxy to it"
	}
	return f
}

func (u *update) resultFinding(c *replay.Change, result *replay.Result) check.Finding {
	impact := &result.First
	kind := outcomes[impact.Outcome].check
	if impact.Outcome == replay.ApplyFails && c.Kind == schemadiff.VersionRemoved {
		kind = versionRemoved
	}
	f := u.newFinding(kind, c)
	objects := fmt.Sprintf("%d of %s", result.Objects.Count, tally.Stored(u.tried()))
	if u.HideObjects {
		objects = "stored objects"
	}
	isAboutField := c.Kind == schemadiff.Schema || c.Kind == schemadiff.Default
	if len(impact.Path) > 0 && (!isAboutField || c.Keyword == schema.RuleKeyword && impact.Path.Within(c.Path)) {
		f.SetField(impact.Path)
	}
	f.Message += fmt.Sprintf(": %s %s", objects, consequence(impact, !isAboutField))
	f.Affected, f.Help = u.affected(&result.Objects), u.advice(c, impact)
	if impact.Uncertain {
		f.Note = "a read shows neither the version that an object is stored in nor which values are only defaults, " +
			"so each possibility was tried; crdguard migrate settles both"
	}
	return f
}

func (u *update) newFinding(kind *pass.Check, c *replay.Change) check.Finding {
	f := kind.New(c.Description)
	f.CRD, f.Version, f.At = u.next.Name(), c.Version, c.At
	f.SetField(c.Path)
	f.SetCause(causeOf(&c.Change)...)
	if c.Kind == schemadiff.VersionRemoved || c.Kind == schemadiff.VersionUnserved {
		f.SetCause(c.Keyword, c.Version)
	}
	return f
}

func (u *update) affected(objects *tally.Objects) *check.Affected {
	if u.HideObjects {
		return nil
	}
	return objects.Affected(u.tried())
}
