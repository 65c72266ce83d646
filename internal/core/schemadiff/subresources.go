package schemadiff

import (
	"fmt"
	"math"
	"slices"

	"github.com/crdguard/crdguard/internal/core/fieldpath"
	"github.com/crdguard/crdguard/internal/core/schema"
)

// compareSubresources compares what a version that is served before and after offers beside its schema.
func (u *update) compareSubresources(old, next *schema.Version) {
	u.compareStatus(old, next)
	u.changes = append(u.changes, u.scaleChanges(old, next)...)
	for _, field := range old.SelectableFields {
		if !slices.Contains(next.SelectableFields, field) {
			path := schema.ScalePath(field.JSONPath)
			u.changes = append(u.changes, Change{
				Kind: Clients, Version: next.Name, Path: path, Keyword: "selectableFields", Old: field.JSONPath, BreaksClients: true,
				Description: fmt.Sprintf("%s is no longer selectable, so field selectors on it are refused", path),
				At:          next.At().Key("selectableFields"),
			})
		}
	}
}

func (u *update) compareStatus(old, next *schema.Version) {
	if old.HasStatus() == next.HasStatus() {
		return
	}
	c := Change{
		Kind: Subresource, Version: next.Name, Path: fieldpath.Pointer{"status"}, Keyword: "status",
		Old: old.HasStatus(), New: next.HasStatus(), BreaksClients: true,
		Description: "the status subresource is removed, so writes to it get 404", At: next.At().Key("subresources"),
	}
	if next.HasStatus() {
		c.Description, c.At = "the status subresource is added, so a status in a plain write is ignored", c.At.Key("status")
		c.BreaksClients = old.Root().Property("status") != nil || !old.Root().Closed()
		// A create drops the status before the object is validated.
		if status := next.Root().Property("status"); status != nil && c.BreaksClients {
			if status.Required() || isConstrainedFromAbove(status) || u.isSeenByRule(status) {
				c.Effects = Invalidates
			}
		}
	}
	u.changes = append(u.changes, c)
}

// scaleField is one of the paths of a scale subresource.
type scaleField struct{ keyword, path string }

const selectorKeyword = "labelSelectorPath"

func scaleFields(v *schema.Version) []scaleField {
	scale := v.Scale()
	if scale == nil {
		return nil
	}
	fields := []scaleField{{"specReplicasPath", scale.SpecReplicasPath}, {"statusReplicasPath", scale.StatusReplicasPath}}
	if scale.LabelSelectorPath != nil {
		fields = append(fields, scaleField{selectorKeyword, *scale.LabelSelectorPath})
	}
	return fields
}

// scaleChanges has a change for each path that is new. The API server checks the values there on every write.
func (u *update) scaleChanges(old, next *schema.Version) []Change {
	before, after := scaleFields(old), scaleFields(next)
	change := func(field scaleField, description string) Change {
		return Change{
			Kind: Subresource, Version: next.Name, Path: schema.ScalePath(field.path), Keyword: field.keyword,
			Old: asJSON(old.Scale()), New: asJSON(next.Scale()), Description: description, At: next.At().Key("subresources"),
		}
	}
	var changes []Change
	if len(before) > len(after) {
		c := change(before[len(after)], "the scale subresource loses its labelSelectorPath, which autoscalers need")
		if len(after) == 0 {
			c.Description = "the scale subresource is removed, so kubectl scale and autoscalers get 404"
		}
		c.BreaksClients = true
		changes = append(changes, c)
	}
	for i, field := range after {
		if slices.Contains(before, field) {
			continue
		}
		c := change(field, fmt.Sprintf("the scale subresource gets the %s %s", field.keyword, field.path))
		c.At = c.At.Key("scale", field.keyword)
		if i < len(before) {
			c.Description = fmt.Sprintf("the scale subresource changes its %s from %s to %s", field.keyword, before[i].path, field.path)
			c.BreaksClients = true
		}
		if !u.suitsScale(old, next, field) {
			c.Effects = Invalidates
		}
		changes = append(changes, c)
	}
	return changes
}

// suitsScale reports whether every stored object has nothing at a path, or a value that the subresource takes.
func (u *update) suitsScale(old, next *schema.Version, field scaleField) bool {
	path := schema.ScalePath(field.path)
	if n, rest := next.Root().Follow(path); len(rest) == 0 && n.HasDefault() && !field.takes(n.Default.Object) {
		return false
	}
	return !slices.ContainsFunc(append(u.storedBefore(), old), func(v *schema.Version) bool {
		n, rest := v.Root().Follow(path)
		isBelowList := n.Nearest(func(above *schema.Node) bool { return above.Step == schema.Item }) != nil
		switch {
		case isBelowList:
			return true
		case len(rest) > 0:
			return !n.Closed()
		case field.keyword == selectorKeyword:
			return n.Type != "string" || n.Nullable
		default:
			return !holdsReplicas(n)
		}
	})
}

func holdsReplicas(n *schema.Node) bool {
	limits := n.Limits
	isBounded := limits.Format == "int32" || limits.Maximum != nil && *limits.Maximum <= math.MaxInt32
	return n.Type == "integer" && !n.Nullable && limits.Minimum != nil && *limits.Minimum >= 0 && isBounded
}

func (f scaleField) takes(value any) bool {
	if f.keyword == selectorKeyword {
		_, isString := value.(string)
		return isString
	}
	replicas, isWhole := value.(int64)
	return isWhole && replicas >= 0 && replicas <= math.MaxInt32
}

// breaksScale reports whether a value of a field holds something that the version's scale subresource refuses.
func breaksScale(v *schema.Version, n *schema.Node, value any) bool {
	return slices.ContainsFunc(scaleFields(v), func(field scaleField) bool {
		path := schema.ScalePath(field.path)
		if !path.Within(n.Steps()) {
			return false
		}
		scaled, found := path[len(n.Steps()):].Get(value)
		return found && !field.takes(scaled)
	})
}

// scaleFieldsIn returns the paths of the version's scale subresource that lead to a field or into it.
func scaleFieldsIn(v *schema.Version, n *schema.Node) []scaleField {
	return slices.DeleteFunc(scaleFields(v), func(field scaleField) bool { return !schema.ScalePath(field.path).Within(n.Steps()) })
}
