//go:build unix

package fix

import (
	"os"
	"syscall"
)

// keepOwner matters when root fixes a user's files, as in a container. Anyone else may be refused, and then owns the file.
func keepOwner(replacement *os.File, original os.FileInfo) {
	if stat, ok := original.Sys().(*syscall.Stat_t); ok {
		_ = replacement.Chown(int(stat.Uid), int(stat.Gid))
	}
}
