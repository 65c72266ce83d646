package main

import (
	"os/exec"
	"strings"
	"testing"
)

const module = "github.com/crdguard/crdguard/"

// readers are the packages of the command line that `webhook --dry-run` needs. None writes to a cluster.
// The list names what is allowed, so that a new package which writes cannot slip in unlisted.
var readers = map[string]bool{
	"internal/cli":              true,
	"internal/cli/collector":    true,
	"internal/cli/fix":          true,
	"internal/cli/gosource":     true,
	"internal/cli/manifest":     true,
	"internal/cli/render":       true,
	"internal/cli/report":       true,
	"internal/cli/report/krm":   true,
	"internal/cli/serviceproxy": true,
	"internal/cli/revision":     true,
	"internal/cli/suite":        true,
	"internal/cli/run":          true,
}

func TestThePodLinksNothingThatWritesCustomResources(t *testing.T) {
	output, err := exec.CommandContext(t.Context(), "go", "list", "-deps", ".").Output()
	if err != nil {
		t.Fatal(err)
	}
	if !strings.Contains(string(output), module+"internal/cli\n") {
		t.Fatalf("go list shows no package of the command line:\n%s", output)
	}
	for path := range strings.FieldsSeq(string(output)) {
		name := strings.TrimPrefix(path, module)
		if strings.HasPrefix(name, "internal/cli/") && !readers[name] {
			t.Errorf("cmd/webhook imports %s; link that from cmd/crdguard alone, or add it to readers if it writes nothing", name)
		}
	}
}
