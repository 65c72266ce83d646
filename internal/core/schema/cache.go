package schema

import "sync"

// Cache holds what a package above this one derives from a node, a rule or a schema, for as long as that lives.
type Cache struct {
	once  sync.Once
	value any
}

// Cached returns the cache's value, and calls build for it on first use. All uses of one cache must ask for the same type.
func Cached[T any](c *Cache, build func() *T) *T {
	c.once.Do(func() { c.value = build() })
	return c.value.(*T)
}
