package cli

import (
	"strings"
	"testing"

	"github.com/crdguard/crdguard/pkg/engine"
	"github.com/crdguard/crdguard/test/fixture"
)

// The engine's tests run the examples that are not files.
func TestExamplesThatAreFilesGetTheirFinding(t *testing.T) {
	ran := 0
	for _, c := range engine.Checks() {
		if !strings.HasPrefix(c.Example, "# File") {
			continue
		}
		var out strings.Builder
		root := newRoot()
		root.SetIn(strings.NewReader(fixture.ParseExample(t, c.Example).File))
		root.SetOut(&out)
		root.SetErr(&out)
		args := []string{"check", "--require-crds", "-"}
		if strings.HasPrefix(c.Example, "# File, given to crdguard sample") {
			args = []string{"sample", "-"}
		}
		execute(t.Context(), root, args)
		if want := c.Severity.String() + "[" + c.Name + "]"; !strings.Contains(out.String(), want) {
			t.Errorf("want %s, got:\n%s", want, &out)
		}
		ran++
	}
	if ran == 0 {
		t.Error("no example is a file")
	}
}
