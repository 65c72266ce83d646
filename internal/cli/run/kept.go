package run

import (
	"sync"
	"weak"

	"github.com/go-json-experiment/json"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/crdguard/crdguard/internal/cli/manifest"
	"github.com/crdguard/crdguard/internal/core/fieldpath"
	"github.com/crdguard/crdguard/internal/core/schema"
	"github.com/crdguard/crdguard/pkg/crd"
)

// maxKeptBytes limits the JSON of the supplied CRDs that waits in memory. It takes a tenth of the memory of their
// values, and is much quicker to read again than their YAML.
const maxKeptBytes = 64 << 20

// reloader returns a function that gives a document's values. Each caller owns what it gets.
func (r *Runner) reloader(document *manifest.Document, role role) func() (map[string]any, error) {
	origin := document.Origin
	if role != supplied {
		return origin.Reload
	}
	encoded, err := json.Marshal(document.Object)
	if err != nil || r.keptBytes.Add(int64(len(encoded))) > maxKeptBytes {
		return origin.Reload
	}
	return func() (object map[string]any, _ error) {
		err := utiljson.Unmarshal(encoded, &object)
		return object, err
	}
}

// dropDescriptions takes from a CRD what is most of it, and has no bearing on its objects.
func dropDescriptions(definition map[string]any) {
	spec, _ := definition["spec"].(map[string]any)
	versions, _ := spec["versions"].([]any)
	for _, version := range versions {
		root, _ := fieldpath.Pointer{"schema", "openAPIV3Schema"}.Get(version)
		dropDescriptionsOfSchema(root)
	}
}

func dropDescriptionsOfSchema(value any) {
	keywords, isMap := value.(map[string]any)
	if !isMap {
		return
	}
	// One of another type stays, and is reported.
	if _, isText := keywords["description"].(string); isText {
		delete(keywords, "description")
	}
	properties, _ := keywords["properties"].(map[string]any)
	for _, property := range properties {
		dropDescriptionsOfSchema(property)
	}
	dropDescriptionsOfSchema(keywords["items"])
	dropDescriptionsOfSchema(keywords["additionalProperties"])
}

// loadedCRD holds a decoded CRD while objects of its kind keep coming. Most inputs have each kind in one place, so
// a collection may free a CRD that is not in use. One that is needed again after that stays.
type loadedCRD struct {
	mu    sync.Mutex
	loads int
	inUse weak.Pointer[schema.CRD]

	// These are set once the result is final.
	isFinal bool
	crd     *crd.CRD
	err     error
}

func (l *loadedCRD) get(load func() (*crd.CRD, error)) (*crd.CRD, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.isFinal {
		return l.crd, l.err
	}
	if decoded := l.inUse.Value(); decoded != nil {
		return (*crd.CRD)(schema.NewHandle(decoded)), nil
	}
	decoded, err := load()
	l.loads++
	l.inUse = weak.Make(schema.Of(decoded))
	if decoded == nil || l.loads > 1 {
		l.isFinal, l.crd, l.err = true, decoded, err
	}
	return decoded, err
}
