package main

import (
	"context"
	"fmt"
)

// mostGrowth is how much longer ten times the input may take.
const mostGrowth = 12

// axis is one way in which an input can be large.
type axis struct {
	name string
	// size is that of the smaller input.
	size int
	// specs returns the schema of spec in each version, with a bound on every value.
	specs func(size, bound int) []object
	// values returns the spec of each object. If it is nil, the axis is about CRDs.
	values func(size int) []object
}

var axes = []axis{
	{name: "fields", size: 400, specs: func(size, bound int) []object {
		return []object{withFields(size, func(int) object { return boundedText(bound) })}
	}},
	{name: "faults", size: 300, specs: func(size, bound int) []object {
		return []object{withFields(size, func(int) object { return object{"type": "string", "maxLength": bound, "pattern": "^a|b$"} })}
	}},
	{name: "defaults", size: 200, specs: func(size, bound int) []object {
		return []object{withFields(size, func(int) object { return object{"type": "string", "maxLength": bound, "default": "a"} })}
	}},
	{name: "depth", size: 11, specs: func(size, bound int) []object {
		nested := boundedText(bound)
		for range size {
			nested = object{"type": "object", "properties": object{"text": boundedText(bound), "below": nested}}
		}
		return []object{nested}
	}},
	{name: "versions", size: 10, specs: func(size, bound int) (specs []object) {
		for i := range size {
			spec := withFields(20, func(int) object { return boundedText(bound) })
			spec["description"] = fmt.Sprint("Version ", i)
			specs = append(specs, spec)
		}
		return specs
	}},
	{name: "rules", size: 100, specs: func(size, bound int) []object {
		return []object{withFields(size, func(i int) object {
			return object{"type": "integer", "x-kubernetes-validations": []any{object{"rule": fmt.Sprint("self < ", bound+i)}}}
		})}
	}},
	{name: "objects", size: 3000, specs: portList, values: func(size int) (specs []object) {
		for range size {
			specs = append(specs, withPorts(2))
		}
		return specs
	}},
	{name: "items", size: 5000, specs: portList, values: func(size int) []object { return []object{withPorts(size)} }},
}

func boundedText(bound int) object { return object{"type": "string", "maxLength": bound} }

func withFields(count int, schema func(i int) object) object {
	properties := object{}
	for i := range count {
		properties[fmt.Sprint("field", i)] = schema(i)
	}
	return object{"type": "object", "properties": properties}
}

func portList(_, bound int) []object {
	port := object{
		"type": "object", "required": []any{"name"}, "x-kubernetes-validations": []any{object{"rule": "self.number > 0"}},
		"properties": object{"name": boundedText(bound), "number": object{"type": "integer", "default": 80}},
	}
	ports := object{"type": "array", "maxItems": 100_000, "items": port, "x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": []any{"name"}}
	return []object{{"type": "object", "properties": object{"ports": ports}}}
}

func withPorts(count int) object {
	ports := make([]any, count)
	for i := range ports {
		ports[i] = object{"name": fmt.Sprint("p", i)}
	}
	return object{"ports": ports}
}

// growthWorkloads run each command on an input and, as its peer, on a tenth of that. The new CRD lowers every bound of the old.
func growthWorkloads() (all []workload) {
	for _, a := range axes {
		for _, name := range a.commandNames() {
			all = append(all, workload{"growth-" + a.name + "-" + name, "a tenth of it", target{growth: mostGrowth}, func(_ context.Context, in *inputs) []command {
				return []command{a.command(in, name, 10*a.size), a.command(in, name, a.size)}
			}})
		}
	}
	return all
}

func (a axis) commandNames() []string {
	if a.values != nil {
		return []string{"check", "diff", "preview"}
	}
	return []string{"check", "diff", "breaking", "fix", "sample"}
}

func (a axis) command(in *inputs, name string, size int) command {
	old, next := a.crd(in, size, 20), a.crd(in, size, 10)
	arguments := map[string][]string{
		"check": {"check", next}, "diff": {"diff", old, next}, "breaking": {"breaking", "--against", old, next},
		"fix": {"check", "--diff", "--unsafe-fixes", next}, "sample": {"sample", "--full", next},
	}
	if a.values != nil {
		objects := a.objects(in, size)
		arguments = map[string][]string{
			"check": {"check", "--crds", next, objects}, "diff": {"diff", old, next, "--objects", objects}, "preview": {"preview", "--crds", next, objects},
		}
	}
	return in.crdguard(arguments[name]...).failing()
}

func (a axis) crd(in *inputs, size, bound int) string {
	return in.made(fmt.Sprintf("%s-%d-crd-%d.yaml", a.name, size, bound), func(path string) error {
		var versions []any
		for i, spec := range a.specs(size, bound) {
			root := object{"type": "object", "properties": object{"spec": spec}}
			versions = append(versions, object{"name": fmt.Sprint("v", i+1), "served": true, "storage": i == 0, "schema": object{"openAPIV3Schema": root}})
		}
		return writeYAML(path, object{
			"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition", "metadata": object{"name": "widgets.example.com"},
			"spec": object{"group": "example.com", "scope": "Cluster", "names": object{"kind": "Widget", "plural": "widgets"}, "versions": versions},
		})
	})
}

func (a axis) objects(in *inputs, size int) string {
	return in.made(fmt.Sprintf("%s-%d-objects.yaml", a.name, size), func(path string) error {
		var objects []object
		for i, spec := range a.values(size) {
			objects = append(objects, object{"apiVersion": "example.com/v1", "kind": "Widget", "metadata": object{"name": fmt.Sprint("widget-", i)}, "spec": spec})
		}
		return writeYAML(path, objects...)
	})
}
