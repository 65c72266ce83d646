package manifest

import (
	"cmp"

	"k8s.io/apimachinery/pkg/runtime"
	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/crdguard/crdguard/internal/core/fieldpath"
)

// Origin is where a document came from. It is small, and keeps no text in memory, and no values unless they are patched.
type Origin struct {
	part Part
	// item leads to the document within a List.
	item fieldpath.Pointer
	kind runtimeschema.GroupVersionKind
	// list returns the source that the items of a List share, so that it is not parsed again for each.
	list func() (*source, error)
	// variant is nil unless a kustomization was built with the document.
	variant   *Variant
	inPatches bool
}

// Compare orders the origins from one call of Find as the user gave them.
func (o Origin) Compare(other Origin) int {
	order := cmp.Or(cmp.Compare(o.part.file.order, other.part.file.order), cmp.Compare(o.part.start, other.part.start))
	for i := range min(len(o.item), len(other.item)) {
		// Of two decimal indexes, the shorter is the smaller.
		order = cmp.Or(order, cmp.Compare(len(o.item[i]), len(other.item[i])), cmp.Compare(o.item[i], other.item[i]))
	}
	return cmp.Or(order, cmp.Compare(o.variantIndex(), other.variantIndex()))
}

// Reload decodes the document again.
func (o Origin) Reload() (map[string]any, error) {
	if o.isPatched() {
		return runtime.DeepCopyJSON(o.variant.Object), nil
	}
	source, err := o.source()
	if err != nil {
		return nil, err
	}
	value, _ := o.item.Get(source.values())
	object, _ := value.(map[string]any)
	if o.list != nil {
		object = runtime.DeepCopyJSON(object)
	}
	if object["kind"] == nil {
		object["apiVersion"], object["kind"] = o.kind.ToAPIVersionAndKind()
	}
	return object, nil
}

func (o Origin) source() (*source, error) {
	if o.list != nil {
		return o.list()
	}
	return o.part.source()
}

// File returns the name of the document's file.
func (o Origin) File() string { return o.part.file.Name }
