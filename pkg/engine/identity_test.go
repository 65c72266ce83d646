package engine_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/crdguard/crdguard/internal/core/text"
	"github.com/crdguard/crdguard/pkg/check"
	"github.com/crdguard/crdguard/pkg/engine"
	"github.com/crdguard/crdguard/test/fixture"
)

// quoteTheServer names the checks whose cause holds the API server's reason, which is data to crdguard.
var quoteTheServer = []string{"crd-refused", "object-invalid"}

// expectIdentitiesOfData fails for a finding whose cause has several words that do not come from the inputs.
func expectIdentitiesOfData(t *testing.T, findings []check.Finding, inputs ...any) {
	t.Helper()
	quotable := stringsIn(inputs)
	for _, f := range findings {
		if f.Path.String() != f.Field {
			t.Errorf("%s has the field %q and the path %q", f.Check, f.Field, f.Path)
		}
		if f.Cause == "" {
			continue
		}
		var cause []any
		if err := json.Unmarshal([]byte(f.Cause), &cause); err != nil {
			t.Errorf("the cause of %s is not a list: %s", f.Check, f.Cause)
		}
		for _, part := range stringsIn(cause) {
			if strings.Contains(part, " ") && !slices.Contains(quotable, part) && !slices.Contains(quoteTheServer, f.Check) {
				t.Errorf("the cause of %s holds wording: %q", f.Check, part)
			}
		}
	}
}

// stringsIn returns the keys and strings of a JSON value, each on one line.
func stringsIn(value any) (found []string) {
	switch value := value.(type) {
	case string:
		found = append(found, text.OneLine(value))
	case []any:
		for _, item := range value {
			found = append(found, stringsIn(item)...)
		}
	case map[string]any:
		for key, element := range value {
			found = append(found, stringsIn([]any{key, element})...)
		}
	}
	return found
}

func TestAKeyWithADotIsNotTakenForTwoSteps(t *testing.T) {
	const fault = "{type: integer, minimum: 2, maximum: 1}"
	c := fixture.Decode(t, fixture.Fragment(t, "{a.b: "+fault+", a: {type: object, properties: {b: "+fault+"}}}"))
	findings := engine.New(engine.Options{}).Check(c)
	if len(findings) != 2 || findings[0].Field != "spec.a.b" || findings[1].Field != "spec.a.b" {
		t.Errorf("got %+v, want two findings at spec.a.b", findings)
	}
}
