// Package pattern compiles the regular expressions of schemas, and compares them as automata.
package pattern

import (
	"regexp"

	"k8s.io/utils/lru"
)

var patterns = lru.New(256)

const longestCachedPattern = 4096

// Matches reports whether a string meets a schema's pattern. Nothing meets one that does not compile.
func Matches(pattern, s string) bool {
	compiled := Compile(pattern)
	return compiled != nil && compiled.MatchString(s)
}

// Compile returns a schema's pattern compiled, or nil if it does not compile.
func Compile(pattern string) *regexp.Regexp {
	cached, found := patterns.Get(pattern)
	if !found {
		cached, _ = regexp.Compile(pattern)
		if len(pattern) <= longestCachedPattern {
			patterns.Add(pattern, cached)
		}
	}
	compiled, _ := cached.(*regexp.Regexp)
	return compiled
}
