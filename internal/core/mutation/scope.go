package mutation

import runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"

//go:generate go run ../../../hack/scopes

// Scope says whether the objects of a kind live in a namespace.
type Scope int

// ScopeUnknown is the zero value, so cmp.Or picks the first source that knows a kind.
const (
	ScopeUnknown Scope = iota
	ScopeNamespaced
	ScopeCluster
)

// BuiltInScope returns the scope of a kind that Kubernetes itself serves, in any version.
func BuiltInScope(kind runtimeschema.GroupKind) Scope { return builtInScope(kind.String()) }
