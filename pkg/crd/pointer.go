package crd

import (
	"slices"
	"strconv"
)

// Pointer locates a value in a manifest: one map key or decimal list index per step.
type Pointer []string

// Key returns a new pointer that continues through the given map keys.
func (p Pointer) Key(keys ...string) Pointer { return slices.Concat(p, keys) }

// Index returns a new pointer to one item of the list at p.
func (p Pointer) Index(i int) Pointer { return p.Key(strconv.Itoa(i)) }
