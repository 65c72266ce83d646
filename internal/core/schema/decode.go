package schema

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	strictjson "sigs.k8s.io/json"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/crdguard/crdguard/internal/core/fieldpath"
	"github.com/crdguard/crdguard/internal/core/jsonvalue"
	"github.com/crdguard/crdguard/internal/core/mutation"
)

// UnknownKey is a key of a manifest that the CRD type does not have.
type UnknownKey struct {
	At fieldpath.Pointer
	// Silent is set below items and additionalProperties, where even strict validation drops the key unseen.
	Silent bool
}

// DecodeError says which value of a manifest has the wrong type.
type DecodeError struct {
	At  fieldpath.Pointer
	Err error
}

func (e *DecodeError) Error() string { return e.Err.Error() }
func (e *DecodeError) Unwrap() error { return e.Err }

// Decode reads an apiextensions.k8s.io/v1 manifest as the API server does. It leaves the manifest unchanged.
// Any error is a *DecodeError.
func Decode(manifest map[string]any, release Release) (*CRD, []UnknownKey, error) {
	manifest = withReferencesFilled(manifest)
	shell, schemas := splitSchemas(manifest)
	var d decoder
	definition := &apiextensionsv1.CustomResourceDefinition{}
	d.strictly(shell, definition)
	for i := 0; i < len(schemas) && d.err == nil; i++ {
		if schemas[i] == nil {
			continue
		}
		versions := definition.Spec.Versions
		first := slices.IndexFunc(schemas[:i], func(s map[string]any) bool { return s != nil && jsonvalue.Equal(s, schemas[i]) })
		if first >= 0 {
			versions[i].Schema = versions[first].Schema
			continue
		}
		d.Trail = nil
		for _, key := range []string{"spec", "versions", strconv.Itoa(i), "schema", "openAPIV3Schema"} {
			d.PushKey(key)
		}
		root := d.schema(schemas[i])
		versions[i].Schema.OpenAPIV3Schema = &root
	}
	if d.err != nil {
		return nil, nil, d.err
	}
	slices.SortFunc(d.unknown, func(a, b UnknownKey) int { return slices.Compare(a.At, b.At) })
	c := newCRD(definition, release)
	c.Size = measure(shell, schemas, c)
	c.DroppedKeys = droppedKeys(manifest)
	return c, d.unknown, nil
}

// withReferencesFilled does what the namespace webhook does before the API server validates.
func withReferencesFilled(manifest map[string]any) map[string]any {
	filled := mutation.FillReferences(manifest)
	if len(filled.Edits) == 0 {
		return manifest
	}
	manifest = runtime.DeepCopyJSON(manifest)
	filled.Apply(manifest)
	return manifest
}

// splitSchemas takes the schemas out of a copy of the manifest. They are nearly all of it, and the
// CRD type's own decoder reads each of their bytes once more for every list or map above it.
func splitSchemas(manifest map[string]any) (shell map[string]any, schemas []map[string]any) {
	spec, _ := manifest["spec"].(map[string]any)
	versions, _ := spec["versions"].([]any)
	if len(versions) == 0 {
		return manifest, nil
	}
	shell, spec, versions = maps.Clone(manifest), maps.Clone(spec), slices.Clone(versions)
	shell["spec"], spec["versions"] = spec, versions
	schemas = make([]map[string]any, len(versions))
	for i := range versions {
		version, _ := versions[i].(map[string]any)
		holder, _ := version["schema"].(map[string]any)
		schemas[i], _ = holder["openAPIV3Schema"].(map[string]any)
		if schemas[i] != nil {
			version, holder = maps.Clone(version), maps.Clone(holder)
			delete(holder, "openAPIV3Schema")
			versions[i], version["schema"] = version, holder
		}
	}
	return shell, schemas
}

type decoder struct {
	fieldpath.Trail
	silent  bool
	unknown []UnknownKey
	err     *DecodeError
}

// strictly decodes with the API server's own decoder.
func (d *decoder) strictly(value map[string]any, into any) {
	encoded, err := json.Marshal(value)
	var unknown []error
	if err == nil {
		unknown, err = strictjson.UnmarshalStrict(encoded, into, strictjson.DisallowUnknownFields)
	}
	if err != nil {
		d.fail(value, err)
	}
	for _, each := range unknown {
		if keyed, ok := errors.AsType[strictjson.FieldError](each); ok {
			d.unknown = append(d.unknown, UnknownKey{d.Pointer().Key(fieldpath.Resolve(value, keyed.FieldPath())...), d.silent})
		}
	}
}

// fail keeps the error that comes first by place, so that the order of map keys does not choose it.
func (d *decoder) fail(value map[string]any, err error) {
	failure := &DecodeError{At: d.Pointer(), Err: err}
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		failure.At = failure.At.Key(fieldpath.Resolve(value, mismatch.Field)...)
		failure.Err = fmt.Errorf("%s must be %s, not %s", mismatch.Field, describeType(mismatch.Type), describeJSON(mismatch.Value))
	}
	if d.err == nil || slices.Compare(failure.At, d.err.At) < 0 {
		d.err = failure
	}
}

func describeType(t reflect.Type) string {
	switch t.Kind() {
	case reflect.String:
		return "a string"
	case reflect.Bool:
		return "true or false"
	case reflect.Slice:
		return "a list"
	case reflect.Map, reflect.Struct:
		return "a mapping"
	case reflect.Float64:
		return "a number"
	default:
		return "a whole number"
	}
}

func describeJSON(kind string) string {
	switch kind {
	case "array":
		return "a list"
	case "object":
		return "a mapping"
	case "bool":
		return "a boolean (YAML reads unquoted y, n, yes, no, on and off as one)"
	default:
		return "a " + kind
	}
}
