// Package fieldpath locates values in manifests and fields in custom resources.
package fieldpath

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
)

// Pointer locates a value in a manifest: one map key or decimal list index per step.
type Pointer []string

// Key returns a new pointer that continues through the given map keys.
func (p Pointer) Key(keys ...string) Pointer { return slices.Concat(p, keys) }

// Index returns a new pointer to one item of the list at p.
func (p Pointer) Index(i int) Pointer { return p.Key(strconv.Itoa(i)) }

// String joins the steps with dots. It writes an empty step as "".
func (p Pointer) String() string {
	if !slices.Contains(p, "") {
		return strings.Join(p, ".")
	}
	steps := slices.Clone(p)
	for i, step := range steps {
		steps[i] = cmp.Or(step, `""`)
	}
	return strings.Join(steps, ".")
}

// Within reports whether p is top or leads below it.
func (p Pointer) Within(top Pointer) bool {
	return len(p) >= len(top) && slices.Equal(p[:len(top)], top)
}

// Get returns the value at p, and whether there is one.
func (p Pointer) Get(value any) (any, bool) {
	for _, step := range p {
		switch container := value.(type) {
		case map[string]any:
			element, found := container[step]
			if !found {
				return nil, false
			}
			value = element
		case []any:
			i, err := strconv.Atoi(step)
			if err != nil || i < 0 || i >= len(container) {
				return nil, false
			}
			value = container[i]
		default:
			return nil, false
		}
	}
	return value, true
}

// Resolve turns a path as Kubernetes prints it, such as spec.ports[0].labels[a.b], into a pointer.
// Keys may hold dots and brackets, so the value decides where each ends. What is left of the path
// where the value has no such key becomes the last step.
func Resolve(value any, path string) Pointer {
	var at Pointer
	path = strings.TrimPrefix(path, ".")
	for path != "" && path != "<nil>" {
		key, rest, found := nextStep(value, path)
		if !found {
			if strings.HasPrefix(path, "[") && strings.HasSuffix(path, "]") {
				path = path[1 : len(path)-1]
			}
			return append(at, path)
		}
		value, _ = Pointer{key}.Get(value)
		at, path = append(at, key), strings.TrimPrefix(rest, ".")
		if rest == "." {
			return append(at, "") // The last key is empty.
		}
	}
	return at
}

// nextStep finds the longest start of the path that is a key or index of the value.
func nextStep(value any, path string) (key, rest string, found bool) {
	for end := len(path); end > 0; end = strings.LastIndexAny(path[:end], ".[") {
		key = path[:end]
		_, found = Pointer{key}.Get(value)
		if !found && key[0] == '[' && key[end-1] == ']' {
			key = key[1 : end-1]
			_, found = Pointer{key}.Get(value)
		}
		if found {
			return key, path[end:], true
		}
	}
	return "", "", false
}

// Join appends names to a field's path.
func Join(field string, names ...string) string {
	if field == "" || len(names) == 0 {
		return field + Pointer(names).String()
	}
	return field + "." + Pointer(names).String()
}

// Within is Pointer.Within for paths that are joined already, such as one that a user typed. An empty top is the root.
func Within(field, top string) bool {
	return top == "" || field == top || strings.HasPrefix(field, top+".")
}
