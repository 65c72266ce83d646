package admission

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	admissionv1 "k8s.io/api/admission/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/crdguard/crdguard/internal/webhook/crdindex"
	"github.com/crdguard/crdguard/pkg/crd"
	"github.com/crdguard/crdguard/pkg/engine"
)

const crdKind = "CustomResourceDefinition"

// review is one write of a CRD. A create has no stored CRD, and a delete no next one.
type review struct {
	judge        *engine.Engine
	next, stored *manifest
	memory       *reservation // nil until the CRDs have to be decoded
}

// manifest is a CRD whose spec, nearly all of its bytes, is decoded only if someone needs it.
type manifest struct {
	metav1.TypeMeta
	Metadata metav1.ObjectMeta `json:"metadata"`
	Spec     jsontext.Value    `json:"spec"`

	decode func() (*crd.CRD, error)
}

// newReview returns nil for a write that cannot do harm, which passes at once.
func newReview(request *admission.Request, judge *engine.Engine) (*review, error) {
	if request.SubResource != "" {
		return nil, nil
	}
	r := &review{judge: judge}
	var nextErr, storedErr error
	if request.Operation != admissionv1.Delete {
		r.next, nextErr = r.read("object", request.Object.Raw)
	}
	switch request.Operation {
	case admissionv1.Create:
	case admissionv1.Update, admissionv1.Delete:
		r.stored, storedErr = r.read("oldObject", request.OldObject.Raw)
	default:
		return nil, fmt.Errorf("the review's operation is %q, not CREATE, UPDATE or DELETE", request.Operation)
	}
	if err := errors.Join(nextErr, storedErr); err != nil {
		return nil, err
	}
	alreadyDeleted := r.next == nil && r.stored.Metadata.DeletionTimestamp != nil
	sameSpec := r.next != nil && r.stored != nil && bytes.Equal(r.next.Spec, r.stored.Spec)
	if alreadyDeleted || sameSpec {
		return nil, nil
	}
	return r, nil
}

func (r *review) read(field string, raw []byte) (*manifest, error) {
	if len(raw) == 0 {
		return nil, fmt.Errorf("the review has no %s", field)
	}
	m := &manifest{}
	if err := json.Unmarshal(raw, m, lenient); err != nil {
		return nil, fmt.Errorf("the review's %s is not a %s: %w", field, crdKind, err)
	}
	if m.GroupVersionKind() != apiextensionsv1.SchemeGroupVersion.WithKind(crdKind) {
		return nil, fmt.Errorf("the review's %s has apiVersion %q and kind %q, and is not a %s of %s",
			field, m.APIVersion, m.Kind, crdKind, apiextensionsv1.SchemeGroupVersion)
	}
	m.decode = sync.OnceValues(func() (*crd.CRD, error) {
		decoded, err := crdindex.Decode(raw, r.judge.Release)
		if err != nil {
			return nil, fmt.Errorf("the review's %s cannot be read: %w", field, err)
		}
		return decoded, nil
	})
	return m, nil
}

// crds decodes the CRDs that the review has, once.
func (r *review) crds() (next, stored *crd.CRD, err error) {
	if r.next != nil {
		next, err = r.next.decode()
	}
	if r.stored != nil && err == nil {
		stored, err = r.stored.decode()
	}
	return next, stored, err
}

func (r *review) manifests() []*manifest {
	return slices.DeleteFunc([]*manifest{r.next, r.stored}, func(m *manifest) bool { return m == nil })
}

func (r *review) name() string { return r.manifests()[0].Metadata.Name }

// end is called when the review has been answered. Its tasks may go on.
func (r *review) end() {
	if r.memory != nil {
		r.memory.letGo()
	}
}
