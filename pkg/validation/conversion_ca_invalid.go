package validation

import (
	"k8s.io/apiserver/pkg/util/webhook"

	"github.com/crdguard/crdguard/internal/core/fieldpath"
	"github.com/crdguard/crdguard/internal/core/pass"
	"github.com/crdguard/crdguard/internal/core/schema"
	"github.com/crdguard/crdguard/pkg/check"
)

var conversionCAInvalid = &pass.Check{
	Name:     "conversion-ca-invalid",
	Severity: check.Warning,
	Summary:  "The conversion webhook's caBundle holds no certificate, as with the placeholder Cg==.",
	Explanation: "From Kubernetes 1.31 on, a new CRD with such a bundle is not established until something replaces it. Once " +
		"that has happened, the API server refuses to apply the manifest again. On 1.30 only conversion fails, and it " +
		"is a note.",
	Example: `spec:
  conversion:
    strategy: Webhook
    webhook:
      conversionReviewVersions: [v1]
      clientConfig: {url: "https://convert.example.com", caBundle: Cg==}`,
	Remedy: "Leave caBundle out, for an injector to fill, or put the real certificate there.",
	Run: func(p *pass.Pass) {
		hook := p.CRD.Definition.Spec.Conversion.Webhook
		if !p.CRD.ConvertsByWebhook() || hook == nil || hook.ClientConfig == nil || len(webhook.ValidateCABundle(nil, hook.ClientConfig.CABundle)) == 0 {
			return
		}
		f := p.Report(fieldpath.Pointer{"spec", "conversion", "webhook", "clientConfig", "caBundle"}, "the conversion webhook's caBundle holds no certificate")
		f.Note = "a new CRD is not established until the bundle is replaced, and after that this manifest is refused"
		f.Help = "leave caBundle out, for an injector to fill, or put the real certificate there"
		if !p.CRD.Release.Has(schema.CABundleValidation) {
			f.Severity, f.Note = check.Note, "every conversion fails until the bundle is replaced"
		}
	},
}
