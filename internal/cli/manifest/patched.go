package manifest

import (
	"slices"
	"strconv"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/crdguard/crdguard/internal/core/fieldpath"
	"github.com/crdguard/crdguard/internal/core/jsonvalue"
)

// Variant is what one or more kustomizations make of a document.
type Variant struct {
	// Kustomizations are the folders that give this result.
	Kustomizations []string
	// Object is nil if they leave the document as it is.
	Object map[string]any
	// Writes are what their patches do, in order.
	Writes []Write

	// index is the variant's place among the count that its document has.
	index, count int
}

// Write is a value that a patch merges into a document, or puts there.
type Write struct {
	// At is the place in the document. A step of "-" stands for the end of a list.
	At fieldpath.Pointer
	// Value is nil for a removal.
	Value any
	// Patch and From are where the value is written.
	Patch Origin
	From  fieldpath.Pointer
}

// Variants returns a document for each variant, to take this one's place.
func (d *Document) Variants(variants []*Variant) []*Document {
	documents := make([]*Document, len(variants))
	for i, variant := range variants {
		variant.index, variant.count = i, len(variants)
		document := *d
		document.Origin.variant = variant
		if variant.Object != nil {
			document.Object = runtime.DeepCopyJSON(variant.Object)
		}
		documents[i] = &document
	}
	return documents
}

func (o Origin) isPatched() bool { return o.variant != nil && o.variant.Object != nil }

func (o Origin) variantIndex() int {
	if o.variant == nil {
		return 0
	}
	return o.variant.index
}

// Kustomizations returns the folders whose builds have the document, if any was built.
func (o Origin) Kustomizations() []string {
	if o.variant == nil {
		return nil
	}
	return o.variant.Kustomizations
}

// IsOneOfSeveral reports whether other kustomizations make something else of the same text.
func (o Origin) IsOneOfSeveral() bool { return o.variant != nil && o.variant.count > 1 }

// Unpatched returns the origin of the document as it is written.
func (o Origin) Unpatched() Origin {
	o.variant = nil
	return o
}

// InPatches returns an origin whose every place is in the patch that writes nearest to it, for faults that patches bring.
func (o Origin) InPatches() Origin {
	o.inPatches = true
	return o
}

// locatePatched finds each pointer in the patch that wrote its value, or else in the base.
func (o Origin) locatePatched(pointers []fieldpath.Pointer) ([]Position, error) {
	base := o.Unpatched()
	written, err := base.Values()
	if err != nil {
		return nil, err
	}
	// A key of nil stands for the base. Each text is parsed once.
	indexes := map[*Write][]int{}
	within := make([]fieldpath.Pointer, len(pointers))
	for i, pointer := range pointers {
		write, at := o.variant.writerOf(pointer, written)
		if write == nil && o.inPatches {
			write, at = o.variant.nearestWrite(pointer)
		}
		if write == nil {
			at = translate(pointer, o.variant.Object, written)
		}
		indexes[write], within[i] = append(indexes[write], i), at
	}

	positions := make([]Position, len(pointers))
	for write, group := range indexes {
		origin := base
		if write != nil {
			origin = write.Patch
		}
		var wanted []fieldpath.Pointer
		for _, i := range group {
			wanted = append(wanted, within[i])
		}
		found, err := origin.Locate(wanted)
		if err != nil {
			return nil, err
		}
		for n, i := range group {
			positions[i] = found[n]
		}
	}
	return positions, nil
}

// writerOf returns the last write that gives a pointer its value or takes it away, and the place in its patch.
func (v *Variant) writerOf(pointer fieldpath.Pointer, base any) (*Write, fieldpath.Pointer) {
	// A merge patch has these to say what it is for.
	if len(pointer) == 0 || pointer[0] == "apiVersion" || pointer[0] == "kind" || slices.Equal(pointer, fieldpath.Pointer{"metadata", "name"}) {
		return nil, nil
	}
	value, exists := pointer.Get(v.Object)
	_, isInBase := translate(pointer, v.Object, base).Get(base)
	for i := range slices.Backward(v.Writes) {
		write := &v.Writes[i]
		if write.sharedSteps(pointer) < len(write.At) {
			continue
		}
		rest := pointer[len(write.At):]
		written, isWritten := rest.Get(write.Value)
		if isWritten && (exists || isInBase) && jsonvalue.Equal(written, value) {
			return write, write.From.Key(rest...)
		}
	}
	// What is missing from a value that a patch wrote is missing in that patch.
	if !exists || !isInBase {
		return v.writerOf(pointer[:len(pointer)-1], base)
	}
	return nil, nil
}

// nearestWrite returns the last of the writes that go furthest along a pointer, and the place in its patch.
func (v *Variant) nearestWrite(pointer fieldpath.Pointer) (nearest *Write, at fieldpath.Pointer) {
	// Every patch of the spec shares the first step.
	furthest := 2
	for i := range v.Writes {
		write := &v.Writes[i]
		depth := write.sharedSteps(pointer)
		place := write.From
		if depth == len(write.At) {
			rest := pointer[depth:]
			for _, exists := rest.Get(write.Value); !exists; _, exists = rest.Get(write.Value) {
				rest = rest[:len(rest)-1]
			}
			depth, place = depth+len(rest), write.From.Key(rest...)
		}
		if depth >= furthest {
			nearest, at, furthest = write, place, depth
		}
	}
	return nearest, at
}

func (w *Write) sharedSteps(pointer fieldpath.Pointer) (count int) {
	for count < min(len(w.At), len(pointer)) && (w.At[count] == pointer[count] || w.At[count] == "-") {
		count++
	}
	return count
}

// translate returns the pointer into base for one into patched, where list items may have moved.
func translate(pointer fieldpath.Pointer, patched, base any) fieldpath.Pointer {
	translated := slices.Clone(pointer)
	for i := range translated {
		patched, _ = pointer[i : i+1].Get(patched)
		if items, isList := base.([]any); isList {
			if moved := slices.IndexFunc(items, func(item any) bool { return isSameItem(item, patched) }); moved >= 0 {
				translated[i] = strconv.Itoa(moved)
			}
		}
		base, _ = translated[i : i+1].Get(base)
	}
	return translated
}

// isSameItem knows versions and printer columns by their names.
func isSameItem(a, b any) bool {
	name := fieldpath.Pointer{"name"}
	nameOfA, isNamed := name.Get(a)
	if !isNamed {
		return jsonvalue.Equal(a, b)
	}
	nameOfB, _ := name.Get(b)
	return jsonvalue.Equal(nameOfA, nameOfB)
}
