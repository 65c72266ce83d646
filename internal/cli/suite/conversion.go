package suite

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/crdguard/crdguard/internal/cli/report"
	"github.com/crdguard/crdguard/internal/core/example"
	"github.com/crdguard/crdguard/internal/core/jsonvalue"
	"github.com/crdguard/crdguard/internal/core/schema"
	"github.com/crdguard/crdguard/internal/core/text"
	"github.com/crdguard/crdguard/pkg/check"
)

// variedSamples is how many objects of each version are sent besides the smallest, the full one and the suites'.
const variedSamples = 32

// RoundTrips counts the objects that were sent from one version to another and back.
type RoundTrips struct {
	CRD     string `json:"crd"`
	From    string `json:"from"`
	To      string `json:"to"`
	Objects int    `json:"objects"`
}

// CheckConversion sends the cases' objects and samples through a webhook and back, for each pair of versions, and
// reports each fault with the smallest object that shows it. It fails if the webhook cannot be reached.
func CheckConversion(ctx context.Context, webhook *Webhook, crds []*CRD, results []*Result, out *report.Collector) ([]RoundTrips, error) {
	crds = convertible(crds)
	if len(crds) == 0 {
		return nil, errors.New("no CRD has two versions for a webhook to convert between")
	}
	var all []RoundTrips
	for _, c := range crds {
		converting, err := withWebhook(c)
		if err != nil {
			return nil, err
		}
		for _, from := range converting.Served() {
			objects := objectsToSend(ctx, c, from, results)
			for _, to := range converting.Versions {
				if to == from || !to.Served && !to.Storage {
					continue
				}
				findings, sent, err := trip{webhook, from, to}.takeAll(ctx, objects)
				if err != nil {
					return nil, err
				}
				if sent == 0 {
					return nil, fmt.Errorf("found no valid object of %s %s to convert; add one to a suite", c.Name, from.Name)
				}
				if err := out.AddIn(c.Origin, findings); err != nil {
					return nil, err
				}
				all = append(all, RoundTrips{CRD: c.Name, From: from.Name, To: to.Name, Objects: sent})
			}
		}
	}
	return all, nil
}

// convertible returns the CRDs that name a conversion webhook. If none does, it returns all that have several
// versions, since kubebuilder adds the webhook to the generated files by a patch.
func convertible(crds []*CRD) []*CRD {
	several := slices.DeleteFunc(slices.Clone(crds), func(c *CRD) bool { return c.Schema == nil || len(c.Schema.Versions) < 2 })
	byWebhook := slices.DeleteFunc(slices.Clone(several), func(c *CRD) bool { return !c.Schema.ConvertsByWebhook() })
	if len(byWebhook) > 0 {
		return byWebhook
	}
	return several
}

// withWebhook returns the CRD with the strategy Webhook, under which no other version prunes what is written.
func withWebhook(c *CRD) (*schema.CRD, error) {
	if c.Schema.ConvertsByWebhook() {
		return c.Schema, nil
	}
	conversion := map[string]any{"strategy": string(apiextensionsv1.WebhookConverter)}
	patched, err := c.withPatch([]any{map[string]any{"op": "add", "path": "/spec/conversion", "value": conversion}})
	if err != nil {
		return nil, err
	}
	return patched.Schema, nil
}

// objectsToSend returns different objects of a version, the smallest first.
func objectsToSend(ctx context.Context, c *CRD, v *schema.Version, results []*Result) []map[string]any {
	objects := example.Varied(ctx, v, variedSamples)
	// A version of which no sample is found may still have objects in a suite.
	if smallest, err := example.Smallest(ctx, v); err == nil {
		objects = append(objects, smallest)
	}
	if full, err := example.Full(ctx, v); err == nil {
		objects = append(objects, full, withMetadata(full))
	}
	for _, result := range results {
		if result.Case.Suite.CRD == c {
			objects = append(objects, result.accepted...)
		}
	}
	distinct := map[string]map[string]any{}
	for _, object := range objects {
		if object["apiVersion"] == v.APIVersion() {
			named := unstructured.Unstructured{Object: runtime.DeepCopyJSON(object)}
			named.SetName(nameFor(object))
			distinct[text.ShowWhole(named.Object)] = named.Object
		}
	}
	objects = nil
	for _, encoded := range slices.Sorted(maps.Keys(distinct)) {
		objects = append(objects, distinct[encoded])
	}
	slices.SortStableFunc(objects, func(a, b map[string]any) int { return cmp.Compare(jsonvalue.Count(a), jsonvalue.Count(b)) })
	return objects
}

// withMetadata returns a copy of an object with metadata for a webhook to lose.
func withMetadata(object map[string]any) map[string]any {
	u := unstructured.Unstructured{Object: runtime.DeepCopyJSON(object)}
	u.SetLabels(map[string]string{"example.com/label": "kept"})
	u.SetAnnotations(map[string]string{"example.com/annotation": "kept"})
	u.SetFinalizers([]string{"example.com/finalizer"})
	return u.Object
}

// takeAll returns one finding for each fault, and the number of objects that were sent.
func (t trip) takeAll(ctx context.Context, objects []map[string]any) (findings []check.Finding, sent int, _ error) {
	seen := map[check.Identity]bool{}
	for _, object := range objects {
		found, wasSent := t.take(ctx, object)
		if wasSent {
			sent++
		}
		for _, f := range found {
			if !seen[f.Identity()] {
				seen[f.Identity()] = true
				f.Witness = object
				findings = append(findings, f)
			}
		}
	}
	if err := t.webhook.unreachable(); err != nil {
		return nil, 0, err
	}
	err := inParallel(ctx, findings, func(i int, f check.Finding) error {
		findings[i] = t.withSmallestWitness(ctx, f)
		return t.webhook.unreachable()
	})
	return findings, sent, err
}

func (t trip) withSmallestWitness(ctx context.Context, f check.Finding) check.Finding {
	fault := f.Identity()
	witness := shrink(f.Witness, func(smaller map[string]any) bool {
		found, _ := t.take(ctx, smaller)
		i := slices.IndexFunc(found, func(other check.Finding) bool { return other.Identity() == fault })
		if i >= 0 {
			f = found[i]
		}
		return i >= 0
	})
	f.Witness = witness
	return f
}
