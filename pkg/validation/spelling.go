package validation

import (
	"reflect"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
)

func schemaKeywords() (keywords []string) {
	for field := range reflect.TypeFor[apiextensionsv1.JSONSchemaProps]().Fields() {
		keyword, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		keywords = append(keywords, keyword)
	}
	return keywords
}

// closest returns the known name that a misspelt one was most likely meant to be, or nothing.
func closest(name string, known []string) (best string) {
	least := min(len(name)/3, 3) + 1
	for _, candidate := range known {
		if max(len(name)-len(candidate), len(candidate)-len(name)) >= least {
			continue
		}
		if d := editDistance(strings.ToLower(name), strings.ToLower(candidate)); d < least {
			best, least = candidate, d
		}
	}
	return best
}

func editDistance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0] = i + 1
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			above := row[j+1]
			row[j+1] = min(diagonal, above+1, row[j]+1)
			diagonal = above
		}
	}
	return row[len(b)]
}
