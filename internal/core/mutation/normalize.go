package mutation

import (
	"fmt"
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
)

// rewrite copies a value, replacing the value of each map key, innermost first,
// by what change returns for it. A key is dropped if that is nil. parent is the
// key under which the map, or the list that it is in, stands.
func rewrite(value any, parent string, change func(parent, key string, value any) any) any {
	switch value := value.(type) {
	case map[string]any:
		copied := make(map[string]any, len(value))
		for key, item := range value {
			if item = change(parent, key, rewrite(item, key, change)); item != nil {
				copied[key] = item
			}
		}
		return copied
	case []any:
		copied := make([]any, len(value))
		for i, item := range value {
			copied[i] = rewrite(item, parent, change)
		}
		return copied
	default:
		return value
	}
}

// quantityPattern keeps out huge exponents, on which ParseQuantity takes minutes.
var quantityPattern = regexp.MustCompile(`^[0-9.]{1,32}([a-zA-Z]{0,2}|[eE][-+]?[0-9]{1,2})$`)

// withPlainQuantities writes each quantity in one notation.
func withPlainQuantities(template map[string]any) map[string]any {
	return asMap(rewrite(template, "", func(parent, key string, value any) any {
		if parent != "limits" && parent != "requests" && parent != "overhead" && key != "sizeLimit" && key != "divisor" {
			return value
		}
		text := fmt.Sprint(value)
		if !quantityPattern.MatchString(text) {
			return value
		}
		quantity, err := resource.ParseQuantity(text)
		if err != nil {
			return value
		}
		return resource.NewDecimalQuantity(*quantity.AsDec(), resource.DecimalExponent).String()
	}))
}

type field struct{ parent, key string }

// podDefaults are the values that the API server gives the absent fields of a pod template.
var podDefaults = func() map[field]any {
	defaults := map[field]any{
		{"spec", "dnsPolicy"}:                        "ClusterFirst",
		{"spec", "hostIPC"}:                          false,
		{"spec", "hostNetwork"}:                      false,
		{"spec", "hostPID"}:                          false,
		{"spec", "restartPolicy"}:                    "Always",
		{"spec", "schedulerName"}:                    "default-scheduler",
		{"spec", "terminationGracePeriodSeconds"}:    int64(30),
		{"spec", "volumeMode"}:                       "Filesystem",
		{"ports", "protocol"}:                        "TCP",
		{"volumeMounts", "readOnly"}:                 false,
		{"httpGet", "path"}:                          "/",
		{"httpGet", "scheme"}:                        "HTTP",
		{"fieldRef", "apiVersion"}:                   "v1",
		{"resourceFieldRef", "divisor"}:              "0",
		{"serviceAccountToken", "expirationSeconds"}: int64(3600),
	}
	for _, list := range containerLists {
		defaults[field{list, "terminationMessagePath"}] = "/dev/termination-log"
		defaults[field{list, "terminationMessagePolicy"}] = "File"
		defaults[field{list, "stdin"}] = false
		defaults[field{list, "tty"}] = false
	}
	for _, probe := range []string{"livenessProbe", "readinessProbe", "startupProbe"} {
		defaults[field{probe, "initialDelaySeconds"}] = int64(0)
		defaults[field{probe, "timeoutSeconds"}] = int64(1)
		defaults[field{probe, "periodSeconds"}] = int64(10)
		defaults[field{probe, "successThreshold"}] = int64(1)
		defaults[field{probe, "failureThreshold"}] = int64(3)
	}
	for _, volume := range []string{"secret", "configMap", "downwardAPI", "projected"} {
		defaults[field{volume, "defaultMode"}] = int64(0o644)
	}
	return defaults
}()

// withoutDefaults drops what is empty or default, so that a template as people
// write it equals that template as the API server stores it.
func withoutDefaults(template map[string]any) map[string]any {
	template = asMap(rewrite(withPlainQuantities(template), "", func(parent, key string, value any) any {
		if parent == string(labels) || parent == string(annotations) || parent == "nodeSelector" {
			return value // here an empty value differs from none
		}
		if isEmpty(value) || value == podDefaults[field{parent, key}] {
			return nil
		}
		return value
	}))
	spec := asMap(template["spec"])
	if account, ok := spec["serviceAccount"]; ok && spec["serviceAccountName"] == nil {
		spec["serviceAccountName"] = account
	}
	delete(spec, "serviceAccount")
	dropDefaultPullPolicies(template)
	return template
}

// dropDefaultPullPolicies handles the one default that depends on another field.
func dropDefaultPullPolicies(template map[string]any) {
	for _, list := range containerLists {
		for _, container := range getList(template, "spec", list) {
			if getString(container, "imagePullPolicy") == defaultPullPolicy(getString(container, "image")) {
				delete(asMap(container), "imagePullPolicy")
			}
		}
	}
}

func defaultPullPolicy(image string) string {
	name, digest, _ := strings.Cut(image, "@")
	_, tag, _ := strings.Cut(name[strings.LastIndex(name, "/")+1:], ":")
	if tag == "latest" || (tag == "" && digest == "") {
		return "Always"
	}
	return "IfNotPresent"
}

func isEmpty(value any) bool {
	switch value := value.(type) {
	case map[string]any:
		return len(value) == 0
	case []any:
		return len(value) == 0
	default:
		return value == ""
	}
}
