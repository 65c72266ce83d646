package report

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"github.com/crdguard/crdguard/internal/core/pass"
	"github.com/crdguard/crdguard/internal/core/text"
	"github.com/crdguard/crdguard/internal/version"
	"github.com/crdguard/crdguard/pkg/check"
)

// object is a JSON object. SARIF nests many that are used once, and types for them would say nothing more.
type object = map[string]any

// In a SARIF message, braces mark placeholders and "[text](target)" is a link.
var sarifEscapes = strings.NewReplacer("{", "{{", "}", "}}", "](", "] (")

func (r *Report) sarif() object {
	rules, results := []object{}, []object{}
	var ruleNames []string
	for i := range r.Findings {
		f := &r.Findings[i]
		if !slices.Contains(ruleNames, f.Check) {
			ruleNames, rules = append(ruleNames, f.Check), append(rules, r.sarifRule(f.Check))
		}
		results = append(results, object{
			"ruleId":              f.Check,
			"ruleIndex":           slices.Index(ruleNames, f.Check),
			"level":               f.Severity.String(),
			"message":             sarifText(f.Plain()),
			"locations":           []object{f.sarifLocation()},
			"partialFingerprints": object{"crdguard/v2": f.fingerprint()},
		})
	}
	return object{
		"$schema": "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json",
		"version": "2.1.0",
		"runs": []object{{
			"tool":        object{"driver": object{"name": "crdguard", "version": version.String(), "rules": rules}},
			"columnKind":  "unicodeCodePoints",
			"results":     results,
			"invocations": []object{r.sarifInvocation()},
		}},
	}
}

// fingerprint stays the same while the fault does.
func (f *Finding) fingerprint() string {
	return fmt.Sprintf("%x", sha256.Sum256(append(fmt.Appendf(nil, "%q", f.baselineKey()), f.Context...)))
}

// sarifInvocation says whether the run was complete and, if it read clusters, which and when.
func (r *Report) sarifInvocation() object {
	invocation := object{"executionSuccessful": len(r.Incomplete) == 0}
	var notifications []object
	for _, cause := range r.Incomplete {
		notifications = append(notifications, object{"level": "error", "message": sarifText(text.Printable(cause))})
	}
	if notifications != nil {
		invocation["toolExecutionNotifications"] = notifications
	}
	if len(r.Clusters) > 0 {
		invocation["startTimeUtc"], invocation["properties"] = r.Time, object{"clusters": r.Clusters}
	}
	return invocation
}

func sarifText(text string) object { return object{"text": sarifEscapes.Replace(text)} }

func (r *Report) sarifRule(name string) object {
	rule := object{"id": name}
	if i := slices.IndexFunc(r.Checks, func(c *pass.Check) bool { return c.Name == name }); i >= 0 {
		c := r.Checks[i]
		rule["shortDescription"] = sarifText(c.Summary)
		rule["fullDescription"] = sarifText(c.Explanation)
		rule["help"] = sarifText(c.Remedy)
		rule["defaultConfiguration"] = object{"level": max(c.Severity, check.Note).String()}
	}
	return rule
}

func (f *Finding) sarifLocation() object {
	location := object{}
	if subject := f.subject(); subject != "" {
		location["logicalLocations"] = []object{{"fullyQualifiedName": subject}}
	}
	uri := url.URL{Path: cmp.Or(f.path(), "stdin")}
	if f.File == "" {
		// GitHub refuses a result with no file, so one from a cluster gets the CRD's path there.
		uri.Path = joinWords("/", "cluster", strings.ReplaceAll(f.Context, "/", "_"), "customresourcedefinitions", f.CRD)
	}
	if filepath.IsAbs(uri.Path) {
		uri.Scheme, uri.Path = "file", "/"+strings.TrimPrefix(uri.Path, "/")
	}
	location["physicalLocation"] = object{
		"artifactLocation": object{"uri": uri.String()},
		"region":           object{"startLine": max(f.Line, 1), "startColumn": max(f.Column, 1)},
	}
	return location
}
