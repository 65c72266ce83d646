package cli

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/crdguard/crdguard/internal/cli/manifest"
	"github.com/crdguard/crdguard/pkg/engine"
)

// policyFiles are the names of a policy file. Of two in one folder, the first counts.
var policyFiles = []string{".crdguard.yaml", ".crdguard.yml"}

func loadPolicy(path string) (*engine.Policy, error) {
	if path == "" {
		if path = findPolicy(); path == "" {
			return engine.DefaultPolicy(), nil
		}
	}
	text, err := manifest.ReadText(path)
	if err != nil {
		return nil, fmt.Errorf("read the policy: %w", err)
	}
	policy, err := engine.ParsePolicy([]byte(text))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return policy, nil
}

// findPolicy looks in the working folder and those above it, up to the root of the repository.
func findPolicy() string {
	exists := func(path string) bool {
		_, err := os.Lstat(path)
		return err == nil
	}
	for folder, _ := os.Getwd(); ; folder = filepath.Dir(folder) {
		for _, name := range policyFiles {
			if path := filepath.Join(folder, name); exists(path) {
				return path
			}
		}
		if exists(filepath.Join(folder, ".git")) || folder == filepath.Dir(folder) {
			return ""
		}
	}
}
