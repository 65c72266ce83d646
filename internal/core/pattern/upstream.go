package pattern

import (
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	_ "unsafe" // for go:linkname

	"github.com/google/cel-go/interpreter"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/cel/library"
	_ "k8s.io/kube-openapi/pkg/validation/validate" // has upstreamCache
)

// The API server's validators plan CEL programs with these shared optimizations, and take no others. Each
// compiles a rule's constant pattern. They get its lean form, which changes no result, cost or message.
func init() {
	for _, optimization := range []*interpreter.RegexOptimization{
		interpreter.MatchesRegexOptimization, library.FindRegexOptimization, library.FindAllRegexOptimization,
	} {
		compile := optimization.Factory
		optimization.Factory = func(call interpreter.InterpretableCall, source string) (interpreter.InterpretableCall, error) {
			return compile(call, Lean(source))
		}
	}
}

// AfterUpstream puts the patterns back into the errors as the schema has them, and returns the errors. It also
// frees the patterns that the validators have compiled, if those take much memory.
func AfterUpstream(errs field.ErrorList) field.ErrorList {
	for _, err := range errs {
		err.Detail = strings.ReplaceAll(err.Detail, "should match '"+leanPrefix, "should match '")
	}
	trimUpstreamCache()
	return errs
}

// upstreamCache is where kube-openapi keeps every pattern that it has ever matched. It has no limit, and no
// exported way to empty it. Its value is a map that is replaced and never changed, so to store an empty one is safe.
//
//go:linkname upstreamCache k8s.io/kube-openapi/pkg/validation/validate.reDict
var upstreamCache atomic.Value

// upstreamMemory holds the estimates for the patterns in upstreamCache.
var upstreamMemory struct {
	sync.Mutex
	counted map[string]bool
	total   int64
}

func trimUpstreamCache() {
	m := &upstreamMemory
	m.Lock()
	defer m.Unlock()
	compiled, _ := upstreamCache.Load().(map[string]*regexp.Regexp)
	if len(compiled) == len(m.counted) {
		return
	}
	if m.counted == nil {
		m.counted = map[string]bool{}
	}
	for source := range compiled {
		if !m.counted[source] {
			m.counted[source] = true
			m.total += lookUp(strings.TrimPrefix(source, leanPrefix)).size.memory()
		}
	}
	// Upstream copies its whole map for each new pattern, so their number matters too.
	const mostPatterns = 2000
	if m.total > cacheMemory || len(m.counted) > mostPatterns {
		upstreamCache.Store(map[string]*regexp.Regexp{})
		m.counted, m.total = nil, 0
	}
}
