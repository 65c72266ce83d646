package defaulting

import (
	"github.com/crdguard/crdguard/internal/core/jsonvalue"
	"github.com/crdguard/crdguard/internal/core/pass"
	"github.com/crdguard/crdguard/internal/core/schema"
	"github.com/crdguard/crdguard/internal/core/text"
	"github.com/crdguard/crdguard/pkg/check"
)

// differsBetweenVersions finds fields whose default depends on the version that is written.
var differsBetweenVersions = &pass.Check{
	Name:     "default-differs-between-versions",
	Severity: check.Warning,
	Summary:  "Two versions without a conversion webhook give a field different defaults.",
	Explanation: "The same manifest is then stored with different values, depending on its apiVersion. " +
		"It is a note if no witness shows it.",
	Example: `versions:
- name: v1
  served: true
  storage: true
  schema:
    openAPIV3Schema:
      type: object
      properties:
        reclaim: {type: string, default: Keep}
- name: v1beta1
  served: true
  storage: false
  schema:
    openAPIV3Schema:
      type: object
      properties:
        reclaim: {type: string, default: Delete}`,
	Remedy: "Give the field the same default in every version.",
	Run:    findDifferingDefaults,
}

func findDifferingDefaults(p *pass.Pass) {
	storage := p.CRD.Storage()
	if storage == nil || p.CRD.ConvertsByWebhook() {
		return
	}
	// A default that only the storage version has is no difference: it is applied on every read.
	for v, n := range p.Nodes() {
		if !n.HasDefault() || n.Step != schema.Property || v.SharesSchema(storage) {
			continue
		}
		twin := storage.Root().Counterpart(n)
		if twin == nil || jsonvalue.Equal(twin.WithDefaults(n.WithDefaults(n.Default.Object)), twin.WithDefaults(twin.Default.Object)) {
			continue
		}
		if n.Type == "object" && twin.HasDefault() && jsonvalue.Equal(n.Default.Object, twin.Default.Object) {
			continue // The difference is in a default below, which is reported by itself.
		}
		own, other := text.ShortenBoth(text.ShowWhole(n.Default.Object), text.ShowWhole(twin.Default.Object))
		if !twin.HasDefault() {
			other = "none"
		}
		f := p.ReportField(v, n, "default", "the default is %s in %s and %s in %s", own, v.Name, other, storage.Name)
		f.SetCause(n.Default.Object, twin.Default.Object)
		f.Note = "with no conversion webhook, the same manifest is stored differently depending on its apiVersion"
		f.Help = "give the field the same default in every version"
		shown := p.Builder(v).ShowValue(f, relyOn(n), n, v)
		if !shown {
			f.Severity = check.Note
		}
	}
}
