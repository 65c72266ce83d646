//go:build !unix

package fix

import "os"

func keepOwner(*os.File, os.FileInfo) {}
