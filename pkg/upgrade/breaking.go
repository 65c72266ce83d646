package upgrade

import (
	"context"
	"fmt"
	"slices"

	"github.com/crdguard/crdguard/internal/core/apichanges"
	"github.com/crdguard/crdguard/internal/core/counterexample"
	"github.com/crdguard/crdguard/internal/core/pass"
	"github.com/crdguard/crdguard/internal/core/schema"
	"github.com/crdguard/crdguard/internal/core/schemadiff"
	"github.com/crdguard/crdguard/internal/core/text"
	"github.com/crdguard/crdguard/internal/core/token"
	"github.com/crdguard/crdguard/pkg/check"
	"github.com/crdguard/crdguard/pkg/crd"
)

// Breaks reports what a change breaks for anyone's objects and clients. next is nil for a CRD that is removed.
// With verdictOnly it makes no search whose result could not decide whether there is an error.
// It applies no policy; package engine does.
func Breaks(ctx context.Context, old, next *crd.CRD, verdictOnly bool) []check.Finding {
	r := release{old: schema.Of(old), next: schema.Of(next), verdictOnly: verdictOnly, finder: counterexample.New(schema.Of(old), schema.Of(next))}
	if next == nil {
		return []check.Finding{r.removedCRD()}
	}
	var findings []check.Finding
	changes := schemadiff.Compare(ctx, r.old, r.next)
	var groups [][]*schemadiff.Change
	var firsts []*schemadiff.Change
	for _, group := range schemadiff.Groups(withoutEchoes(changes)) {
		group = slices.DeleteFunc(group, func(c *schemadiff.Change) bool { return !r.mayBreak(c) })
		if len(group) > 0 {
			groups, firsts = append(groups, group), append(firsts, group[0])
		}
	}
	if !verdictOnly {
		r.finder.Share(ctx, firsts)
	}
	for _, group := range groups {
		findings = append(findings, r.breakOf(ctx, group))
	}
	if verdictOnly {
		return findings
	}
	findings = append(findings, r.lostImmutability(ctx, changes)...)
	for _, c := range apichanges.Between(r.old, r.next) {
		if c.Kind == apichanges.Weakened {
			f := guaranteeLost.New(c.Description)
			f.CRD, f.Version, f.At = r.next.Name(), c.Version, c.At
			f.SetField(c.Path)
			f.SetCause(c.Keyword, c.Value)
			findings = append(findings, f)
		}
	}
	return findings
}

// withoutEchoes leaves out a break between two versions that is also a break within one.
func withoutEchoes(changes []schemadiff.Change) []schemadiff.Change {
	data := func(c *schemadiff.Change) string { return token.Digest(c.Path, c.Keyword, c.New) }
	direct := map[string]bool{}
	for i := range changes {
		if c := &changes[i]; c.From == "" && c.BreaksClients {
			direct[data(c)] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(changes), func(c schemadiff.Change) bool { return c.From != "" && direct[data(&c)] })
}

// release compares a CRD with the one that was last released.
type release struct {
	old, next   *schema.CRD
	finder      *counterexample.Finder
	verdictOnly bool
}

const intendedHelp = "if that is meant, record it with --write-baseline FILE --reason TEXT"

func (r release) removedCRD() check.Finding {
	f := breaksClients.New(fmt.Sprintf("the kind %s is removed", r.old.Definition.Spec.Names.Kind))
	f.CRD, f.Help = r.old.Name(), "keep it, and deprecate its versions for a release first; "+intendedHelp
	served := r.old.Served()
	if !slices.ContainsFunc(served, func(v *schema.Version) bool { return !v.Deprecated }) {
		f.Severity, f.Note, f.Help = check.Warning, "it served no version that was not deprecated", ""
	}
	if len(served) > 0 {
		f.Witness = r.finder.Smallest(served[0])
	}
	return f
}

// breakOf reports the same change in several versions.
func (r release) breakOf(ctx context.Context, group []*schemadiff.Change) check.Finding {
	first := group[0]
	if first.Kind == schemadiff.VersionRemoved || first.Kind == schemadiff.VersionUnserved {
		return r.removedVersion(group)
	}
	mergesDifferently := first.Keyword == schema.ListTypeKeyword || first.Keyword == "x-kubernetes-map-type"
	for _, c := range group {
		if r.verdictOnly && !mergesDifferently {
			break // It is an error with or without a witness.
		}
		if witness := r.finder.Find(ctx, c); witness != nil {
			f := r.newFinding(breaksObjects, c, group)
			pass.Attach(&f, witness.Object, witness.Claim)
			f.Note = describeWitness(&witness.Claim)
			return f
		}
	}

	harmsObjects := slices.ContainsFunc(group, func(c *schemadiff.Change) bool { return c.Effects&(schemadiff.Prunes|schemadiff.Invalidates) != 0 })
	switch {
	case mergesDifferently && !harmsObjects:
		f := r.newFinding(breaksClients, first, group)
		f.Severity, f.Help = check.Warning, ""
		return f
	case harmsObjects || first.Kind == schemadiff.Schema || first.Kind == schemadiff.Default:
		f := r.newFinding(breakUnproven, first, group)
		f.Note = "no object was found that this breaks, and it could not be proved that there is none"
		return f
	default:
		return r.newFinding(breaksClients, first, group)
	}
}

func (r release) mayBreak(c *schemadiff.Change) bool {
	if c.BreaksClients || c.Effects&(schemadiff.Prunes|schemadiff.Invalidates) != 0 {
		return true
	}
	// A new field's default alters no value that a client knows of.
	old := r.old.Version(c.Version)
	if c.Kind != schemadiff.Default || c.From != "" || c.Effects == 0 || old == nil || !old.Served {
		return false
	}
	_, undeclared := old.Root().Follow(c.Path)
	return len(undeclared) == 0
}

func (r release) removedVersion(group []*schemadiff.Change) check.Finding {
	c := group[0]
	old := r.old.Version(c.Version)
	f := r.newFinding(breaksClients, c, group)
	f.SetCause("version", c.Version)
	f.Witness = r.finder.Smallest(old)
	f.Help = "serve it for one more release with deprecated: true; " + intendedHelp
	if old.Deprecated && len(r.next.Served()) > 0 {
		f.Severity, f.Note, f.Help = check.Warning, "it was deprecated", ""
	}
	return f
}

// lostImmutability finds the updates that a rule refused and that pass now: what would break if the change were undone.
func (r release) lostImmutability(ctx context.Context, changes []schemadiff.Change) (findings []check.Finding) {
	if !slices.ContainsFunc(changes, func(c schemadiff.Change) bool { return c.Keyword == schema.RuleKeyword && c.Old != nil }) {
		return nil
	}
	undoing := counterexample.New(r.next, r.old)
	for _, c := range schemadiff.Compare(ctx, r.next, r.old) {
		if c.Keyword != schema.RuleKeyword || c.Rule == nil || !c.BreaksClients || c.From != "" {
			continue
		}
		witness := undoing.Find(ctx, &c)
		if witness == nil || len(witness.Claim.Before) == 0 {
			continue
		}
		next := r.next.Version(c.Version)
		field, _ := next.Root().Follow(c.Path)
		f := guaranteeLost.New(fmt.Sprintf("%s can now change in a way that the rule `%s` refused", field.Label(), text.Shorten(c.Rule.Text())))
		f.CRD, f.Version, f.At = r.next.Name(), c.Version, next.NodeAt(field)
		f.SetField(c.Path)
		f.SetCause(c.Keyword, c.Rule.Text())
		findings = append(findings, f)
	}
	return findings
}

// newFinding puts the change's values and versions into the identity, so that a baseline hides no further tightening.
func (r release) newFinding(kind *pass.Check, c *schemadiff.Change, group []*schemadiff.Change) check.Finding {
	var versions []string
	for _, each := range group {
		versions = append(versions, each.Version)
	}
	f := kind.New(c.Description)
	f.CRD, f.Version, f.At, f.Help = r.next.Name(), c.Version, c.At, intendedHelp
	f.SetField(c.Path)
	f.SetCause(c.Keyword, token.Digest(c.Old, c.New, versions))
	return f
}

func describeWitness(claim *check.Claim) string {
	write, through := "the witness", ""
	if len(claim.Before) > 0 {
		write = "the witness's update"
	}
	if claim.ReadAs != "" {
		through = " once it is read through " + claim.ReadAs
	}
	switch claim.Outcome {
	case check.Missing:
		return fmt.Sprintf("the old CRD accepts %s, and the new one stores it without %s%s", write, claim.At, through)
	case check.Stored:
		return fmt.Sprintf("the old CRD accepts %s, and the new one stores it with %s: %s%s", write, claim.At, text.Show(claim.Value), through)
	default:
		return fmt.Sprintf("the old CRD accepts %s, and the new one refuses it%s", write, through)
	}
}
