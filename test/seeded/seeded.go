// Package seeded gives the property tests their seeds, so that every run tries the same cases unless it asks for others.
package seeded

import (
	"cmp"
	"flag"
	"fmt"
	"os"
	"strconv"
	"testing"

	"pgregory.net/rapid"
)

// First is the first seed of each test: CRDGUARD_FIRST_SEED, or 0.
var First uint64

func init() {
	var err error
	if First, err = strconv.ParseUint(cmp.Or(os.Getenv("CRDGUARD_FIRST_SEED"), "0"), 10, 64); err != nil {
		panic(fmt.Errorf("CRDGUARD_FIRST_SEED: %w", err))
	}
	// To rapid, 0 means a random seed. The flag, which a failure prints, still overrides this.
	if err := flag.Set("rapid.seed", fmt.Sprint(First+1)); err != nil {
		panic(err)
	}
}

// Check is rapid.Check, from the first seed.
func Check(t *testing.T, property func(*rapid.T)) {
	t.Helper()
	rapid.Check(t, property)
}
