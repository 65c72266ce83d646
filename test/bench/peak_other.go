//go:build !unix

package main

import "os"

// peakBytes is not known here. The file exists because pre-commit builds every program of the module.
func peakBytes(*os.ProcessState) int64 { return 0 }
