package report

import (
	"bytes"
	"encoding/json"
	"encoding/xml"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/owenrumney/go-sarif/v3/pkg/report/v210/sarif"
	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	"pgregory.net/rapid"

	"github.com/crdguard/crdguard/internal/cli/manifest"
	"github.com/crdguard/crdguard/internal/core/pass"
	"github.com/crdguard/crdguard/internal/core/text"
	"github.com/crdguard/crdguard/pkg/check"
)

var update = flag.Bool("update", false, "rewrite the golden reports")

var usual = Filter{MinSeverity: check.Warning, FailOn: check.Error}

func sample() *Report {
	c := NewCollector(usual)
	c.Read([]*manifest.File{{Name: "crds/my queues.yaml"}, {Name: "clean.yaml"}})
	c.Reviewed(1, 1)
	c.Skipped("Deployment.apps")
	c.AddAt(manifest.Position{File: "crds/my queues.yaml", Line: 31, Column: 16, Excerpt: "      default: 0"}, []check.Finding{{
		Check: "default-invalid", Severity: check.Error, Message: "the default 0 is below the minimum 1",
		Note: "the API server will refuse `queues: {a: {}}`", Help: "use a default of 1 or more",
		CRD: "brokers.example.com", Version: "v1", Field: "spec.queues.*.workers",
		Witness: object{
			"apiVersion": "example.com/v1", "kind": "Broker", "metadata": object{"name": "witness"},
			"spec": object{"queues": object{"a": object{}}, "tags": []any{"no", "", int64(0), nil, false}},
		},
	}})
	long := "rule: " + strings.Repeat("self.größe && ", 6) + "'日本' == self.tier" + strings.Repeat(" && true", 9)
	c.AddAt(manifest.Position{File: "-", Line: 1204, Column: 99, Excerpt: long}, []check.Finding{
		{
			Check: "object-invalid", Severity: check.Warning, Message: "100% wrong", Field: "spec.tier",
			Object: &check.Object{APIVersion: "example.com/v1", Kind: "Broker", Namespace: "shop", Name: "main"},
		},
		{Check: "too-mild", Severity: check.Note, Message: "not listed"},
	})
	c.Add([]check.Finding{{
		Check: "object-invalid", Severity: check.Warning, Message: "spec.size is required", CRD: "caches.example.com",
		Affected: &check.Affected{Count: 3, Checked: 40, Examples: []string{"a/b", "a/c"}},
	}})
	c.Audited("caches.example.com", 40, false)
	c.Audited("vaults.example.com", 0, true)
	report := c.Report()
	report.Checks = []*pass.Check{{Name: "default-invalid", Severity: check.Error, Summary: "What.", Explanation: "Why.", Remedy: "How."}}
	return report
}

func render(t *testing.T, report *Report, format Format, palette Palette) string {
	t.Helper()
	var out strings.Builder
	if err := report.Write(&out, format, palette); err != nil {
		t.Fatalf("write %s: %v", format, err)
	}
	return out.String()
}

func TestGoldenReports(t *testing.T) {
	for _, format := range Formats {
		got, path := render(t, sample(), format, false), filepath.Join("testdata", string(format)+".golden")
		if *update {
			if err := os.WriteFile(path, []byte(got), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		want, err := os.ReadFile(path)
		if diff := cmp.Diff(string(want), got); err != nil || diff != "" {
			t.Errorf("%s (-want +got; -update rewrites it): %v\n%s", path, err, diff)
		}
	}
}

func TestColorAddsOnlyColor(t *testing.T) {
	colored, plain := render(t, sample(), Text, true), render(t, sample(), Text, false)
	if stripped := regexp.MustCompile("\x1b\\[[0-9;]*m").ReplaceAllString(colored, ""); colored == plain || stripped != plain {
		t.Errorf("in color:\n%s", colored)
	}
}

// sarifSchema returns OASIS's schema. A SARIF library carries it in a constant that it does not export.
func sarifSchema(t *testing.T) *jsonschema.Schema {
	t.Helper()
	folder := must(exec.CommandContext(t.Context(), "go", "list", "-f", "{{.Dir}}", reflect.TypeFor[sarif.Report]().PkgPath()).Output())
	source := string(must(os.ReadFile(filepath.Join(strings.TrimSpace(string(folder)), "schema.go"))))
	schema := source[strings.Index(source, "`")+1 : strings.LastIndex(source, "`")]
	compiler := jsonschema.NewCompiler()
	if err := compiler.AddResource("sarif.json", must(jsonschema.UnmarshalJSON(strings.NewReader(schema)))); err != nil {
		t.Fatal(err)
	}
	return must(compiler.Compile("sarif.json"))
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestSARIFMeetsItsSchema(t *testing.T) {
	schema := sarifSchema(t)
	for _, report := range []*Report{sample(), NewCollector(usual).Report(), reportQuoting("/a b/%zz:\n{0}")} {
		if err := schema.Validate(must(jsonschema.UnmarshalJSON(strings.NewReader(render(t, report, SARIF, false))))); err != nil {
			t.Error(err)
		}
	}
}

func reportQuoting(text string) *Report {
	c := NewCollector(usual)
	c.Skipped(text)
	c.Audited(text, 1, false)
	c.AddAt(manifest.Position{File: text, Line: 1, Column: 3, Excerpt: text}, []check.Finding{{
		Check: "a", Severity: check.Error, Message: text, Note: text, Help: text, CRD: text, Version: text, Field: text,
		Witness: object{text: text}, Affected: &check.Affected{Count: 1, Examples: []string{text}},
	}})
	return c.Report()
}

func TestTextStaysText(t *testing.T) {
	pieces := rapid.SliceOfN(rapid.SampledFrom([]string{
		"\n", "\r", "\t", " ", "\x1b[2J", "\u009b", "\u202e", "\u2028", "\x00", "::error::", "%0A", ",", "##[group]", "]]>", "<b>", "</failure>",
		"`", "``", "*", "_", "~~", "\\", "[a](b)", "![a](b)", "@team", "#1", "www.example.com", "https://example.com", "a@example.com",
		"&amp;", "# ", "- ", "|", ":smile:", "$x$", "word", ".", ")", "(",
	}), 0, 8)
	tags, spans := regexp.MustCompile(`</?(\w+|!--)`), regexp.MustCompile(`(?s)<code>.*?</code>`)
	markdown := goldmark.New(goldmark.WithExtensions(extension.GFM))
	plain := reportQuoting("plain")

	for seed := range 2000 {
		quoted := "x" + strings.Join(pieces.Example(seed), "")
		report, output := reportQuoting(quoted), map[Format]string{}
		for _, format := range Formats {
			output[format] = render(t, report, format, false)
			unsafe := strings.ContainsFunc(output[format], func(r rune) bool { return r != '\n' && text.Printable(string(r)) != string(r) })
			if unsafe || strings.Contains(output[format], "##[") || strings.Count(output[format], "\n") != strings.Count(render(t, plain, format, false), "\n") {
				t.Fatalf("%q got out in %s:\n%s", quoted, format, output[format])
			}
		}

		var decoded Report
		if err := json.Unmarshal([]byte(output[JSON]), &decoded); err != nil || decoded.Findings[0].Message != quoted {
			t.Fatalf("%q came back from JSON as %+v: %v", quoted, decoded.Findings, err)
		}
		var suites junitSuites
		if err := xml.Unmarshal([]byte(output[JUnit]), &suites); err != nil || suites.Suites[0].Cases[0].Failure.Message != text.Printable(quoted) {
			t.Fatalf("%q came back from JUnit as %+v: %v", quoted, suites, err)
		}
		if properties := strings.Split(output[GitHub], "::")[1]; strings.Count(properties, ",") != 3 || !strings.HasSuffix(properties, "title=a") {
			t.Fatalf("%q changed the annotation's properties: %s", quoted, properties)
		}

		var html bytes.Buffer
		if err := markdown.Convert([]byte(output[Markdown]), &html); err != nil {
			t.Fatal(err)
		}
		outside := spans.ReplaceAllString(html.String(), "")
		ours := func(tag []string) bool { return slices.Contains([]string{"h3", "p", "ul", "li", "strong"}, tag[1]) }
		if foreign := slices.DeleteFunc(tags.FindAllStringSubmatch(outside, -1), ours); len(foreign) > 0 || strings.ContainsAny(outside, "@#$") {
			t.Fatalf("%q became markup:\n%s", quoted, &html)
		}
	}
}

func TestMarkdownFitsAComment(t *testing.T) {
	c := NewCollector(usual)
	c.Add(slices.Repeat([]check.Finding{{Check: "a", Severity: check.Warning, Message: strings.Repeat("word ", 100)}}, 1000))
	c.Add([]check.Finding{{Check: "a", Severity: check.Error, CRD: "z", Message: "the worst"}})
	text := render(t, c.Report(), Markdown, false)
	if len(text) > 65_536 || !strings.Contains(text, "the worst") || !strings.Contains(text, "did not fit") {
		t.Errorf("got %d bytes, ending in %s", len(text), text[len(text)-200:])
	}
}

func TestFailedCountsFindingsThatAreNotListed(t *testing.T) {
	for failOn, want := range map[check.Severity]bool{check.Off: false, check.Note: true, check.Warning: true, check.Error: false} {
		c := NewCollector(Filter{MinSeverity: check.Error, FailOn: failOn})
		c.Add([]check.Finding{{Severity: check.Warning}})
		if report := c.Report(); report.Failed() != want || len(report.Findings) > 0 {
			t.Errorf("failing on %s: failed is %t, with %d findings listed", failOn, report.Failed(), len(report.Findings))
		}
	}
}

func TestSkippedKindsFitALine(t *testing.T) {
	long := strings.Repeat("K", 80)
	for want, kinds := range map[string][]SkippedKind{
		"A (1), B (2)": {{"A", 1}, {"B", 2}},
		long + " (1), " + long + " (1), and 98 more kinds that -o json names": slices.Repeat([]SkippedKind{{long, 1}}, 100),
		"1 kind that -o json names": {{strings.Repeat(long, 50), 1}},
	} {
		if got := (&Report{SkippedKinds: kinds}).skippedKinds(); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
