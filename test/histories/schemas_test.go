package histories

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

const (
	rulesKeyword    = "x-kubernetes-validations"
	preserveKeyword = "x-kubernetes-preserve-unknown-fields"
	// heartbeat is the field of the status that a status write changes. No edit touches it.
	heartbeat = "heartbeat"
)

func typed(name string) object { return object{"type": name} }

func shortString() object { return object{"type": "string", "maxLength": int64(16)} }

func objectOf(properties object) object { return object{"type": "object", "properties": properties} }

func listOf(items object) object {
	return object{"type": "array", "maxItems": int64(8), "items": items}
}

// knownFields returns the fields that an object at a path can be given.
func knownFields(path []string) object {
	switch strings.Join(path, ".") {
	case "spec":
		return object{
			"replicas": typed("integer"), "size": typed("integer"), "ratio": typed("number"), "paused": typed("boolean"),
			"mode": shortString(), "zone": shortString(), "tags": listOf(shortString()),
			"ports":    listOf(objectOf(object{"name": shortString(), "port": typed("integer")})),
			"selector": object{"type": "object", "maxProperties": int64(8), "additionalProperties": shortString()},
			"storage":  objectOf(object{"class": shortString(), "size": typed("integer")}),
			"config":   object{"type": "object", preserveKeyword: true},
		}
	case "status":
		return object{"phase": shortString(), "replicas": typed("integer"), "selector": shortString(), "ready": typed("boolean")}
	default:
		return object{"name": shortString(), "class": shortString(), "port": typed("integer"), "size": typed("integer")}
	}
}

func firstSchema(d dice) object {
	someOf := func(part string) object {
		fields := knownFields([]string{part})
		for _, name := range sortedKeys(fields) {
			if name != "replicas" && (d.chance(0.6) || d.dwellsOnDefaults && d.chance(0.7)) {
				delete(fields, name)
			}
		}
		return objectOf(fields)
	}
	root := objectOf(object{"spec": someOf("spec"), "status": someOf("status")})
	asObject(field(root, "status")["properties"])[heartbeat] = typed("integer")
	return root
}

// pathsBelow returns the path of a schema and of every field below it.
func pathsBelow(schema object, path ...string) [][]string {
	paths := [][]string{path}
	for _, name := range sortedKeys(asObject(schema["properties"])) {
		if name != heartbeat {
			paths = append(paths, pathsBelow(field(schema, name), slices.Concat(path, []string{name})...)...)
		}
	}
	if schema["items"] != nil || schema["additionalProperties"] != nil {
		paths = append(paths, pathsBelow(field(schema, "*"), slices.Concat(path, []string{"*"})...)...)
	}
	return paths
}

// place is a field that an edit is made at.
type place struct {
	root, schema object
	path         []string
}

// schemaEdits may make a schema that the API server refuses, or leave it as it is. The common ones are listed twice.
var schemaEdits = []func(dice, place){
	addField, addField, removeField, toggleRequired, setDefault, setDefault, dropKeyword, dropKeyword,
	setLimit, setLimit, addRule, addRule, addRule, changeType, changeShape,
}

// editSchemas makes the same random edit to each schema that has the field.
func editSchemas(d dice, roots ...object) {
	paths := slices.Concat(pathsBelow(field(roots[0], "spec"), "spec"), [][]string{{"spec"}})
	if d.chance(0.15) {
		paths = pathsBelow(field(roots[0], "status"), "status")
	}
	path, edit, seed := pick(d, paths...), pick(d, schemaEdits...), d.Uint64()
	if d.dwellsOnDefaults && d.chance(0.7) {
		edit = pick(d, addField, removeField, setDefault, setDefault, dropDefault, addRule, toggleRequired)
	}
	for _, root := range roots {
		if schema := field(root, path...); schema != nil {
			edit(newDice(seed), place{root, schema, path})
		}
	}
}

// holder returns the object that has the field, or the field itself if it is spec or status, and the field's name.
func (p place) holder() (place, string) {
	for len(p.path) > 1 && p.path[len(p.path)-1] == "*" {
		p.path = p.path[:len(p.path)-1]
	}
	if len(p.path) == 1 {
		return p, ""
	}
	above := p.path[:len(p.path)-1]
	return place{p.root, field(p.root, above...), above}, p.path[len(p.path)-1]
}

func addField(d dice, p place) {
	if p.schema["type"] != "object" || p.schema["additionalProperties"] != nil {
		p, _ = p.holder()
	}
	known := knownFields(p.path)
	name := pick(d, sortedKeys(known)...)
	if p.schema["properties"] == nil {
		p.schema["properties"] = object{}
	}
	if field(p.schema, name) != nil {
		return
	}
	asObject(p.schema["properties"])[name] = known[name]
	added := place{p.root, field(p.schema, name), slices.Concat(p.path, []string{name})}
	for _, more := range []func(dice, place){setDefault, setLimit, addRule, toggleRequired} {
		if d.chance(0.25) {
			more(d, added)
		}
	}
}

func removeField(_ dice, p place) {
	holder, name := p.holder()
	if name == "" {
		return
	}
	delete(asObject(holder.schema["properties"]), name)
	removeFrom(holder.schema, "required", func(required any) bool { return required == name })
	for depth := range len(holder.path) + 1 {
		removeFrom(field(p.root, holder.path[:depth]...), rulesKeyword, func(rule any) bool { return strings.Contains(fmt.Sprint(rule), name) })
	}
}

func removeFrom(schema object, keyword string, remove func(any) bool) {
	schema[keyword] = slices.DeleteFunc(asList(schema[keyword]), remove)
	if len(asList(schema[keyword])) == 0 {
		delete(schema, keyword)
	}
}

func toggleRequired(_ dice, p place) {
	holder, name := p.holder()
	switch required := asList(holder.schema["required"]); {
	case name == "":
	case slices.Contains(required, any(name)):
		removeFrom(holder.schema, "required", func(other any) bool { return other == name })
	default:
		holder.schema["required"] = append(required, name)
	}
}

func setDefault(d dice, p place) {
	if len(p.path) > 1 && p.path[len(p.path)-1] != "*" {
		p.schema["default"] = randomValue(d, p.schema)
	}
}

func dropDefault(_ dice, p place) { delete(p.schema, "default") }

// dropKeyword takes a default or a constraint from the field or from the nearest one around it that has any.
func dropKeyword(d dice, p place) {
	for depth := len(p.path); depth >= 0; depth-- {
		schema := field(p.root, p.path[:depth]...)
		keywords := slices.DeleteFunc([]string{
			"default", "enum", "minimum", "maximum", "multipleOf", "minLength", "pattern", "minItems", "required", "not", "anyOf", "nullable", rulesKeyword,
		}, func(keyword string) bool { return schema[keyword] == nil })
		if len(keywords) > 0 {
			delete(schema, pick(d, keywords...))
			return
		}
	}
}

func setLimit(d dice, p place) {
	small := int64(1 + d.IntN(3))
	switch p.schema["type"] {
	case "integer", "number":
		maps.Copy(p.schema, pick(d, object{"minimum": small - 1}, object{"maximum": small * 3}, object{"multipleOf": small}))
	case "string":
		maps.Copy(p.schema, pick(d,
			object{"enum": []any{"a", pick(d, words...), pick(d, words...)}}, object{"maxLength": small + 1},
			object{"minLength": small}, object{"pattern": pick(d, "^[a-z]+$", "^a")}))
	case "array":
		maps.Copy(p.schema, pick(d, object{"maxItems": small}, object{"minItems": int64(1)}))
	case "object":
		names := sortedKeys(asObject(p.schema["properties"]))
		if len(names) > 0 {
			first, second := pick(d, names...), pick(d, names...)
			maps.Copy(p.schema, pick(d,
				object{"not": object{"required": []any{first, second}}}, object{"maxProperties": small + 2},
				object{"anyOf": []any{object{"required": []any{first}}, object{"required": []any{second}}}}))
		}
	}
}

// addRule adds a rule about the field: on the field itself, on the object that has it, or on the root.
func addRule(d dice, p place) {
	holder, name := p.holder()
	rule, on := object{}, p.schema
	switch roll := d.IntN(10); {
	case name == "" || roll < 3:
		rule["rule"] = pick(d, "self == oldSelf", condition(d, "self", p.schema))
	case roll < 4:
		rule["rule"] = fmt.Sprintf("oldSelf.hasValue() || %s", condition(d, "self", p.schema))
		rule["optionalOldSelf"] = true
	case roll < 6 && len(holder.path) == 1:
		subject := "self." + holder.path[0] + "." + name
		on = p.root
		rule["rule"] = fmt.Sprintf(pick(d, "!has(self.%[1]s) || !has(%[2]s) || %[3]s", "!has(self.%[1]s) || %[3]s", "has(self.%[1]s)"),
			holder.path[0], subject, condition(d, subject, field(holder.schema, name)))
	default:
		on = holder.schema
		rule["rule"] = fmt.Sprintf(pick(d,
			"!has(self.%[1]s) || %[2]s", "%[2]s", "!has(self.%[1]s) || has(self.%[3]s)", "!(has(self.%[1]s) && has(self.%[3]s))",
			"self.%[1]s == oldSelf.%[1]s", "has(self.%[1]s) == has(oldSelf.%[1]s)", "!has(oldSelf.%[1]s) || has(self.%[1]s)"),
			name, condition(d, "self."+name, field(holder.schema, name)), pick(d, sortedKeys(asObject(holder.schema["properties"]))...))
	}
	on[rulesKeyword] = append(asList(on[rulesKeyword]), rule)
}

func condition(d dice, subject string, schema object) string {
	switch {
	case schema["type"] == "integer":
		return subject + pick(d, " >= 0", " >= 1", " < 10", " != 2")
	case schema["type"] == "number":
		return subject + " < 5.0"
	case schema["type"] == "string":
		return subject + pick(d, " != 'fast'", ".size() < 4", " in ['a', 'east']")
	case schema["type"] == "boolean":
		return pick(d, subject, "!"+subject)
	case schema["type"] == "array":
		return subject + pick(d, ".size() <= 2", ".all(item, "+condition(d, "item", field(schema, "*"))+")")
	case schema["additionalProperties"] != nil:
		return pick(d, "'app' in "+subject, subject+".size() < 2")
	case len(asObject(schema["properties"])) > 0:
		return "has(" + subject + "." + pick(d, sortedKeys(asObject(schema["properties"]))...) + ")"
	default:
		return "true"
	}
}

func changeType(d dice, p place) {
	if p.schema["type"] == "object" || p.schema["type"] == "array" {
		return
	}
	clear(p.schema)
	maps.Copy(p.schema, pick(d, typed("integer"), typed("number"), shortString(), object{"x-kubernetes-int-or-string": true}))
}

// changeShape changes what is pruned, or what counts as a duplicate.
func changeShape(_ dice, p place) {
	switch {
	case p.schema["type"] == "array" && field(p.schema, "*", "name") != nil:
		p.schema["x-kubernetes-list-type"], p.schema["x-kubernetes-list-map-keys"] = "map", []any{"name"}
		field(p.schema, "*")["required"] = []any{"name"}
	case p.schema["type"] == "array":
		p.schema["x-kubernetes-list-type"] = "set"
	case p.schema[preserveKeyword] != nil:
		delete(p.schema, preserveKeyword)
	case p.schema["type"] == "object":
		p.schema[preserveKeyword] = true
	default:
		p.schema["nullable"] = true
	}
}

var words = []any{"a", "ab", "east", "fast", "X1"}

// randomValue returns a value of the schema's type. It may break the schema's other constraints.
func randomValue(d dice, schema object) any {
	if enum := asList(schema["enum"]); len(enum) > 0 {
		return pick(d, enum...)
	}
	switch schema["type"] {
	case "string":
		return pick(d, words...)
	case "boolean":
		return d.chance(0.5)
	case "number":
		return pick[any](d, 0.5, int64(2), 7.5)
	case "array":
		items := []any{}
		for range d.IntN(4) {
			items = append(items, randomValue(d, field(schema, "*")))
		}
		return items
	case "object":
		return randomObject(d, schema)
	default:
		return pick[int64](d, -1, 0, 1, 2, 3, 3, 6, 6, 12)
	}
}

func randomObject(d dice, schema object) object {
	value := object{}
	for _, name := range sortedKeys(asObject(schema["properties"])) {
		switch property := field(schema, name); {
		case property["nullable"] == true && d.chance(0.3):
			value[name] = nil
		case d.chance(0.6) || slices.Contains(asList(schema["required"]), any(name)):
			value[name] = randomValue(d, property)
		}
	}
	if schema["additionalProperties"] != nil && d.chance(0.8) {
		value[pick(d, "app", "tier")] = randomValue(d, field(schema, "*"))
	}
	if extra := pick(d, "extra", "class"); schema[preserveKeyword] != nil && field(schema, extra) == nil && d.chance(0.7) {
		value[extra] = pick(d, words...)
	}
	return value
}
