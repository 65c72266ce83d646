package run

import (
	"cmp"
	"context"
	"iter"
	"path"
	"slices"
	"sync"

	"github.com/go-json-experiment/json"
	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/crdguard/crdguard/internal/cli/manifest"
	"github.com/crdguard/crdguard/internal/core/replay"
	"github.com/crdguard/crdguard/pkg/crd"
	"github.com/crdguard/crdguard/pkg/upgrade"
)

// filePageBytes limits the JSON of a page with more than one object.
const filePageBytes = 256 << 10

// fileStore is an upgrade.Store of objects from files. It keeps them as JSON, which takes a tenth of the
// memory of their values, and decodes a page at a time.
type fileStore struct {
	mu     sync.Mutex
	byKind map[runtimeschema.GroupKind][]encodedObject
}

type encodedObject struct {
	// key is namespace/name.
	key  string
	json []byte
}

func (s *fileStore) add(document *manifest.Document) error {
	encoded, err := json.Marshal(document.Object)
	if err != nil {
		return err
	}
	key := path.Join(document.Text("metadata", "namespace"), document.Text("metadata", "name"))
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.byKind == nil {
		s.byKind = map[runtimeschema.GroupKind][]encodedObject{}
	}
	kind := document.Kind.GroupKind()
	s.byKind[kind] = append(s.byKind[kind], encodedObject{key, encoded})
	return nil
}

// sort puts the objects in the order in which a cluster lists them. Call it after the last add.
func (s *fileStore) sort() {
	for _, objects := range s.byKind {
		slices.SortFunc(objects, func(a, b encodedObject) int { return cmp.Compare(a.key, b.key) })
	}
}

// Pages gives the objects as upgrade.Supplied does: an object that it cannot take fails the list, but only at its end.
func (s *fileStore) Pages(ctx context.Context, c *crd.CRD, version string, size int) iter.Seq2[upgrade.Page, error] {
	return func(yield func(upgrade.Page, error) bool) {
		spec := &c.Definition().Spec
		var failure error
		for rest := s.byKind[runtimeschema.GroupKind{Group: spec.Group, Kind: spec.Names.Kind}]; len(rest) > 0; {
			objects, err := decodePage(rest, size)
			if err != nil {
				yield(upgrade.Page{}, err)
				return
			}
			rest = rest[len(objects):]
			for page, err := range upgrade.Supplied(objects).Pages(ctx, c, version, size) {
				page.Remaining += int64(len(rest))
				if err != nil {
					failure = replay.WorseFailure(failure, err)
				} else if !yield(page, nil) {
					return
				}
			}
		}
		if failure != nil {
			yield(upgrade.Page{}, failure)
		}
	}
}

// decodePage decodes the first of the objects, and as many more as fit a page.
func decodePage(encoded []encodedObject, size int) (objects []map[string]any, _ error) {
	bytes := 0
	for _, next := range encoded {
		bytes += len(next.json)
		if len(objects) > 0 && (len(objects) >= size || bytes > filePageBytes) {
			break
		}
		var object map[string]any
		if err := utiljson.Unmarshal(next.json, &object); err != nil {
			return nil, err
		}
		objects = append(objects, object)
	}
	return objects, nil
}
