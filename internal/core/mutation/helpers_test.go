package mutation_test

import (
	"testing"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/crdguard/crdguard/internal/core/mutation"
)

type object = map[string]any

// parse returns nil for no text.
func parse(t *testing.T, text string) (parsed object) {
	t.Helper()
	if err := yaml.Unmarshal([]byte(text), &parsed); err != nil {
		t.Fatal(err)
	}
	return parsed
}

// applied returns an edited copy.
func applied(original object, result mutation.Result) object {
	edited := runtime.DeepCopyJSON(original)
	result.Apply(edited)
	return edited
}
