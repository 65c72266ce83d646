package validation

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/crdguard/crdguard/internal/core/celrule"
	"github.com/crdguard/crdguard/internal/core/fieldpath"
	"github.com/crdguard/crdguard/internal/core/pass"
	"github.com/crdguard/crdguard/internal/core/schema"
	"github.com/crdguard/crdguard/internal/core/text"
	"github.com/crdguard/crdguard/pkg/defaulting"
)

// manifestPaths maps the paths of the API server's internal form, which it reports, to those of a v1 manifest.
var manifestPaths = [][2]string{
	// The API server reports a conversion Service's missing name as a missing namespace, and the reverse.
	{"spec.conversion.webhookClientConfig.service.namespace", conversionService + ".name"},
	{"spec.conversion.webhookClientConfig.service.name", conversionService + ".namespace"},
	{"spec.validation", "spec.versions[0].schema"},
	{"spec.subresources", "spec.versions[0].subresources"},
	{"spec.additionalPrinterColumns", "spec.versions[0].additionalPrinterColumns"},
	{"spec.selectableFields", "spec.versions[0].selectableFields"},
	{"spec.conversion.webhookClientConfig", "spec.conversion.webhook.clientConfig"},
	{"spec.conversion.conversionReviewVersions", "spec.conversion.webhook.conversionReviewVersions"},
}

func manifestPath(path string) string {
	for _, rename := range manifestPaths {
		if rest, found := strings.CutPrefix(path, rename[0]); found {
			path = rename[1] + rest
		}
	}
	if rest, found := strings.CutSuffix(path, "].JSONPath"); found {
		return rest + "].jsonPath"
	}
	return path
}

// explain reports the API server's errors in the terms of the manifest.
func explain(p *pass.Pass, errs field.ErrorList) {
	manifest, err := runtime.DefaultUnstructuredConverter.ToUnstructured(p.CRD.Definition)
	if err != nil {
		p.Report(nil, "the CRD cannot be encoded: %v", err)
	}
	slices.SortStableFunc(errs, func(a, b *field.Error) int {
		return cmp.Or(cmp.Compare(a.Field, b.Field), cmp.Compare(a.Detail, b.Detail))
	})
	for _, err := range errs {
		r := refusal{Error: err, path: manifestPath(err.Field)}
		r.at = fieldpath.Resolve(manifest, r.path)
		r.version, r.node, r.keywords = locate(p.CRD, r.at)
		if !r.isRedundant(p.CRD) {
			r.report(p)
		}
	}
}

// locate returns the version and the field that a place in the manifest belongs to, if any, and the steps from there.
func locate(c *schema.CRD, at fieldpath.Pointer) (v *schema.Version, n *schema.Node, rest fieldpath.Pointer) {
	if len(at) < 3 || !at.Within(fieldpath.Pointer{"spec", "versions"}) {
		return nil, nil, at
	}
	i, err := strconv.Atoi(at[2])
	if err != nil || i >= len(c.Versions) {
		return nil, nil, at
	}
	v, rest = c.Versions[i], at[3:]
	if !rest.Within(fieldpath.Pointer{"schema", "openAPIV3Schema"}) {
		return v, nil, rest
	}
	n, rest = v.Root(), rest[2:]
	for len(rest) > 0 {
		switch {
		case rest[0] == "items" && n.Item != nil:
			n, rest = n.Item, rest[1:]
		case rest[0] == "additionalProperties" && n.MapValue != nil && len(rest) > 1:
			n, rest = n.MapValue, rest[1:]
		case rest[0] == "properties" && len(rest) > 1 && n.Property(rest[1]) != nil:
			n, rest = n.Property(rest[1]), rest[2:]
		default:
			return v, n, rest
		}
	}
	return v, n, rest
}

// fieldAt returns the field of a custom resource whose schema holds a place in the manifest. Unlike locate,
// it also works for a schema that could not be prepared.
func fieldAt(at fieldpath.Pointer) fieldpath.Pointer {
	const root = 5 // spec.versions.N.schema.openAPIV3Schema
	if len(at) < root || at[root-1] != "openAPIV3Schema" {
		return nil
	}
	var names []string
	for at = at[root:]; len(at) > 1; at = at[1:] {
		switch at[0] {
		case "properties":
			at = at[1:]
			names = append(names, at[0])
		case "items", "additionalProperties":
			names = append(names, "*")
		default:
			return names
		}
	}
	return names
}

// refusal is one error of the API server, with its place in the manifest.
type refusal struct {
	*field.Error
	path     string
	at       fieldpath.Pointer
	version  *schema.Version
	node     *schema.Node
	keywords fieldpath.Pointer
}

func (r *refusal) keyword() string {
	if r.node == nil || len(r.keywords) == 0 {
		return ""
	}
	return r.keywords[0]
}

// rule returns the rule that the error is about, and the expression if it is about one.
func (r *refusal) rule() (*schema.Rule, *celrule.Expression) {
	if r.keyword() != schema.RuleKeyword || len(r.keywords) < 3 {
		return nil, nil
	}
	i, err := strconv.Atoi(r.keywords[1])
	if err != nil || i >= len(r.node.Rules) {
		return nil, nil
	}
	rule := r.node.Rules[i]
	return rule, map[string]*celrule.Expression{"rule": celrule.Test(rule), "messageExpression": celrule.Message(rule)}[r.keywords[2]]
}

// isRedundant is true for an echo of another error, and for what package rules reports with more to say.
func (r *refusal) isRedundant(c *schema.CRD) bool {
	_, expression := r.rule()
	return r.Field == "spec.version" || r.Field == "status.storedVersions" && c.Storage() == nil ||
		r.Type == field.ErrorTypeForbidden && (strings.Contains(r.Detail, "exceeds budget") || strings.Contains(r.Detail, "exceeding cost limit")) ||
		expression != nil && expression.TooNew != nil && strings.Contains(r.Detail, "compilation failed")
}

const conversionService = "spec.conversion.webhook.clientConfig.service"

// firstField finds what a rule at the root is about, although the rule may not compile.
var firstField = regexp.MustCompile(`\bself(\.\w+){1,2}`)

func (r *refusal) report(p *pass.Pass) {
	f := p.Report(r.at, "%s", r.message())
	f.Note = "the API server refuses the CRD"
	f.SetCause(r.cause()...)
	if r.version != nil {
		f.Version = r.version.Name
	}
	if r.node != nil {
		f.SetField(fieldAt(r.at))
	}
	if rule, _ := r.rule(); rule != nil && f.Field == "" {
		f.SetField(strings.Split(firstField.FindString(rule.Rule), ".")[1:])
	}
	if path, ok := r.BadValue.(string); ok && r.version != nil && r.node == nil && strings.HasPrefix(path, ".") {
		f.SetField(strings.Split(path[1:], ".")) // A selectable field, or a path of the scale subresource.
	}
	if r.keyword() == "default" && r.Type != field.ErrorTypeForbidden {
		if message, help, ok := defaulting.ExplainRefusal(r.node); ok {
			f.Check, f.Message, f.Help, f.At = defaulting.Invalid.Name, message, help, r.version.NodeAt(r.node).Key("default")
			f.SetCause(r.node.Default.Object)
			return
		}
	}
	for _, known := range knownRefusals {
		if strings.Contains(r.path+": "+r.ErrorBody(), known.text) {
			f.Message, f.Help = cmp.Or(known.message, f.Message), known.help
			if known.refine != nil {
				known.refine(r, f)
			}
			return
		}
	}
}

// cause is the place below the field, or else in the manifest, and the API server's own reason.
func (r *refusal) cause() []any {
	_, expression := r.rule()
	switch {
	case expression != nil && expression.Err != nil:
		return []any{text.OneLine(expressionSource(r))}
	case r.node != nil:
		return []any{r.keywords.String(), r.Detail}
	default:
		return []any{r.path, r.Detail}
	}
}

// message is the server's own, without the dump of the value that it may hold.
func (r *refusal) message() string {
	subject := r.path
	if r.keyword() != "" {
		subject = r.keywords.String()
	} else if r.node != nil {
		subject = "the schema"
	}
	detail := r.Detail
	if _, expression := r.rule(); expression != nil && expression.Err != nil {
		subject, detail = "the "+r.keywords[2]+" `"+celrule.ShortenAtError(expressionSource(r), expression.Err)+"` does not compile", text.OneLine(expression.Err.Error())
	}
	switch r.Type {
	case field.ErrorTypeRequired:
		return strings.TrimSuffix(subject+" is missing: "+detail, ": ")
	case field.ErrorTypeNotSupported:
		return subject + " cannot be " + text.Show(r.BadValue) + "; " + detail
	default:
		if len(r.at) > 0 && strings.HasPrefix(detail, r.at[len(r.at)-1]+" ") {
			return detail
		}
		return subject + ": " + cmp.Or(detail, strings.ToLower(r.Type.String()))
	}
}

func expressionSource(r *refusal) string {
	rule, expression := r.rule()
	if expression == celrule.Test(rule) {
		return rule.Rule
	}
	return rule.MessageExpression
}
