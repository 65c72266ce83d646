// Package checkout finds the repository's files from a test.
package checkout

import (
	"os"
	"path/filepath"
	"sync"
)

// Root returns the folder of the checkout in which the process was started. It panics outside a checkout.
func Root() string { return root() }

// startDir is read before any test can change it. It is empty if that fails.
var startDir, _ = os.Getwd()

var root = sync.OnceValue(func() string {
	for dir := startDir; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "hack", "tools.sh")); err == nil {
			return dir
		}
	}
	panic("the working directory is not inside a checkout of crdguard")
})
