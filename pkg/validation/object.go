package validation

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/crdguard/crdguard/internal/core/apiserver"
	"github.com/crdguard/crdguard/internal/core/fieldpath"
	"github.com/crdguard/crdguard/internal/core/pass"
	"github.com/crdguard/crdguard/internal/core/schema"
	"github.com/crdguard/crdguard/internal/core/text"
	"github.com/crdguard/crdguard/pkg/check"
)

// ObjectInvalid reports custom resources that the API server refuses.
var ObjectInvalid = &pass.Check{
	Name:     "object-invalid",
	Severity: check.Error,
	Summary:  "The API server refuses the custom resource.",
	Explanation: "The object is pruned and defaulted, then held to its metadata rules, schema, list types, embedded " +
		"resources and CEL rules, as by the API server. A version that the CRD does not serve is refused too, and so is a " +
		"top-level field items, for which kubectl takes the object for a list.",
	Example: `workers: {type: integer}
---
# Object
spec: {workers: many}`,
	Remedy: "Correct the object.",
}

// Object puts a create, or an update of old, through what the API server does. It changes object and not old.
func Object(c *schema.CRD, object, old map[string]any) (apiserver.Outcome, []check.Finding) {
	about := subjectOf(c, object)
	v := c.Version(about.Version)
	if v == nil || !v.Served {
		var served []string
		for _, each := range c.Served() {
			served = append(served, each.Name)
		}
		f := about.finding(ObjectInvalid, fieldpath.Pointer{"apiVersion"}, fieldpath.Pointer{"apiVersion"}, fmt.Sprintf("%s does not serve version %q", c.Name(), about.Version))
		if len(served) > 0 {
			f.Help = "it serves " + text.List(served)
		}
		return apiserver.Outcome{Stored: object}, []check.Finding{f}
	}
	var findings []check.Finding
	if items, found := object["items"]; found {
		findings = append(findings, takenForList(about, v, items))
	}
	outcome := apiserver.Server{CRD: c}.Apply(context.Background(), object, old)
	for _, at := range outcome.Pruned {
		findings = append(findings, unknownField(about, v, at))
	}
	// The API server meets fields in no fixed order.
	errs := slices.DeleteFunc(slices.Clone(outcome.Errors), apiserver.OnlySaysRulesWereSkipped)
	slices.SortStableFunc(errs, func(a, b *field.Error) int { return cmp.Compare(a.Field, b.Field) })
	for _, err := range errs {
		at := fieldpath.Resolve(outcome.Stored, err.Field)
		f := about.finding(ObjectInvalid, at, v.Root().StepsOf(at), objectMessage(err))
		f.SetCause(at, strings.TrimPrefix(apiserver.NewestDetail(err), err.Field+" in body "))
		if isScalePath := strings.HasPrefix(err.Field, "."); isScalePath {
			f.SetCause(at) // The detail can quote the value.
		}
		findings = append(findings, f)
	}
	return outcome, findings
}

// takenForList reports a top-level field items, by which Kubernetes' libraries tell a list from an object.
func takenForList(about *subject, v *schema.Version, items any) check.Finding {
	at := fieldpath.Pointer{"items"}
	f := about.finding(ObjectInvalid, at, at, "kubectl takes an object with a top-level field items for a list, and does not send it")
	f.SetCause("taken-for-list")
	f.Help = "move the field below spec"
	_, isList := items.([]any)
	if isList && (v.Root().Key("items") != nil || v.Root().KeepsUnknown()) {
		f.Note = "sent by another client, the object is stored although the API server answers with error 500"
	}
	return f
}

// objectMessage is the API server's, without what it says twice and without dumps of whole values.
func objectMessage(err *field.Error) string {
	if err.Field == "<nil>" || err.Field == "" {
		return err.Detail
	}
	shown := *err
	shown.Detail = strings.TrimPrefix(err.Detail, err.Field+" in body ")
	switch value := err.BadValue.(type) {
	case string:
		shown.BadValue = text.Shorten(value)
	case field.OmitValueType:
		if err.Type == field.ErrorTypeDuplicate {
			shown.Detail = text.Shorten(shown.Detail) // An earlier release's wording has the value here.
		}
	default:
		if whole := text.ShowWhole(value); whole != text.Shorten(whole) {
			shown.BadValue, shown.Detail = field.OmitValueType{}, strings.TrimSuffix(text.Shorten(whole)+": "+shown.Detail, ": ")
		}
	}
	return shown.Error()
}

// subject is what all findings about one object have in common.
type subject check.Finding

func subjectOf(c *schema.CRD, object map[string]any) *subject {
	u := unstructured.Unstructured{Object: object}
	_, version, _ := strings.Cut(u.GetAPIVersion(), "/")
	named := &check.Object{APIVersion: u.GetAPIVersion(), Kind: u.GetKind(), Namespace: u.GetNamespace(), Name: u.GetName()}
	return &subject{CRD: c.Name(), Version: version, Object: named}
}

func (s *subject) finding(c *pass.Check, at, path fieldpath.Pointer, message string) check.Finding {
	f := c.New(message)
	f.CRD, f.Version, f.Object, f.At = s.CRD, s.Version, s.Object, slices.Clone(at)
	f.SetField(path)
	return f
}
