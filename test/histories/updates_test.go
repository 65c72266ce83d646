package histories

import "slices"

var versionNames = []string{"v1alpha1", "v1beta1", "v1", "v2", "v3"}

const mostVersions = 3

func firstDefinition(d dice) definition {
	first := &version{name: pick(d, versionNames[:3]...), served: true, storage: true, hasStatus: d.chance(0.75), schema: firstSchema(d)}
	if d.chance(0.25) {
		first.scale = randomScale(d)
	}
	for range d.IntN(4) {
		editSchemas(d, first.schema)
	}
	if d.dwellsOnDefaults && d.chance(0.5) {
		addRule(d, place{first.schema, field(first.schema, "spec"), []string{"spec"}})
	}
	return definition{first}
}

func randomScale(d dice) object {
	scale := object{"specReplicasPath": pick(d, ".spec.replicas", ".spec.replicas", ".spec.size"), "statusReplicasPath": ".status.replicas"}
	if d.chance(0.4) {
		scale["labelSelectorPath"] = pick(d, ".status.selector", ".spec.selector")
	}
	return scale
}

// randomUpdate returns a definition with one or two changes. The API server may refuse it.
func randomUpdate(d dice, current definition) definition {
	next := current.clone()
	if d.dwellsOnDefaults && len(next) == 1 {
		next = addVersion(d, next)
	}
	for range pick(d, 1, 1, 2) {
		switch roll := d.IntN(100); {
		case roll < 32:
			editSchemas(d, next.schemas()...)
		case roll < 55:
			editSchemas(d, pick(d, next...).schema)
		case roll < 69:
			next = addVersion(d, next)
		case roll < 79:
			moveStorage(next, pick(d, next...))
		case roll < 86:
			toggleServed(d, next)
		case roll < 92:
			next = removeVersion(d, next)
		default:
			changeSubresource(d, pick(d, next...))
		}
	}
	return next
}

func (d definition) schemas() []object {
	var schemas []object
	for _, v := range d {
		schemas = append(schemas, v.schema)
	}
	return schemas
}

func addVersion(d dice, current definition) definition {
	added := pick(d, current...).clone()
	added.name, added.served, added.storage = pick(d, versionNames...), true, false
	if len(current) == mostVersions || current.find(added.name) != nil {
		return current
	}
	for range d.IntN(3) {
		editSchemas(d, added.schema)
	}
	current = append(current, added)
	if d.chance(0.3) {
		moveStorage(current, added)
	}
	return current
}

func moveStorage(current definition, to *version) {
	for _, v := range current {
		v.storage = v == to
	}
}

func toggleServed(d dice, current definition) {
	v := pick(d, current...)
	// A history ends once nothing is served, so that is rare.
	if !v.served || len(current.served()) > 1 || d.chance(0.1) {
		v.served = !v.served
	}
}

func removeVersion(d dice, current definition) definition {
	removed := pick(d, current...)
	return slices.DeleteFunc(current, func(v *version) bool { return v == removed && !v.storage })
}

func changeSubresource(d dice, v *version) {
	switch {
	case d.chance(0.35):
		v.hasStatus = !v.hasStatus
	case v.scale != nil && d.chance(0.3):
		v.scale = nil
	default:
		v.scale = randomScale(d)
	}
}
