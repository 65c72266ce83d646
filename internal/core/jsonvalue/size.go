package jsonvalue

import "encoding/json"

// Size returns the length of a value's JSON form.
func Size(value any) int {
	encoded, _ := json.Marshal(value) // A decoded value can be encoded.
	return len(encoded)
}

// Count returns how many values a value holds at any depth, itself included.
func Count(value any) int {
	count := 1
	switch container := value.(type) {
	case map[string]any:
		for _, element := range container {
			count += Count(element)
		}
	case []any:
		for _, item := range container {
			count += Count(item)
		}
	}
	return count
}
