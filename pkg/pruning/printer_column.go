package pruning

import (
	"strings"

	"k8s.io/client-go/util/jsonpath"

	"github.com/crdguard/crdguard/internal/core/pass"
	"github.com/crdguard/crdguard/internal/core/schema"
	"github.com/crdguard/crdguard/pkg/check"
)

var printerColumn = &pass.Check{
	Name:     "printer-column-broken",
	Severity: check.Warning,
	Summary:  "A printer column's path does not parse, leads to no declared field, or leads to one of another type.",
	Explanation: "Such a column is always empty in kubectl get. A path that does not parse also removes its column " +
		"and all that follow it. The API server accepts each of these.",
	Example: `additionalPrinterColumns:
- {name: Size, type: integer, jsonPath: .spec.capacity}
openAPIV3Schema:
  type: object
  properties:
    spec: {type: object, properties: {size: {type: integer}}}`,
	Remedy: "Correct the column's jsonPath or type.",
	Run: func(p *pass.Pass) {
		for _, v := range p.Served() {
			for i := range v.AdditionalPrinterColumns {
				checkColumn(p, v, i)
			}
		}
	},
}

// shownTypes holds the types of value that each type of column shows. A string column shows any.
var shownTypes = map[string]string{"integer": "integer", "number": "integer", "boolean": "boolean", "date": "string"}

func checkColumn(p *pass.Pass, v *schema.Version, i int) {
	column := v.AdditionalPrinterColumns[i]
	report := func(key, field, format string, args ...any) *check.Finding {
		f := p.Report(v.At().Key("additionalPrinterColumns").Index(i).Key(key), "the column %q "+format, append([]any{column.Name}, args...)...)
		f.Version, f.Help = v.Name, "correct the column's "+key
		f.SetField(strings.Split(field, "."))
		f.SetCause(column.Name)
		return f
	}
	parsed, err := jsonpath.Parse(column.Name, "{"+column.JSONPath+"}")
	if err != nil {
		field, _, _ := strings.Cut(strings.TrimPrefix(column.JSONPath, "."), "[")
		report("jsonPath", field, "has a jsonPath that does not parse: %v", err).Note = "kubectl get shows neither this column nor any after it"
		return
	}
	if len(parsed.Root.Nodes) == 0 {
		return
	}
	switch end := followJSONPath(place{node: v.Root()}, parsed.Root.Nodes[0]); {
	case end.missing != "":
		report("jsonPath", end.missing, "is always empty: the schema does not declare %s", end.missing)
	case end.node != nil && shownTypes[column.Type] != "" && !canBe(end.node, shownTypes[column.Type]):
		report("type", end.node.Field(), "is always empty: it shows type %s, and %s has type %s", column.Type, end.node.Label(), end.node.TypeName())
	}
}

func followJSONPath(at place, step jsonpath.Node) place {
	switch step := step.(type) {
	case *jsonpath.ListNode:
		for _, inner := range step.Nodes {
			at = followJSONPath(at, inner)
		}
		return at
	case *jsonpath.FieldNode:
		if step.Value == "" {
			return at
		}
		return at.key(step.Value)
	case *jsonpath.ArrayNode, *jsonpath.WildcardNode:
		return at.element()
	case *jsonpath.FilterNode:
		if tested := followJSONPath(at.element(), step.Left); at.missing == "" && tested.missing != "" {
			return tested
		}
		return at.element()
	default:
		return place{missing: at.missing}
	}
}
