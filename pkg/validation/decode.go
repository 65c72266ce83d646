package validation

import (
	"errors"
	"fmt"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/crdguard/crdguard/internal/core/fieldpath"
	"github.com/crdguard/crdguard/internal/core/pass"
	"github.com/crdguard/crdguard/internal/core/schema"
	"github.com/crdguard/crdguard/internal/core/text"
	"github.com/crdguard/crdguard/pkg/check"
)

// UnknownKeyword finds keys of a manifest that a CRD does not have.
var UnknownKeyword = &pass.Check{
	Name:     "crd-unknown-key",
	Severity: check.Error,
	Summary:  "The manifest has a key that a CRD does not have, such as a misspelt schema keyword.",
	Explanation: "kubectl refuses it, and a client without strict validation drops it. Below items and " +
		"additionalProperties even strict validation drops it unseen, so there it is a warning.",
	Example: `name: {type: string, maxLenght: 63}`,
	Remedy:  "Correct the key, or remove it.",
	Propose: proposeSpelling,
}

// Decode reads a manifest as the API server does under strict validation. The CRD is nil if it cannot be read.
func Decode(manifest map[string]any, release schema.Release) (*schema.CRD, []check.Finding) {
	value, _ := fieldpath.Pointer{"metadata", "name"}.Get(manifest)
	name, _ := value.(string)
	refuse := func(at fieldpath.Pointer, message, help string) (*schema.CRD, []check.Finding) {
		f := Refused.New(message)
		f.CRD, f.At, f.Help = name, at, help
		return nil, []check.Finding{f}
	}
	if current := apiextensionsv1.SchemeGroupVersion.String(); manifest["apiVersion"] == "apiextensions.k8s.io/v1beta1" {
		return refuse(fieldpath.Pointer{"apiVersion"}, "apiextensions.k8s.io/v1beta1 was removed in Kubernetes 1.22",
			"write the CRD as "+current+", with a structural schema under each of spec.versions")
	} else if manifest["apiVersion"] != current {
		return refuse(fieldpath.Pointer{"apiVersion"}, fmt.Sprintf("a CRD's apiVersion cannot be %s", text.Show(manifest["apiVersion"])), "use "+current)
	}
	c, unknown, err := schema.Decode(manifest, release)
	if malformed, ok := errors.AsType[*schema.DecodeError](err); ok {
		_, findings := refuse(malformed.At, malformed.Error(), "")
		findings[0].SetField(fieldAt(malformed.At))
		return nil, findings
	}
	var findings []check.Finding
	for _, key := range unknown {
		findings = append(findings, unknownKeyFinding(c, key))
	}
	return c, findings
}

func unknownKeyFinding(c *schema.CRD, key schema.UnknownKey) check.Finding {
	name := key.At[len(key.At)-1]
	f := UnknownKeyword.New(fmt.Sprintf("unknown key %q", text.Shorten(name)))
	f.CRD, f.At, f.Help = c.Name(), key.At, "correct the key, or remove it"
	f.Note = "kubectl refuses the CRD; a client without strict validation drops the key"
	if key.Silent {
		f.Severity, f.Note = check.Warning, "below items and additionalProperties the API server drops the key unseen, even under strict validation"
	}
	if known := closest(name, keysAt(key.At[:len(key.At)-1])); known != "" {
		f.Help = fmt.Sprintf("did you mean %s?", known)
	}
	v, n, _ := locate(c, key.At)
	if v != nil {
		f.Version = v.Name
	}
	if n == nil {
		f.SetCause(name, key.At[:len(key.At)-1])
		f.Message += " in " + strings.Join(append([]string{"the CRD"}, key.At[:len(key.At)-1]...), " > ")
		return f
	}
	f.SetField(fieldAt(key.At))
	f.SetCause(name)
	return f
}
