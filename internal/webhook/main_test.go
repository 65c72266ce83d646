package webhook

import (
	"slices"
	"strings"
	"testing"
)

func TestBadArgumentsAreNamed(t *testing.T) {
	for args, want := range map[string]string{
		"":                                       "--cert-dir",
		"--colour":                               "--colour",
		"--cert-dir=x serve":                     `"serve"`,
		"--cert-dir=x --lease=a":                 "--lease needs --namespace",
		"--cert-dir=x --listen=10250":            "--listen",
		"--cert-dir=x --listen=localhost:0":      "--listen",
		"--namespace=a --cert-lifetime=1s":       "--cert-lifetime",
		"--cert-dir=x --secret-path-lifetime=1s": "at least 10s",
		"--cert-dir=x --secret-path-lifetime=1h --trust-callers": "cannot go with",
		"--cert-dir=x --kubeconfig=not-there":                    "not-there",
	} {
		var stdout, stderr strings.Builder
		if status := Main(t.Context(), strings.Fields(args), &stdout, &stderr); status != exitCouldNotRun || !strings.Contains(stderr.String(), want) {
			t.Errorf("webhook %s: status %d and %q, want %d and %q", args, status, stderr.String(), exitCouldNotRun, want)
		}
	}
}

func TestCutDryRun(t *testing.T) {
	if rest, found := CutDryRun([]string{"-o", "json", "--dry-run", "a.example.com"}); !found || !slices.Equal(rest, []string{"-o", "json", "a.example.com"}) {
		t.Errorf("got %q, %t", rest, found)
	}
	if _, found := CutDryRun([]string{"--dry-run=false"}); found {
		t.Error("--dry-run=false asked for an audit")
	}
}
