// Package atstart tunes the garbage collector while the program is initialised. It imports so little that it comes
// before the API server's packages, whose initialisers would start a collection that is a tenth of a small run.
package atstart

import "github.com/crdguard/crdguard/internal/cli/collector"

func init() { collector.Tune(collector.ForCRDs) }
