// Command crdguard judges CRDs and custom resources in files and in clusters.
package main

import (
	"context"
	"os"

	"github.com/crdguard/crdguard/internal/cli"
)

func main() {
	os.Exit(cli.Main(context.Background(), os.Args))
}
