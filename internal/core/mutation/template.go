package mutation

import (
	"maps"
	"reflect"
	"slices"
	"time"
)

const restartAnnotation = "kubectl.kubernetes.io/restartedAt"

var containerLists = []string{"containers", "initContainers"}

// templateChanges says how the pod template changed, images first. It quotes no
// value but an image, since others may be secret. It is empty exactly when the
// write makes no new revision.
func templateChanges(next, old workload) []string {
	if !old.exists {
		return introduce("create", images(next.template))
	}
	if reflect.DeepEqual(next.template, old.template) {
		return nil
	}
	nextTemplate, oldTemplate := next.template, old.template
	if next.deployment {
		// Only the Deployment controller takes 1Gi and 1073741824 for the same revision.
		nextTemplate, oldTemplate = withPlainQuantities(nextTemplate), withPlainQuantities(oldTemplate)
		if reflect.DeepEqual(nextTemplate, oldTemplate) {
			return nil
		}
	}
	changes := slices.Concat(
		specChanges(asMap(nextTemplate["spec"]), asMap(oldTemplate["spec"])),
		metadataChanges(nextTemplate, oldTemplate),
	)
	if len(changes) == 0 {
		return []string{"template"}
	}
	return changes
}

// introduce puts a verb before the first item.
func introduce(verb string, items []string) []string {
	if len(items) == 0 {
		return []string{verb}
	}
	items[0] = verb + " " + items[0]
	return items
}

func images(template map[string]any) []string {
	var all []string
	for _, list := range containerLists {
		for _, container := range getList(template, "spec", list) {
			all = append(all, nameAndImage(container))
		}
	}
	return all
}

func nameAndImage(container any) string {
	return getString(container, "name") + "=" + getString(container, "image")
}

func specChanges(next, old map[string]any) []string {
	var newImages, others []string
	for _, list := range containerLists {
		listImages, listOthers := containerChanges(list, getList(next, list), getList(old, list))
		newImages, others = append(newImages, listImages...), append(others, listOthers...)
	}
	if len(newImages) > 0 {
		newImages = introduce("image", newImages)
	}
	fields := changedKeys(next, old)
	// The API server keeps serviceAccount equal to serviceAccountName.
	echoed := slices.Contains(fields, "serviceAccountName")
	fields = slices.DeleteFunc(fields, func(field string) bool {
		return slices.Contains(containerLists, field) || (echoed && field == "serviceAccount")
	})
	return slices.Concat(newImages, others, fields)
}

func containerChanges(list string, next, old []any) (newImages, others []string) {
	unmatched := make(map[string]map[string]any, len(old))
	for _, container := range old {
		unmatched[getString(container, "name")] = asMap(container)
	}
	for _, container := range next {
		name := getString(container, "name")
		before, existed := unmatched[name]
		delete(unmatched, name)
		if !existed {
			others = append(others, "add "+nameAndImage(container))
			continue
		}
		for _, field := range changedKeys(asMap(container), before) {
			if field == "image" {
				newImages = append(newImages, nameAndImage(container))
			} else {
				others = append(others, name+"."+field)
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(unmatched)) {
		others = append(others, "remove "+name)
	}
	if len(newImages)+len(others) == 0 && !reflect.DeepEqual(next, old) {
		others = []string{"reorder " + list}
	}
	return newImages, others
}

func metadataChanges(next, old map[string]any) []string {
	var changes []string
	for _, in := range []section{annotations, labels} {
		for _, key := range changedKeys(in.of(next), in.of(old)) {
			if in == annotations && key == restartAnnotation && restartedAt(next).After(restartedAt(old)) {
				changes = slices.Insert(changes, 0, "restart")
			} else {
				changes = append(changes, string(in)+"."+key)
			}
		}
	}
	return changes
}

// restartedAt tells a restart from a rollback to before one. It is zero if there was none.
func restartedAt(template map[string]any) time.Time {
	at, _ := time.Parse(time.RFC3339, getString(annotations.of(template), restartAnnotation))
	return at
}

func changedKeys(next, old map[string]any) []string {
	var keys []string
	for key, value := range next {
		if !reflect.DeepEqual(value, old[key]) {
			keys = append(keys, key)
		}
	}
	for key := range old {
		if _, kept := next[key]; !kept {
			keys = append(keys, key)
		}
	}
	slices.Sort(keys)
	return keys
}
