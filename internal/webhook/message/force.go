package message

import "regexp"

// forceTriggers are the phrases that github.com/fluxcd/pkg/ssa looks for anywhere in an error.
var forceTriggers = []*regexp.Regexp{
	regexp.MustCompile(`(is)\s(immutable)`),
	regexp.MustCompile(`(immutable)\s(field)`),
}

// WithoutForceTriggers puts a hyphen in each phrase at which Flux's `force` deletes the object and creates it again.
// A quoted rule, name or error can hold one, and a deleted CRD takes its objects with it.
func WithoutForceTriggers(answer string) string {
	for _, trigger := range forceTriggers {
		answer = trigger.ReplaceAllString(answer, "$1-$2")
	}
	return answer
}
