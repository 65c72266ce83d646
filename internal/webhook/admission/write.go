package admission

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	admissionv1 "k8s.io/api/admission/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/crdguard/crdguard/internal/webhook/crdindex"
	"github.com/crdguard/crdguard/pkg/crd"
	"github.com/crdguard/crdguard/pkg/engine"
)

const crdKind = "CustomResourceDefinition"

// lenient accepts what Kubernetes' own decoder does.
var lenient = json.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))

// crdWrite is one write of a CRD. A create has no old CRD, and a deletion no next one.
type crdWrite struct {
	operation admissionv1.Operation
	engine    *engine.Engine
	next, old *manifest
	memory    *reservation // nil until the CRDs have to be decoded
}

// manifest is a CRD whose large parts are decoded only once there is memory for them.
type manifest struct {
	metav1.TypeMeta
	Metadata struct {
		Name              string         `json:"name"`
		UID               types.UID      `json:"uid"`
		DeletionTimestamp *metav1.Time   `json:"deletionTimestamp"`
		Labels            jsontext.Value `json:"labels"`
		Annotations       jsontext.Value `json:"annotations"`
	} `json:"metadata"`
	Spec   map[string]jsontext.Value `json:"spec"`
	Status jsontext.Value            `json:"status"`

	raw    []byte
	decode func() (*crd.CRD, error)
}

// readWrite returns nil for a write that cannot do harm, which passes at once.
func readWrite(request *admission.Request, e *engine.Engine) (*crdWrite, error) {
	if request.SubResource != "" {
		return nil, nil
	}
	w := &crdWrite{operation: request.Operation, engine: e}
	var nextErr, oldErr error
	switch request.Operation {
	case admissionv1.Create:
		w.next, nextErr = readManifest("object", request.Object.Raw, e.Release)
	case admissionv1.Update:
		w.next, nextErr = readManifest("object", request.Object.Raw, e.Release)
		w.old, oldErr = readManifest("oldObject", request.OldObject.Raw, e.Release)
	case admissionv1.Delete:
		w.old, oldErr = readManifest("oldObject", request.OldObject.Raw, e.Release)
	default:
		return nil, fmt.Errorf("the review's operation is %q, not CREATE, UPDATE or DELETE", request.Operation)
	}
	if err := errors.Join(nextErr, oldErr); err != nil {
		return nil, err
	}
	alreadyDeleted := w.operation == admissionv1.Delete && w.old.Metadata.DeletionTimestamp != nil
	sameSpec := w.operation == admissionv1.Update && maps.EqualFunc(w.next.Spec, w.old.Spec, slices.Equal)
	if alreadyDeleted || sameSpec {
		return nil, nil
	}
	return w, nil
}

func readManifest(field string, raw []byte, release crd.Release) (*manifest, error) {
	if len(raw) == 0 {
		return nil, fmt.Errorf("the review has no %s", field)
	}
	m := &manifest{raw: raw}
	if err := json.Unmarshal(raw, m, lenient); err != nil {
		return nil, fmt.Errorf("the review's %s is not a %s: %w", field, crdKind, err)
	}
	if m.GroupVersionKind() != apiextensionsv1.SchemeGroupVersion.WithKind(crdKind) {
		return nil, fmt.Errorf("the review's %s has apiVersion %q and kind %q, and is not a %s of %s",
			field, m.APIVersion, m.Kind, crdKind, apiextensionsv1.SchemeGroupVersion)
	}
	m.decode = sync.OnceValues(func() (*crd.CRD, error) {
		decoded, err := crdindex.Decode(raw, release)
		if err != nil {
			return nil, fmt.Errorf("the review's %s cannot be read: %w", field, err)
		}
		return decoded, nil
	})
	return m, nil
}

// outline returns the CRD with only its name, group, names and conversion. It leaves out what is absent or
// malformed, which decode reports.
func (m *manifest) outline() *apiextensionsv1.CustomResourceDefinition {
	outline := &apiextensionsv1.CustomResourceDefinition{ObjectMeta: metav1.ObjectMeta{Name: m.Metadata.Name}}
	_ = json.Unmarshal(m.Spec["group"], &outline.Spec.Group, lenient)
	_ = json.Unmarshal(m.Spec["names"], &outline.Spec.Names, lenient)
	_ = json.Unmarshal(m.Spec["conversion"], &outline.Spec.Conversion, lenient)
	return outline
}

// request decodes the CRDs of the write, once.
func (w *crdWrite) request(phase engine.Phase) (engine.Request, error) {
	request := engine.Request{Phase: phase}
	var err error
	if w.next != nil {
		request.New, err = w.next.decode()
	}
	if w.old != nil && err == nil {
		request.Old, err = w.old.decode()
	}
	return request, err
}

// manifests returns the old CRD first.
func (w *crdWrite) manifests() []*manifest {
	return slices.DeleteFunc([]*manifest{w.old, w.next}, func(m *manifest) bool { return m == nil })
}

func (w *crdWrite) name() string { return w.manifests()[0].Metadata.Name }

// end is called when the review has been answered. Its tasks may go on.
func (w *crdWrite) end() {
	if w.memory != nil {
		w.memory.letGo()
	}
}
