package secretpath

import (
	"slices"
	"testing"
	"time"
)

// replacements returns the seconds at which a lone replica replaces the path, if it looks every ten.
func replacements(outages []int, until int) []int {
	s := schedule{lifetime: time.Hour, overlap: 30 * time.Second}
	start, path := time.Now(), newPath()
	var replaced []int
	for second := 0; second <= until; second += 10 {
		now := start.Add(time.Duration(second) * time.Second)
		if slices.Contains(outages, second) {
			s.noteOutage(now)
		}
		if s.due(path, now) {
			path = newPath()
			s.noteReplacement(path, now)
			replaced = append(replaced, second)
		}
	}
	return replaced
}

func TestWhenThePathIsReplaced(t *testing.T) {
	for name, test := range map[string]struct{ outages, want []int }{
		"at the start, once the Service knows the pod, and each hour": {nil, []int{0, 30, 3630}},
		"at once after an outage, and again when it is surely over":   {[]int{1000}, []int{0, 30, 1000, 1030}},
		"once in an overlap while an outage lasts":                    {[]int{1000, 1010, 1020, 1030, 1040}, []int{0, 30, 1000, 1030, 1060, 1090}},
	} {
		if got := replacements(test.outages, 4000); !slices.Equal(got, test.want) {
			t.Errorf("%s: replaced at %v, want %v", name, got, test.want)
		}
	}
}

func TestAnotherReplicasPathGetsAWholeLifetime(t *testing.T) {
	s, start, other := schedule{lifetime: time.Hour, overlap: time.Second}, time.Now(), newPath()
	s.noteReplacement(newPath(), start)
	if s.due(other, start.Add(50*time.Minute)) || s.due(other, start.Add(100*time.Minute)) || !s.due(other, start.Add(110*time.Minute)) {
		t.Error("the lifetime is not counted from when the path was first seen")
	}
}

func TestOnlyRecentSecretPathsAreTrusted(t *testing.T) {
	recent, now, path := newRecentPaths(time.Minute), time.Now(), newPath()
	for _, public := range []string{"", "/", "/validate-crds", Prefix, Prefix + "guessable"} {
		recent.add(public, now)
		if recent.has(public, now) {
			t.Errorf("%q is trusted", public)
		}
	}
	recent.add(path, now)
	if !recent.has(path, now.Add(time.Minute)) || recent.has(path, now.Add(61*time.Second)) || recent.has(newPath(), now) {
		t.Error("a secret path must be trusted for exactly the overlap, and no other with it")
	}
}
