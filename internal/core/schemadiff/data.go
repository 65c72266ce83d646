package schemadiff

import (
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/util/json"

	"github.com/crdguard/crdguard/internal/core/schema"
)

// This file makes the JSON values of Change.Old and Change.New. They hold nothing in which a file and a
// cluster differ.

// asJSON returns a part of a CRD as a JSON value.
func asJSON(part any) any {
	var value any
	if encoded, err := json.Marshal(part); err == nil {
		_ = json.Unmarshal(encoded, &value) // What was just encoded decodes.
	}
	return value
}

// schemaData returns the whole schema of a field, without docs.
func schemaData(v *schema.Version, n *schema.Node) any {
	data := asJSON(sourceOf(v, n))
	removeDocs(data)
	return data
}

// junctorData returns allOf, anyOf, oneOf or not of a field, or nil.
func junctorData(v *schema.Version, n *schema.Node, keyword string) any {
	source := sourceOf(v, n)
	junctors, _ := asJSON(apiextensionsv1.JSONSchemaProps{AllOf: source.AllOf, AnyOf: source.AnyOf, OneOf: source.OneOf, Not: source.Not}).(map[string]any)
	return junctors[keyword]
}

// sourceOf returns a field's schema as the manifest has it. An implicit field has an empty one.
func sourceOf(v *schema.Version, n *schema.Node) apiextensionsv1.JSONSchemaProps {
	if !v.Usable() {
		return apiextensionsv1.JSONSchemaProps{}
	}
	source := *v.Schema.OpenAPIV3Schema
	for _, step := range n.Path() {
		switch step.Step {
		case schema.Item:
			source = *source.Items.Schema
		case schema.MapValue:
			source = *source.AdditionalProperties.Schema
		case schema.Property, schema.Root:
			source = source.Properties[step.Name]
		}
	}
	return source
}

func removeDocs(data any) {
	keywords, isSchema := data.(map[string]any)
	if !isSchema {
		return
	}
	for _, doc := range []string{"description", "title", "example", "externalDocs"} {
		delete(keywords, doc)
	}
	properties, _ := keywords["properties"].(map[string]any)
	for _, property := range properties {
		removeDocs(property)
	}
	removeDocs(keywords["items"])
	removeDocs(keywords["additionalProperties"])
}

func versionData(v *schema.Version) any {
	return map[string]any{
		"name": v.Name, "served": v.Served, "schema": schemaData(v, v.Root()),
		"status": v.HasStatus(), "scale": asJSON(v.Scale()),
	}
}

func ruleData(r *schema.Rule) any {
	return map[string]any{"on": asJSON(r.Node.Steps()), "rule": r.Rule, "optionalOldSelf": r.RunsWithoutOld()}
}

// conversionData leaves out the caBundle and the Service's namespace, which tools inject.
func conversionData(c *schema.CRD) any {
	conversion := c.Definition.Spec.Conversion
	data := map[string]any{"strategy": string(conversion.Strategy)}
	if !c.ConvertsByWebhook() || conversion.Webhook == nil || conversion.Webhook.ClientConfig == nil {
		return data
	}
	client := conversion.Webhook.ClientConfig.DeepCopy()
	client.CABundle = nil
	if client.Service != nil {
		client.Service.Namespace = ""
	}
	data["clientConfig"] = asJSON(client)
	return data
}
