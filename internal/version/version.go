// Package version tells which build of crdguard is running.
package version

import "runtime/debug"

// stamped is set by the linker in a release build.
var stamped string

// String returns the release, else the version that the Go toolchain recorded, else "(devel)".
func String() string {
	if stamped != "" {
		return stamped
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}
