package suite

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/crdguard/crdguard/internal/core/apiserver"
	"github.com/crdguard/crdguard/internal/core/conversionreview"
	"github.com/crdguard/crdguard/internal/core/fieldpath"
	"github.com/crdguard/crdguard/internal/core/jsonvalue"
	"github.com/crdguard/crdguard/internal/core/pass"
	"github.com/crdguard/crdguard/internal/core/roundtrip"
	"github.com/crdguard/crdguard/internal/core/schema"
	"github.com/crdguard/crdguard/internal/core/text"
	"github.com/crdguard/crdguard/pkg/check"
)

// trip takes objects of one version through a webhook to another version, and back.
type trip struct {
	webhook  *Webhook
	from, to *schema.Version
}

// take returns what goes wrong with an object, which it leaves unchanged. It sends only a valid one.
func (t trip) take(ctx context.Context, object map[string]any) (findings []check.Finding, sent bool) {
	original, isValid := asStored(ctx, t.from.CRD, object)
	// Package apiserver takes the kind for granted, and shrinking tries to take it out.
	if !isValid || original["kind"] == nil {
		return nil, false
	}
	there, findings := t.convert(ctx, original, t.from, t.to)
	if there == nil {
		return findings, true
	}
	findings = append(findings, t.invalidFields(ctx, there)...)
	back, onTheWayBack := t.convert(ctx, there, t.to, t.from)
	findings = append(findings, onTheWayBack...)
	if back != nil {
		findings = append(findings, t.differences(original, back)...)
	}
	return findings, true
}

// asStored returns an object as a webhook would get it: pruned, defaulted and with a server's metadata.
func asStored(ctx context.Context, c *schema.CRD, object map[string]any) (stored map[string]any, isValid bool) {
	written, _ := apiserver.Server{CRD: c, Unconfirmed: true}.WriteWithStatus(ctx, object, nil)
	if written.Refused() {
		return nil, false
	}
	u := unstructured.Unstructured{Object: written.Object}
	if c.Namespaced() && u.GetNamespace() == "" {
		u.SetNamespace(metav1.NamespaceDefault)
	}
	u.SetUID("5c3f7a1e-0000-4000-8000-000000000001")
	u.SetResourceVersion("1")
	u.SetCreationTimestamp(metav1.Date(2024, time.January, 1, 0, 0, 0, 0, time.UTC))
	return u.Object, true
}

// convert returns an object as it reads in another version, or nil if the API server would refuse the webhook's answer.
func (t trip) convert(ctx context.Context, object map[string]any, from, to *schema.Version) (map[string]any, []check.Finding) {
	direction := fmt.Sprintf("from %s to %s", from.Name, to.Name)
	converted, written, err := t.webhook.convert(ctx, object, to)
	switch {
	case errors.Is(err, conversionreview.ErrIdentityChanged):
		f := t.finding(conversionChangesMetadata, fieldpath.Pointer{"metadata"}, direction+", "+err.Error(), to.Name)
		f.Note = "the API server refuses such an answer"
		return nil, []check.Finding{f}
	case err != nil:
		return nil, []check.Finding{t.finding(conversionFails, nil, "converting "+direction+": "+text.Cut(err.Error(), longestName), to.Name)}
	}

	var findings []check.Finding
	ignored := roundtrip.Compare(to.Root(), map[string]any{"metadata": converted["metadata"]}, map[string]any{"metadata": written["metadata"]})
	for _, d := range ignored {
		if d.LosesData() || d.Kind == roundtrip.Added && !jsonvalue.IsEmpty(d.After) {
			f := t.finding(conversionChangesMetadata, d.At[:min(len(d.At), 2)], fmt.Sprintf("%s, the webhook changes %s", direction, d.At), to.Name)
			f.Severity, f.Note = check.Warning, "the API server ignores that change"
			findings = append(findings, f)
		}
	}
	to.Root().PruneStored(converted)
	// Only the version that an object is stored in gives defaults to a read.
	if to.Storage {
		to.Root().ApplyDefaults(converted)
	}
	return converted, findings
}

func (t trip) invalidFields(ctx context.Context, converted map[string]any) []check.Finding {
	written, _ := apiserver.Server{CRD: t.to.CRD, FewErrors: true}.WriteWithStatus(ctx, converted, nil)
	var findings []check.Finding
	for _, err := range slices.DeleteFunc(written.Errors, apiserver.OnlySaysRulesWereSkipped) {
		field := t.to.Root().StepsOf(fieldpath.Resolve(written.Object, err.Field))
		message := fmt.Sprintf("a valid object of %s is invalid in %s: %s", t.from.Name, t.to.Name, text.Cut(err.Error(), longestName))
		f := t.finding(conversionInvalid, field, message, string(err.Type))
		f.Version, f.At = t.to.Name, placeOf(t.to, field)
		findings = append(findings, f)
	}
	return findings
}

func (t trip) differences(original, back map[string]any) []check.Finding {
	way := fmt.Sprintf("from %s to %s and back", t.from.Name, t.to.Name)
	var findings []check.Finding
	for _, d := range roundtrip.Compare(t.from.Root(), original, back) {
		kind, field := conversionLosesData, t.from.Root().StepsOf(d.At)
		if d.InMetadata() {
			kind, field = conversionChangesMetadata, d.At[:min(len(d.At), 2)]
		}
		switch {
		case d.Kind == roundtrip.Lost:
			findings = append(findings, t.finding(kind, field, fmt.Sprintf("%s, %s is lost; it was %s", way, d.At, text.Show(d.Before)), "returned"))
		case d.Kind == roundtrip.Changed:
			message := fmt.Sprintf("%s, %s changes from %s to %s", way, d.At, text.Show(d.Before), text.Show(d.After))
			findings = append(findings, t.finding(kind, field, message, "returned"))
		case d.Kind == roundtrip.Added && d.At.Within(fieldpath.Pointer{"metadata", "labels"}):
			f := t.finding(kind, field, fmt.Sprintf("%s, %s is added as %s", way, d.At, text.Show(d.After)), "added")
			f.Severity = check.Warning
			findings = append(findings, f)
		}
	}
	return findings
}

// finding is about a field of the trip's first version. The tag tells apart what one check finds there.
func (t trip) finding(kind *pass.Check, field fieldpath.Pointer, message, tag string) check.Finding {
	f := kind.New(message)
	f.CRD, f.Version, f.At = t.from.CRD.Name(), t.from.Name, placeOf(t.from, field)
	f.SetField(field)
	f.SetCause(t.from.Name, t.to.Name, tag)
	return f
}

// placeOf returns the place in the CRD of the nearest field that is declared.
func placeOf(v *schema.Version, field fieldpath.Pointer) fieldpath.Pointer {
	n, _ := v.Root().Follow(field)
	return v.NodeAt(n)
}
