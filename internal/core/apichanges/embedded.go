package apichanges

import (
	"cmp"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	policyv1 "k8s.io/api/policy/v1"

	"github.com/crdguard/crdguard/internal/core/schema"
)

// builtInType is a Go type of Kubernetes' own API, by the names of its JSON fields.
type builtInType struct {
	name   string
	fields map[string]bool
}

// fewestFields keeps types such as {name, key} out, which any API may have by chance.
const fewestFields = 3

var builtInTypes = sync.OnceValue(func() []builtInType {
	found := map[reflect.Type]builtInType{}
	for _, embedded := range []any{
		corev1.ServiceSpec{}, corev1.PersistentVolumeClaim{}, appsv1.DeploymentSpec{}, appsv1.StatefulSetSpec{}, appsv1.DaemonSetSpec{},
		batchv1.CronJobSpec{}, networkingv1.IngressSpec{}, networkingv1.NetworkPolicySpec{},
		autoscalingv2.HorizontalPodAutoscalerSpec{}, policyv1.PodDisruptionBudgetSpec{},
	} {
		collect(reflect.TypeOf(embedded), found)
	}
	return slices.SortedFunc(maps.Values(found), func(a, b builtInType) int { return cmp.Compare(a.name, b.name) })
})

// collect adds a type and those in its fields, and returns the names of its fields.
func collect(t reflect.Type, found map[reflect.Type]builtInType) map[string]bool {
	for t.Kind() == reflect.Pointer || t.Kind() == reflect.Slice || t.Kind() == reflect.Map {
		t = t.Elem()
	}
	if known, seen := found[t]; seen || t.Kind() != reflect.Struct {
		return known.fields
	}
	fields := map[string]bool{}
	found[t] = builtInType{t.Name(), fields}
	for field := range t.Fields() {
		tag, tagged := field.Tag.Lookup("json")
		if !tagged {
			continue
		}
		below := collect(field.Type, found)
		if name, _, _ := strings.Cut(tag, ","); name == "" {
			maps.Copy(fields, below)
		} else {
			fields[name] = true
		}
	}
	return fields
}

// EmbeddedType returns the outermost of a field and its ancestors that is one of Kubernetes' own types, with that
// type's name. It goes by the names of fields, and allows for those that another release has or lacks.
func EmbeddedType(n *schema.Node) (holder *schema.Node, name string) {
	for _, step := range n.Path() {
		if name := builtInName(step); name != "" && step.Parent.Step != schema.Root {
			return step, name
		}
	}
	return nil, ""
}

func builtInName(n *schema.Node) (name string) {
	if len(n.Children) < fewestFields {
		return ""
	}
	// best is the share of all names, of the field and of the type, that both have.
	best := 0.6
	for _, t := range builtInTypes() {
		shared := 0
		for _, child := range n.Children {
			if t.fields[child.Name] {
				shared++
			}
		}
		share := float64(shared) / float64(len(n.Children)+len(t.fields)-shared)
		if shared >= fewestFields && share > best {
			name, best = t.name, share
		}
	}
	return name
}
