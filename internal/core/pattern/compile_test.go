package pattern

import (
	"encoding/json"
	"fmt"
	"regexp"
	"runtime"
	"strings"
	"testing"
	"unicode/utf8"

	"k8s.io/kube-openapi/pkg/validation/validate"
	"pgregory.net/rapid"

	"github.com/crdguard/crdguard/test/seeded"
)

func heavy(i int) string { return fmt.Sprintf(`^[\p{L}\p{Z}\p{N}_.:/=+@]{1,%d}$`, 200+i) }

func liveBytes() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

func TestTheEstimateCoversACompiledPattern(t *testing.T) {
	for _, source := range []string{heavy(56), `^\pL{1,8}$`, `^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$`, strings.Repeat(`a{1000}`, 20), strings.Repeat(`\pL`, 200)} {
		const copies = 20
		var kept []*regexp.Regexp
		before := liveBytes()
		for range copies {
			kept = append(kept, newEntry(source).compile())
		}
		taken := (liveBytes() - before) / copies
		runtime.KeepAlive(kept)
		if estimated := estimate(source); taken > estimated || estimated > 10*taken {
			t.Errorf("%.40s takes %d bytes, and the estimate is %d", source, taken, estimated)
		}
	}
}

func TestNoCacheGrowsWithoutLimit(t *testing.T) {
	before := liveBytes()
	for i := range 60 {
		source := fmt.Sprint(strings.Repeat(`a{1000}`, 50), i)
		Matches(source, "a")
		if validate.Pattern("", "", "a", source) == nil {
			t.Fatal("the pattern matches")
		}
		if cached, _ := upstreamCache.Load().(map[string]*regexp.Regexp); cached[source] == nil {
			t.Fatal("upstreamCache is not the cache of kube-openapi")
		}
		AfterUpstream(nil)
	}
	if grown := liveBytes() - before; grown > 2*cacheMemory {
		t.Errorf("the caches hold %d MiB", grown>>20)
	}
}

func TestMemoryInJSON(t *testing.T) {
	huge := strings.Repeat(`a{1000}`, 100)
	for _, test := range []struct {
		schema      map[string]any
		least, most int64
	}{
		{map[string]any{"description": huge, "properties": map[string]any{"pattern": map[string]any{}}}, 0, 0},
		{map[string]any{"pattern": heavy(56)}, 32 << 10, 128 << 10},
		{map[string]any{"pattern": huge}, 4 << 20, 32 << 20},
		{map[string]any{"rule": "self.matches('" + huge + "')"}, 4 << 20, 32 << 20},
		{map[string]any{"pattern": strings.Repeat(`\pL`, 20_000)}, 100 << 20, 400 << 20},
	} {
		manifest, err := json.Marshal(test.schema)
		if got := MemoryInJSON(manifest); err != nil || got < test.least || got > test.most {
			t.Errorf("%.60s: got %d, want %d to %d", manifest, got, test.least, test.most)
		}
	}
}

func TestTheLeanFormAndTheShapeAgreeWithRegexp(t *testing.T) {
	parts := []string{"a", "b", "ab", "^", "$", "|", "*", "+", "?", "{2}", "{0,2}", "(a|^b)", "(b$)", "(a*|b)", "[ab]", ".", `\b`, "(?i)", "(?m)"}
	seeded.Check(t, func(t *rapid.T) {
		source := strings.Join(rapid.SliceOfN(rapid.SampledFrom(parts), 1, 6).Draw(t, "parts"), "")
		compiled, err := regexp.Compile(source)
		if Valid(source) != (err == nil) {
			t.Fatalf("%s: Valid is %t, and compiling gives %v", source, Valid(source), err)
		}
		if err != nil {
			return
		}
		shape, leanForm := ShapeOf(source), regexp.MustCompile(leanPrefix+source)
		for _, s := range rapid.SliceOfN(rapid.StringOfN(rapid.RuneFrom([]rune("abA\n")), 0, 5, -1), 30, 30).Draw(t, "strings") {
			length, matches := int64(utf8.RuneCountInString(s)), compiled.MatchString(s)
			if fmt.Sprint(leanForm.FindAllStringIndex(s, -1)) != fmt.Sprint(compiled.FindAllStringIndex(s, -1)) {
				t.Fatalf("%s: the lean form differs on %q", source, s)
			}
			if matches && (length < shape.Least || length > shape.Most) || !matches && shape.MatchesAll {
				t.Fatalf("%s has the shape %+v, and matching %q gives %t", source, shape, s, matches)
			}
		}
	})
}
