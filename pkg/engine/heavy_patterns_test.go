package engine_test

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/crdguard/crdguard/pkg/check"
	"github.com/crdguard/crdguard/pkg/engine"
	"github.com/crdguard/crdguard/test/fixture"
)

// Compiled plainly, each of these patterns holds 4 MiB. The verdicts go through the API server's own validators.
func TestPatternsWithLargeClassesHoldLittleMemory(t *testing.T) {
	const fields = 40
	live := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	for name, test := range map[string]struct{ field, check string }{
		"an object against patterns": {`{type: string, pattern: '%s'}`, "object-invalid"},
		"defaults against patterns":  {`{type: string, default: '!', pattern: '%s'}`, "default-invalid"},
		"an object against rules":    {`{type: string, maxLength: 9, x-kubernetes-validations: [{rule: 'self.matches(r"%s")'}]}`, "object-invalid"},
	} {
		properties, spec := map[string]any{}, map[string]any{}
		for i := range fields {
			key := fmt.Sprint("f", i)
			properties[key] = fixture.Parse(t, fmt.Sprintf(test.field, fmt.Sprintf(`^[\p{L}\p{Z}\p{N}_.:/=+@]{1,%d}$`, 250+i)))
			spec[key] = "!"
		}
		before := live()
		e := engine.New(engine.Options{})
		c := fixture.Decode(t, fixture.WithSpec(map[string]any{"type": "object", "properties": properties}))
		findings := e.Check(c)
		if test.check == "object-invalid" {
			_, findings = e.Object(c, fixture.Widget("w", spec), nil)
		}
		if grown := live() - before; grown > 20<<20 {
			t.Errorf("%s: %d MiB are held", name, grown>>20)
		}
		runtime.KeepAlive(c)
		errors := 0
		for _, f := range findings {
			if f.Severity == check.Error && f.Check == test.check && !strings.Contains(f.Message+f.Note, "(?P") {
				errors++
			}
		}
		if errors != fields {
			t.Errorf("%s: got %d errors that quote the pattern as written, want %d: %.300v", name, errors, fields, findings)
		}
	}
}
