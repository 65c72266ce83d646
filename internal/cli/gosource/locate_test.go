package gosource_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/crdguard/crdguard/internal/cli/gosource"
	"github.com/crdguard/crdguard/test/fixture"
)

// module is written with ' for the backquote. Each line that a test looks for is unique.
var module = map[string]string{
	"go.mod":        "module example.com/op\n",
	"api/v1/doc.go": "// +groupName=example.com\npackage v1\n",
	"api/v1/types.go": `package v1

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"example.com/op/api/shared-types"
)

// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name=A
// +kubebuilder:printcolumn:name=B

// Widget has markers above its comment.
type Widget struct {
	metav1.TypeMeta 'json:",inline"'
	Spec *Spec 'json:"spec,omitempty"'
}

type (
	// +kubebuilder:validation:XValidation:message="a, rule=b", rule="self.size > 1"
	// +kubebuilder:validation:XValidation:rule='self.size > 2'
	// +kubebuilder:validation:ExactlyOneOf=size;zone
	Spec struct {
		common.Base 'json:",inline"'
		corev1.PodSpec 'json:",inline"'
		Hidden string 'json:"-"' // +kubebuilder:validation:Maximum=1
		Size int 'json:"size"'
		//+kubebuilder:validation:MaxItems=3
		// +kubebuilder:validation:items:MaxLength=4
		Hosts []common.Host 'json:"hosts"'
		Pools map[string]Pool 'json:"pools"'
		Volume corev1.Volume 'json:"volume"'
	}
)

type Pool struct {
	// +k8s:immutable
	Name string 'json:"name"'
	Next *Pool 'json:"next"'
}
`,
	"api/shared-types/types.go": `package common

// +kubebuilder:validation:Pattern='^a$'
type Host string

// +kubebuilder:validation:XValidation:rule="has(self.zone)"
type Base struct {
	// +kubebuilder:default=a
	Zone string 'json:"zone"'
}
`,
	"api/old/types.go":       "// +groupName=example.com\n// +versionName=v1beta1\npackage old\n\nimport v1 \"example.com/op/api/v1\"\n\ntype Widget v1.Widget\n",
	"another/v1/types.go":    "// +groupName=other.example.com\npackage v1\n\ntype Widget struct{}\n",
	"vendor/x/v1/types.go":   "// +groupName=example.com\npackage v1\n\ntype Widget struct{}\n",
	"controller/unparsed.go": "package controller\n\nfunc {",
}

func write(t *testing.T, files map[string]string) string {
	t.Helper()
	root := t.TempDir()
	for name, content := range files {
		path := filepath.Join(root, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(strings.ReplaceAll(content, "'", "`")), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return root
}

func open(t *testing.T, root string) *gosource.Tree {
	t.Helper()
	tree, err := gosource.Open(root)
	if err != nil {
		t.Fatal(err)
	}
	return tree
}

const generated = `versions:
- name: v1
  storage: true
  additionalPrinterColumns: [{name: A}, {name: B}]
  schema:
    openAPIV3Schema:
      properties:
        spec:
          x-kubernetes-validations:
          - rule: has(self.zone)
          - rule: self.size > 1
          - rule: self.size > 2
          - rule: "[has(self.size),has(self.zone)].filter(x,x==true).size() == 1"
          properties:
            pools: {additionalProperties: {properties: {name: {x-kubernetes-validations: [{rule: self == oldSelf}]}}}}
- {name: v1beta1}
- {name: v2}`

func TestLocate(t *testing.T) {
	const spec = "0.schema.openAPIV3Schema.properties.spec."
	manifest, root := fixture.Fragment(t, generated), write(t, module)
	for _, folder := range []string{root, filepath.Join(root, "api")} {
		tree := open(t, folder)
		for at, want := range map[string]string{
			"0":                                         "Widget struct {",
			"0.subresources.status":                     "+kubebuilder:subresource:status",
			"0.additionalPrinterColumns.1.name":         "+kubebuilder:printcolumn:name=B",
			spec + "x-kubernetes-validations.0.rule":    `+kubebuilder:validation:XValidation:rule="has(self.zone)"`,
			spec + "x-kubernetes-validations.1.rule":    `+kubebuilder:validation:XValidation:message="a, rule=b"`,
			spec + "x-kubernetes-validations.2":         "+kubebuilder:validation:XValidation:rule=`self.size > 2`",
			spec + "x-kubernetes-validations.3.rule":    "+kubebuilder:validation:ExactlyOneOf",
			spec + "properties.size.maximum":            "Size int",
			spec + "properties.zone.default":            "+kubebuilder:default=a",
			spec + "properties.hosts.maxItems":          "+kubebuilder:validation:MaxItems=3",
			spec + "properties.hosts.items.maxLength":   "+kubebuilder:validation:items:MaxLength=4",
			spec + "properties.hosts.items.pattern":     "+kubebuilder:validation:Pattern=",
			spec + "properties.hosts.items.format":      "Hosts []common.Host",
			spec + "properties.volume.properties.name":  "k8s.io/api/core/v1.Volume at Volume corev1.Volume",
			spec + "properties.containers.items.format": "k8s.io/api/core/v1.PodSpec at corev1.PodSpec",

			spec + "properties.hosts.items.allOf.1.pattern":                                                "+kubebuilder:validation:Pattern=",
			spec + "properties.pools.additionalProperties.properties.next.properties.next":                 "Next *Pool",
			spec + "properties.pools.additionalProperties.properties.name.x-kubernetes-validations.0.rule": "+k8s:immutable",
			"1.schema.openAPIV3Schema.properties.spec.properties.size":                                     "Size int",
		} {
			source := tree.Locate(manifest, strings.Split("spec.versions."+at, "."))
			if source == nil {
				t.Fatalf("%s: no place", at)
			}
			content, err := os.ReadFile(source.File)
			if err != nil {
				t.Fatal(err)
			}
			got := strings.Split(string(content), "\n")[source.Line-1][source.Column-1:]
			if source.ForeignType != "" {
				got = source.ForeignType + " at " + got
			}
			if !strings.HasPrefix(got, want) {
				t.Errorf("%s: got %q, want %q", at, got, want)
			}
		}
		if source := tree.Locate(manifest, []string{"spec", "versions", "2"}); source != nil || tree.Err() != nil {
			t.Errorf("a version without a type is at %v, with error %v", source, tree.Err())
		}
	}
}

func TestAnAPIThatDoesNotParseIsAnError(t *testing.T) {
	tree := open(t, write(t, map[string]string{"v1/types.go": "// +groupName=example.com\npackage v1\n\ntype Widget struct {"}))
	if tree.HasKind(fixture.Fragment(t, generated)) || tree.Err() == nil || !strings.Contains(tree.Err().Error(), "types.go:4") {
		t.Errorf("got the error %v", tree.Err())
	}
}
