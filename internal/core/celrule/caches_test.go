package celrule

import (
	"strings"
	"testing"
)

func TestCacheKeepsWhatWasUsedLastWithinItsBytes(t *testing.T) {
	c := newCache[string, int](100)
	c.add("a", 1, 40)
	c.add("b", 2, 40)
	c.add("b", 2, 40)
	c.get("a")
	c.add("c", 3, 40)
	for key, want := range map[string]bool{"a": true, "b": false, "c": true} {
		if _, found := c.get(key); found != want {
			t.Errorf("holds %s: %t, want %t", key, found, want)
		}
	}
	c.add("too large", 4, 101)
	if c.entries.Len() != 0 || c.bytesFree != 100 {
		t.Errorf("holds %d entries with %d bytes free", c.entries.Len(), c.bytesFree)
	}
}

func TestAnExpressionIsChargedForItsPatterns(t *testing.T) {
	if got := expressionMemory("self.matches('" + strings.Repeat("a{1000}", 20) + "')"); got < 2<<20 {
		t.Errorf("a pattern of 20,000 states is charged only %d bytes", got)
	}
}
