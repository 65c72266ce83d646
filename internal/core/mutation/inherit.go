package mutation

import "slices"

// Inheritance lists the labels and annotations that objects take from their Namespace.
type Inheritance struct {
	Labels, Annotations []string
}

// Lacks says whether the object is without any of the keys.
func (i Inheritance) Lacks(object map[string]any) bool {
	return len(missing(object, labels, i.Labels)) > 0 || len(missing(object, annotations, i.Annotations)) > 0
}

// Inherit copies to the object those of the keys that it lacks. The source is
// its Namespace on a create. On an update it is the old object, so that an
// object keeps what it was given and is not changed by a later edit of the Namespace.
func (i Inheritance) Inherit(object, source map[string]any) Result {
	result := Result{Edits: inherit(object, source, labels, i.Labels)}
	if edits := inherit(object, source, annotations, i.Annotations); len(edits) == 0 || annotationsFit(object, edits) {
		result.Edits = append(result.Edits, edits...)
	} else {
		result.warn("no annotations are inherited from the namespace, because the object's would pass 256 KiB")
	}
	return result
}

func inherit(object, source map[string]any, in section, keys []string) []Edit {
	var edits []Edit
	for _, key := range missing(object, in, keys) {
		if value, ok := in.of(source)[key].(string); ok {
			edits = append(edits, Edit{At: in.at(key), Value: value, Reason: "inherited from the namespace"})
		}
	}
	return edits
}

func missing(object map[string]any, in section, keys []string) []string {
	if !in.writable(object) {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(keys), func(key string) bool {
		_, present := in.of(object)[key]
		return present
	})
}
