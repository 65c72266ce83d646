package manifest

import (
	"strings"
	"sync"

	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"
)

// CRDKind is the kind of a CRD.
const CRDKind = "CustomResourceDefinition"

// Document is one Kubernetes object.
type Document struct {
	// Object has the values that an API server would decode from kubectl's request.
	Object map[string]any
	Kind   runtimeschema.GroupVersionKind
	Origin Origin
	// Size is the length of its text. The items of a List have equal shares.
	Size int

	// list keeps the syntax tree of a List, which is slow to parse again, for as long as its items are in use.
	list *source
}

// IsCRD reports whether the document is a CRD of any API version. A misspelt group counts too, since no
// other group has that kind and skipping it would pass a file that cannot be applied.
func (d *Document) IsCRD() bool { return d.Kind.Kind == CRDKind }

// Text returns the string at a path in the object, or "".
func (d *Document) Text(path ...string) string { return textAt(d.Object, path...) }

func textAt(object map[string]any, path ...string) string {
	text, _, _ := unstructured.NestedString(object, path...)
	return text
}

// Decoded is what a part holds.
type Decoded struct {
	// Documents has a List's items in place of the List. It is empty for YAML that is not a Kubernetes manifest.
	Documents []*Document
	Problems  []*Problem
}

// Decode parses the part. It fails only if the file cannot be read.
func (p Part) Decode() (Decoded, error) {
	text, err := p.text()
	if err != nil {
		return Decoded{}, err
	}
	var d decoder
	root, broken := parse(text, p.syntax)
	parsed := &source{part: p, text: text, root: root}
	d.report(broken)
	if root != nil && mayBeManifest(root) {
		var convert converter
		object, _ := convert.value(root).(map[string]any)
		if d.report(convert.failure); convert.failure == nil {
			d.faults = append(d.faults, convert.duplicates...)
			d.converted = parsed
			d.collect(object, Origin{part: p, source: parsed.recall()})
		}
	} else if root != nil && !strings.Contains(text, "apiVersion") {
		d.faults = nil
	}
	for _, document := range d.documents {
		document.Size = len(text) / len(d.documents)
		if document.Origin.item != nil {
			document.list = parsed
		}
	}
	return Decoded{d.documents, d.problems(parsed)}, nil
}

// mayBeManifest spares other programs' YAML the rules that kubectl has for keys and numbers.
func mayBeManifest(root *yaml.Node) bool {
	if root.Kind != yaml.MappingNode {
		return false
	}
	for key := range pairs(root) {
		if name, _ := keyName(key); name == "apiVersion" || name == "kind" || isMerge(key) {
			return true
		}
	}
	return false
}

// decoder gathers the documents of one part.
type decoder struct {
	// converted is nil if the part gave no values.
	converted *source
	documents []*Document
	faults    []*fault
}

func (d *decoder) report(f *fault) {
	if f != nil {
		d.faults = append(d.faults, f)
	}
}

func (d *decoder) problems(source *source) (problems []*Problem) {
	if len(d.faults) == 0 {
		return nil
	}
	secret := mayHoldSecret(source.text)
	if last := &d.faults[len(d.faults)-1]; d.converted == nil && !(*last).tolerated {
		*last = asTemplate(source.text, *last)
	}
	for _, f := range d.faults {
		position := source.position(f.line, f.column)
		if secret {
			position.Excerpt = ""
		}
		problems = append(problems, &Problem{position, f.message, f.help, f.tolerated})
	}
	return problems
}

func (d *decoder) collect(object map[string]any, origin Origin) {
	apiVersion, kind := textAt(object, "apiVersion"), textAt(object, "kind")
	if items, isList := listItems(object, kind); isList {
		if origin.item == nil {
			// However many of its items need the List again, it is parsed at most once more.
			origin.source = sync.OnceValues(origin.source)
		}
		for i, item := range items {
			item, _ := item.(map[string]any)
			within := origin
			within.item = origin.item.Key("items").Index(i)
			// The items of a typed list, such as a PodList, need not say what they are.
			if item != nil && item["apiVersion"] == nil && item["kind"] == nil {
				item["apiVersion"], item["kind"] = apiVersion, strings.TrimSuffix(kind, "List")
			}
			d.collect(item, within)
		}
		return
	}

	version, err := runtimeschema.ParseGroupVersion(apiVersion)
	switch {
	case apiVersion != "" && kind != "" && err == nil:
		origin.kind = version.WithKind(kind)
		d.documents = append(d.documents, &Document{Object: object, Kind: origin.kind, Origin: origin})
	case !meantAsManifest(object, kind) && origin.item == nil:
		d.faults = nil
	case err != nil:
		d.report(faultAt(d.converted.find(origin.item.Key("apiVersion")).place(), "the apiVersion %q is not GROUP/VERSION", apiVersion))
	default:
		missing := "apiVersion"
		if kind == "" {
			missing = "kind"
		}
		d.report(faultAt(d.converted.find(origin.item.Key(missing)).place(), "the object has no %s", missing))
	}
}

func listItems(object map[string]any, kind string) (items []any, isList bool) {
	value, present := object["items"]
	items, isList = value.([]any)
	return items, strings.HasSuffix(kind, "List") && (isList || present && value == nil)
}

// meantAsManifest tells an object with a slip in its header from files such as Chart.yaml and kustomization.yaml.
func meantAsManifest(object map[string]any, kind string) bool {
	return kind == CRDKind || object["metadata"] != nil && (object["spec"] != nil || object["apiVersion"] != nil)
}
