package patch

import (
	"reflect"
	"slices"
	"testing"

	"k8s.io/apimachinery/pkg/runtime"
	"pgregory.net/rapid"

	"github.com/crdguard/crdguard/test/seeded"
)

var anyEdits = rapid.SliceOfN(rapid.Custom(func(t *rapid.T) Edit {
	return Edit{
		Op:    rapid.SampledFrom([]Op{Set, Remove, Append}).Draw(t, "op"),
		At:    rapid.SliceOfN(rapid.SampledFrom([]string{"a", "b", "0"}), 1, 3).Draw(t, "at"),
		Value: rapid.SampledFrom([]any{"text", map[string]any{"a": "text"}, []any{map[string]any{}}}).Draw(t, "value"),
	}
}), 1, 6)

func TestASetAnswersAsItsEditsDoOneByOne(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		made := anyEdits.Draw(t, "made")
		var set EditSet
		set.Add(made...)
		for _, edit := range anyEdits.Draw(t, "others") {
			isAtOrAbove := func(each Edit) bool { return edit.At.Within(each.At) }
			got := []bool{set.Has(edit), set.Changes(edit.At), set.Conflicts([]Edit{edit})}
			want := []bool{slices.ContainsFunc(made, edit.equals), slices.ContainsFunc(made, isAtOrAbove), slices.ContainsFunc(made, edit.conflicts)}
			if !slices.Equal(got, want) {
				t.Fatalf("%v: has, changes and conflicts are %v, want %v", edit, got, want)
			}
		}
	})
}

func TestEditsTogetherGiveWhatTheyDoInTurnAndChangeNoInput(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		manifest := map[string]any{"a": map[string]any{"b": []any{"text"}}, "b": []any{map[string]any{"a": "text"}}}
		edits := anyEdits.Draw(t, "edits")
		inputs := []any{manifest}
		for _, edit := range edits {
			inputs = append(inputs, edit.Value)
		}
		before := runtime.DeepCopyJSONValue(inputs)

		inTurn := manifest
		for _, edit := range edits {
			inTurn = Apply(inTurn, edit)
		}
		if together := Apply(manifest, edits...); !reflect.DeepEqual(together, inTurn) {
			t.Fatalf("got %v, want %v", together, inTurn)
		}
		if !reflect.DeepEqual(inputs, before) {
			t.Fatalf("the manifest and values became %v", inputs)
		}
	})
}
