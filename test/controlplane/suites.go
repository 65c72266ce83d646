package controlplane

import "path/filepath"

// SuitesBeside returns the folder beside a corpus that holds test suites of openshift/api, each in a folder with its CRD.
func SuitesBeside(corpus string) string { return filepath.Join(corpus, "..", "suites") }
