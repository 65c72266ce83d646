package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	kubeyaml "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/yaml"
)

type object = map[string]any

// readCRDs returns the CRDs in a file, or in all files below a folder.
func readCRDs(root string) ([]object, error) {
	var crds []object
	err := filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		text, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		decoder := kubeyaml.NewYAMLToJSONDecoder(bytes.NewReader(text))
		for {
			var document unstructured.Unstructured
			switch err := decoder.Decode(&document); {
			case errors.Is(err, io.EOF):
				return nil
			case err != nil:
				return fmt.Errorf("%s: %w", path, err)
			case document.GetKind() == "CustomResourceDefinition":
				crds = append(crds, document.Object)
			}
		}
	})
	return crds, err
}

func writeYAML(path string, objects ...object) error {
	var text []byte
	for _, o := range objects {
		document, err := yaml.Marshal(o)
		if err != nil {
			return err
		}
		text = append(append(text, "---\n"...), document...)
	}
	return writeFile(path, text)
}

func writeFile(path string, text []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o750); err != nil {
		return err
	}
	return os.WriteFile(path, text, 0o600)
}

// at returns the map at a path that must exist.
func at(o object, path ...string) object {
	for _, key := range path {
		o = o[key].(object)
	}
	return o
}

func versionsOf(crd object) []object {
	var versions []object
	for _, version := range at(crd, "spec")["versions"].([]any) {
		versions = append(versions, version.(object))
	}
	return versions
}

func schemaOf(version object) object { return at(version, "schema", "openAPIV3Schema") }

// walk visits every map in a value, innermost first.
func walk(value any, visit func(object)) {
	switch value := value.(type) {
	case object:
		for _, item := range value {
			walk(item, visit)
		}
		visit(value)
	case []any:
		for _, item := range value {
			walk(item, visit)
		}
	}
}
