package validation

import (
	"fmt"
	"strings"

	"github.com/crdguard/crdguard/internal/core/fieldpath"
	"github.com/crdguard/crdguard/internal/core/pass"
	"github.com/crdguard/crdguard/internal/core/schema"
	"github.com/crdguard/crdguard/pkg/check"
)

// ObjectUnknownField reports fields of a custom resource that its schema does not declare.
var ObjectUnknownField = &pass.Check{
	Name:        "object-unknown-field",
	Severity:    check.Error,
	Summary:     "A custom resource has a field that its schema does not declare.",
	Explanation: "kubectl refuses the object. A client without strict validation stores it without the field.",
	Example: `workers: {type: integer}
---
# Object
spec: {wrokers: 2}`,
	Remedy: "Correct the field's name or indentation, or remove it.",
}

func unknownField(about *subject, v *schema.Version, at fieldpath.Pointer) check.Finding {
	f := about.finding(ObjectUnknownField, at, v.Root().StepsOf(at), fmt.Sprintf("unknown field %q", strings.Join(at, ".")))
	f.SetCause(at)
	if holder, rest := v.Root().Follow(at); len(rest) == 1 {
		if known := closest(rest[0], childNames(holder)); known != "" {
			f.Help = "did you mean " + known + "?"
		}
	}
	return f
}
