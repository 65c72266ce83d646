package celrule

import (
	"strings"
	"sync"

	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel/model"
	servercel "k8s.io/apiserver/pkg/cel"
	"k8s.io/apiserver/pkg/cel/common"

	"github.com/crdguard/crdguard/internal/core/schema"
)

// valueSchema returns the schema by which values of the node are shown to rules.
func valueSchema(n *schema.Node) *view {
	if n.IsResource() {
		return viewOf(n).resource()
	}
	return viewOf(n)
}

// Correlate pairs the parts of a value of n with those of its old value, as ratcheting needs.
func Correlate(n *schema.Node, value, old any) *common.CorrelatedObject {
	return common.NewCorrelatedObject(value, old, viewOf(n))
}

func viewOf(n *schema.Node) *view {
	forms := formsOf(n)
	forms.viewOnce.Do(func() { forms.view = newView(&n.Structural) })
	return forms.view
}

// view is the API server's schema adapter with its answers remembered. The original copies all of an
// object's properties twice each time a rule reads one.
type view struct {
	model.Structural
	properties func() map[string]common.Schema
	items      func() *view
	values     func() common.SchemaOrBool
	resource   func() *view

	// isPlainObject is set for an object with properties that is no embedded resource. Only then is there a byIdentifier.
	isPlainObject bool
	byIdentifier  func() map[string]namedView
}

type namedView struct {
	name   string
	schema *view
}

func newView(s *structuralschema.Structural) *view {
	v := &view{Structural: model.Structural{Structural: s}}
	v.properties = sync.OnceValue(func() map[string]common.Schema {
		if s.Properties == nil {
			return nil
		}
		properties := make(map[string]common.Schema, len(s.Properties))
		for name, property := range s.Properties {
			properties[name] = newView(&property)
		}
		return properties
	})
	v.items = sync.OnceValue(func() *view {
		if s.Items == nil {
			return nil
		}
		return newView(s.Items)
	})
	v.values = sync.OnceValue(func() common.SchemaOrBool {
		if s.AdditionalProperties == nil || s.AdditionalProperties.Structural == nil {
			return v.Structural.AdditionalProperties()
		}
		return valuesView{newView(s.AdditionalProperties.Structural)}
	})
	v.resource = sync.OnceValue(func() *view { return newView(model.WithTypeAndObjectMeta(s)) })
	v.isPlainObject = s.Type == "object" && s.Properties != nil && !s.XEmbeddedResource && !s.XIntOrString
	if v.isPlainObject {
		v.byIdentifier = sync.OnceValue(v.indexByIdentifier)
	}
	return v
}

// indexByIdentifier has each property under the spellings that the API server reads as its name.
func (v *view) indexByIdentifier() map[string]namedView {
	index := make(map[string]namedView, len(v.properties()))
	for name, property := range v.properties() {
		named := namedView{name, property.(*view)}
		if !strings.Contains(name, "__") {
			index[name] = named
		}
		if escaped, ok := servercel.Escape(name); ok && escaped != name && schema.Unescape(escaped) == name {
			index[escaped] = named
		}
	}
	return index
}

func (v *view) Items() common.Schema {
	if items := v.items(); items != nil {
		return items
	}
	return nil
}

func (v *view) Properties() map[string]common.Schema      { return v.properties() }
func (v *view) AdditionalProperties() common.SchemaOrBool { return v.values() }
func (v *view) WithTypeAndObjectMeta() common.Schema      { return v.resource() }

type valuesView struct{ schema common.Schema }

func (v valuesView) Schema() common.Schema { return v.schema }
func (valuesView) Allows() bool            { return true }
