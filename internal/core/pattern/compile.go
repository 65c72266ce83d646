// Package pattern compiles the regular expressions of schemas in little memory, compares them as automata,
// and recognises common mistakes in them.
package pattern

import (
	"regexp"
	"regexp/syntax"
	"sync"
	"sync/atomic"
)

// cacheMemory is what a cache of compiled patterns may hold before it is emptied.
const cacheMemory = 24 << 20

// Valid reports whether a pattern compiles. It only parses it.
func Valid(source string) bool { return lookUp(source).valid }

// Matches reports whether a string meets a schema's pattern. Nothing meets one that does not compile.
func Matches(source, s string) bool {
	compiled := Compile(source)
	return compiled != nil && compiled.MatchString(s)
}

// Compile returns a schema's pattern compiled, or nil if it does not compile. Its groups may be renumbered.
func Compile(source string) *regexp.Regexp { return lookUp(source).compile() }

// entry is what is known about one pattern.
type entry struct {
	valid   bool
	size    size
	shape   Shape
	compile func() *regexp.Regexp
}

var cache struct {
	entries sync.Map // from the source to an *entry
	memory  atomic.Int64
}

func lookUp(source string) *entry {
	if cached, found := cache.entries.Load(source); found {
		return cached.(*entry)
	}
	e := newEntry(source)
	memory := e.size.memory()
	if cache.memory.Add(memory) > cacheMemory {
		cache.entries.Clear()
		cache.memory.Store(memory)
	}
	cache.entries.Store(source, e)
	return e
}

func newEntry(source string) *entry {
	e := &entry{size: size{text: int64(len(source))}}
	if parsed, err := syntax.Parse(source, syntax.Perl); err == nil {
		e.valid, e.size, e.shape = true, measure(source, parsed), shapeOf(parsed)
	}
	e.compile = sync.OnceValue(func() *regexp.Regexp {
		compiled, _ := regexp.Compile(e.size.lean(source)) // Nil stands for the error.
		return compiled
	})
	return e
}
