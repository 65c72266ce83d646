package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// chartWith returns a chart that has a manifest in its folder crds or templates.
func chartWith(t *testing.T, folder, manifest string) string {
	t.Helper()
	chart := t.TempDir()
	must(t, os.Mkdir(filepath.Join(chart, folder), 0o700))
	must(t, os.WriteFile(filepath.Join(chart, "Chart.yaml"), []byte("{apiVersion: v2, name: widgets, version: 1.0.0}"), 0o600))
	must(t, os.WriteFile(filepath.Join(chart, folder, "widgets.yaml"), []byte(manifest), 0o600))
	return chart
}

func TestKubectlAndHelmShowTheFinding(t *testing.T) {
	c := sharedCluster(t)
	bad := widgets("shown.example.com", badDefault)
	want := []string{"widgets.shown.example.com", "spec.queues.*.workers", "crdguard error[default-invalid]", "help: ", "\nexemptions:\n"}

	for _, verb := range []string{"create", "apply", "apply --server-side"} {
		output, err := c.plane.KubectlInput(t.Context(), bad, append(strings.Fields(verb), "-f", "-")...)
		if err == nil || !containsAll(output.Stderr, want...) {
			t.Errorf("kubectl %s: want a refusal with %q, got %q", verb, want, output.Stderr)
		}
	}

	chart := chartWith(t, "crds", bad)
	if output, err := c.plane.Helm(t.Context(), "install", "shown", chart); err == nil || !containsAll(output.Stderr, want...) {
		t.Errorf("helm install: want a refusal with %q, got %q", want, output.Stderr)
	}

	wantClean(t, c.apply(t.Context(), widgets("shown.example.com", goodDefault)))
	for _, labels := range [][]string{
		{"crdguard_evaluations_total", `webhook="validate-crds"`, `decision="denied"`},
		{"crdguard_findings_total", `check="default-invalid"`, `severity="error"`},
		{"crdguard_evaluation_duration_seconds_count", `webhook="validate-crds"`},
	} {
		if got := c.metric(t, labels[0], labels[1:]...); got < 4 {
			t.Errorf("%v is %v after four denials", labels, got)
		}
	}
}

func TestTheAPIServersRefusalIsExplained(t *testing.T) {
	c := sharedCluster(t)
	a := c.apply(t.Context(), widgets("explained.example.com", `size: {type: integer, default: "two\nlines"}`))
	if a.err == nil || strings.Contains(a.err.Error(), "admission webhook") || !a.warned("crdguard error[", "spec.size") {
		t.Errorf("want the API server's own refusal with our warning beside it, got %s", a)
	}
}

func TestManyWarningsArriveWhole(t *testing.T) {
	c := sharedCluster(t)
	var fields []string
	for i := range 60 {
		fields = append(fields, fmt.Sprintf(`f%d: {type: integer, default: x}`, i))
	}
	a := c.apply(t.Context(), widgets("wordy.example.com", strings.Join(fields, ", ")))
	if len(a.warnings) < 2 || !strings.HasSuffix(a.warnings[len(a.warnings)-1], "lists them all") {
		t.Errorf("want the last warning to say how many were left out, got %q", a.warnings)
	}
}

func TestANewCRDIsWarnedOfItsMissingConversionService(t *testing.T) {
	crd := widgets("converted.example.com", sizeOnly) + `
  - {name: v2, served: true, storage: false, schema: {openAPIV3Schema: {type: object}}}
  conversion: {strategy: Webhook, webhook: {conversionReviewVersions: [v1], clientConfig: {service: {namespace: default, name: NAME}}}}`
	c := sharedCluster(t)
	wantWarned(t, c.apply(t.Context(), strings.Replace(crd, "NAME", "absent", 1), dryRun), "default/absent")
	wantClean(t, c.apply(t.Context(), strings.Replace(crd, "NAME", "kubernetes", 1), dryRun))
}

func TestNameConflicts(t *testing.T) {
	c := sharedCluster(t)
	holder := widgets("names.example.com", sizeOnly)
	wantClean(t, c.apply(t.Context(), holder))
	// Each replica learns of the holder through its own watch.
	eventually(t, func() error {
		a := c.apply(t.Context(), sameKindAs(holder), dryRun)
		return unless(a.denied() && strings.Contains(a.err.Error(), "widgets.names.example.com"), "want a denial that names the holder, got %s", a)
	})
	wantClean(t, c.remove(t.Context(), "widgets.names.example.com"))
	wantClean(t, c.apply(t.Context(), sameKindAs(holder)))
}

func TestAnUpgradeWithManyHarmlessChangesGetsOneLine(t *testing.T) {
	const group = "quiet.example.com"
	c := sharedCluster(t)
	withMaximum := func(maximum int) string {
		fields := []string{sizeAndZone}
		for i := range 40 {
			fields = append(fields, fmt.Sprintf(`f%d: {type: integer, maximum: %d}`, i, maximum))
		}
		return widgets(group, strings.Join(fields, ", "))
	}
	wantClean(t, c.apply(t.Context(), withMaximum(9)))
	c.store(t, withMaximum(9), widget(group, "first"))
	a := c.apply(t.Context(), withMaximum(8))
	wantWarned(t, a, "40 breaking changes", "crdguard diff")
	if len(a.warnings) != 1 {
		t.Errorf("want one line, got %q", a.warnings)
	}
}
