package run

import (
	"strings"
	"testing"

	"github.com/crdguard/crdguard/internal/cli/manifest"
)

func TestSuppliedValuesAreKeptForOneUseWithinTheBudget(t *testing.T) {
	files, err := manifest.Find([]string{manifest.Stdin}, strings.NewReader("apiVersion: a/v1\nkind: A\nfrom: file\n"))
	if err != nil {
		t.Fatal(err)
	}
	var run Runner
	err = run.read(t.Context(), files, func(document *manifest.Document) error {
		document.Object["from"], document.Size = "memory", maxKeptBytes
		ofReviewed, within, beyond := run.reloader(document, reviewed), run.reloader(document, supplied), run.reloader(document, supplied)
		for _, step := range []struct {
			name, want string
			reload     func() (map[string]any, error)
		}{{"reviewed", "file", ofReviewed}, {"first use", "memory", within}, {"second use", "file", within}, {"over budget", "file", beyond}} {
			if object, err := step.reload(); err != nil || object["from"] != step.want {
				t.Errorf("%s: got %v and %v, want the values from %s", step.name, object, err, step.want)
			}
		}
		return nil
	})
	if err != nil || run.keptBytes.Load() == 0 {
		t.Fatalf("no document was kept: %v", err)
	}
}
