package celrule

import (
	"sync"

	"github.com/google/cel-go/cel"
	"k8s.io/utils/lru"

	"github.com/crdguard/crdguard/internal/core/pattern"
	"github.com/crdguard/crdguard/internal/core/schema"
)

var (
	// expressions spares compiling again a rule that generators repeat in many places, and that both CRD webhooks see.
	expressions = newCache[expressionKey, *Expression](48 << 20)
	// envs lets the rules of one field, and of fields of one type, share an environment.
	envs = newCache[envKey, *cel.Env](4 << 20)
)

// envKey holds all that decides the environment of a rule.
type envKey struct {
	library         library
	shape           uint64
	optionalOldSelf bool
}

// expressionKey holds all that decides how an expression compiles.
type expressionKey struct {
	envKey
	source string
	result *cel.Type
}

// envMemory estimates the bytes of an environment: its tables of functions, and the types of the fields below self.
func envMemory(self *schema.Node) int64 {
	const bytesPerEnv, bytesPerField = 50 << 10, 1 << 10
	return bytesPerEnv + int64(len(self.Walk()))*bytesPerField
}

// expressionMemory estimates the bytes of a compiled expression: its syntax tree, and two programs that each have a
// table of all functions and their own copy of the regular expressions.
func expressionMemory(source string) int64 {
	const programs, bytesPerProgram, bytesPerSourceByte = 2, 20 << 10, 200
	return int64(len(source))*bytesPerSourceByte + programs*(bytesPerProgram+pattern.MemoryInRule(source))
}

// cache keeps the values that were used last, up to a number of bytes. It is safe for concurrent use.
type cache[K comparable, V any] struct {
	entries *lru.Cache

	mutex     sync.Mutex
	bytesFree int64
}

type cacheEntry[V any] struct {
	value V
	bytes int64
}

func newCache[K comparable, V any](bytes int64) *cache[K, V] {
	c := &cache[K, V]{bytesFree: bytes}
	// Only add removes entries, and it holds the mutex.
	c.entries = lru.NewWithEvictionFunc(0, func(_ lru.Key, entry any) { c.bytesFree += entry.(cacheEntry[V]).bytes })
	return c
}

func (c *cache[K, V]) get(key K) (value V, found bool) {
	entry, found := c.entries.Get(key)
	if !found {
		return value, false
	}
	return entry.(cacheEntry[V]).value, true
}

func (c *cache[K, V]) add(key K, value V, bytes int64) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.entries.Remove(key)
	c.entries.Add(key, cacheEntry[V]{value, bytes})
	c.bytesFree -= bytes
	for c.bytesFree < 0 {
		c.entries.RemoveOldest()
	}
}
