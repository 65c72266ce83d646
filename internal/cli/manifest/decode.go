package manifest

import (
	"fmt"
	"strings"
	"sync"

	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"
)

// Shape says what kind of thing a part is.
type Shape int8

const (
	// Empty is a part with nothing but comments.
	Empty Shape = iota
	// Manifest is an object, or a List or array of them. It may be broken.
	Manifest
	// OtherMap is another program's file, such as a chart's values.
	OtherMap
	// OtherValue is a scalar, such as plain text, or an array that does not hold objects.
	OtherValue
)

// Decoded is what a part holds.
type Decoded struct {
	Shape Shape
	// Documents has a List's items in place of the List.
	Documents []*Document
	Problems  []*Problem
	// HasMorePages is set for a List that says that it is only a page.
	HasMorePages bool
}

// Decode parses the part. It fails only if the file cannot be read.
func (p Part) Decode() (Decoded, error) {
	decoded, err := p.decodeAsWritten()
	if err == nil && p.file.Revise != nil {
		p.file.Revise(&decoded)
	}
	return decoded, err
}

func (p Part) decodeAsWritten() (Decoded, error) {
	text, err := p.text()
	if err != nil {
		return Decoded{}, err
	}
	d := decoder{part: p, text: text, source: sync.OnceValues(p.source)}
	d.decode()
	if len(d.faults) == 0 && !d.mayRepeatKeys {
		return d.Decoded, nil
	}
	source, err := p.source()
	if err != nil {
		return Decoded{}, err
	}
	if d.mayRepeatKeys {
		d.faults = append(d.faults, repeatedKeys(source.tree())...)
	}
	d.Problems = source.problems(d.faults)
	return d.Decoded, nil
}

// decoder gathers the documents of one part.
type decoder struct {
	Decoded
	part Part
	text string
	// source is for the items of a List.
	source func() (*source, error)

	faults        []*fault
	mayRepeatKeys bool
}

func (d *decoder) decode() {
	result := parse(d.text, d.part.syntax)
	d.Shape = shapeOf(result.value)
	if d.Shape != Manifest {
		// Other programs' YAML is spared kubectl's rules for keys and values, unless a manifest may hide in it.
		switch {
		case result.fault == nil:
		case !result.wellFormed || strings.Contains(d.text, "apiVersion") || strings.Contains(d.text, "kind:"):
			d.Shape = Manifest
			d.faults = append(d.faults, asTemplate(d.text, result.fault))
		case d.Shape == Empty:
			d.Shape = OtherValue
		}
		return
	}

	var values jsonValues
	value, broken := values.convert(result.value)
	if broken != nil {
		d.faults = append(d.faults, broken)
		return
	}
	if items, isArray := value.([]any); isArray {
		d.collectItems(items, Origin{part: d.part}, runtimeschema.GroupVersionKind{})
	} else {
		d.collect(value, Origin{part: d.part})
	}
	if d.Shape != Manifest {
		return
	}
	d.mayRepeatKeys = result.mayRepeatKeys || values.sameKeys
	if result.fault != nil {
		d.faults = append(d.faults, result.fault)
	}
}

// shapeOf takes any map with an apiVersion or a kind for a manifest. collect looks closer.
func shapeOf(parsed any) Shape {
	switch value := parsed.(type) {
	case nil:
		return Empty
	case []any:
		// An array is what "jq .items" makes of a List.
		if len(value) == 0 || hasKey(value[0], "apiVersion") && hasKey(value[0], "kind") && hasKey(value[0], "metadata") {
			return Manifest
		}
	case map[any]any, map[string]any:
		if hasKey(value, "apiVersion") || hasKey(value, "kind") {
			return Manifest
		}
		return OtherMap
	}
	return OtherValue
}

func hasKey(parsed any, key string) (found bool) {
	switch entries := parsed.(type) {
	case map[any]any:
		_, found = entries[key]
	case map[string]any:
		_, found = entries[key]
	}
	return found
}

func (d *decoder) collect(value any, origin Origin) {
	object, _ := value.(map[string]any)
	apiVersion, kind := textAt(object, "apiVersion"), textAt(object, "kind")
	version, versionErr := runtimeschema.ParseGroupVersion(apiVersion)
	itemsValue, hasItems := object["items"]
	items, itemsAreArray := itemsValue.([]any)
	report := func(key, tag, message string) *fault {
		broken := newFault(tag, message).below(origin.item.Key(key)...)
		d.faults = append(d.faults, broken)
		return broken
	}

	switch {
	case strings.HasSuffix(kind, "List") && hasItems && (itemsAreArray || itemsValue == nil):
		d.HasMorePages = d.HasMorePages || textAt(object, "metadata", "continue") != ""
		origin.item = origin.item.Key("items")
		d.collectItems(items, origin, version.WithKind(strings.TrimSuffix(kind, "List")))
	case hasItems && kind == "":
		// kubectl writes a List's kind after its items.
		report("kind", "kind", "the List has no kind, so it may be cut short").with("export it again")
	case apiVersion != "" && kind != "" && versionErr == nil:
		origin.kind = version.WithKind(kind)
		d.Documents = append(d.Documents, &Document{Object: object, Kind: origin.kind, Origin: origin})
	case origin.item == nil && !meantAsManifest(object, kind):
		d.Shape = OtherMap
	case versionErr != nil:
		report("apiVersion", "apiVersion", fmt.Sprintf("the apiVersion %q is not GROUP/VERSION", apiVersion))
	case kind == "":
		report("kind", "kind", "the object has no kind")
	default:
		report("apiVersion", "apiVersion", "the object has no apiVersion")
	}
}

// collectItems collects the items at origin. Those of a typed list, such as a PodList, need not say what they are.
func (d *decoder) collectItems(items []any, origin Origin, itemKind runtimeschema.GroupVersionKind) {
	origin.list = d.source
	for i, value := range items {
		item, _ := value.(map[string]any)
		if item != nil && item["apiVersion"] == nil && item["kind"] == nil {
			item["apiVersion"], item["kind"] = itemKind.ToAPIVersionAndKind()
		}
		within := origin
		within.item = origin.item.Index(i)
		d.collect(item, within)
	}
}

// meantAsManifest tells an object with a mistake in its header from files such as Chart.yaml and kustomization.yaml.
func meantAsManifest(object map[string]any, kind string) bool {
	return kind == CRDKind || object["metadata"] != nil && (object["spec"] != nil || object["apiVersion"] != nil)
}

func (s *source) problems(faults []*fault) (problems []*Problem) {
	secret := mayHoldSecret(s.text)
	for _, f := range faults {
		position := s.position(f.line, f.column)
		if f.at != nil {
			position = s.locate(f.at)
		}
		if secret {
			position.Excerpt = ""
		}
		problems = append(problems, &Problem{position, f.tag, f.key, f.message, f.help, f.tolerated})
	}
	return problems
}
