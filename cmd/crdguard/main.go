// Command crdguard reviews CRDs and custom resources in files and in clusters, and upgrades CRDs.
package main

import (
	"context"
	"os"

	"github.com/crdguard/crdguard/internal/cli"
	_ "github.com/crdguard/crdguard/internal/cli/collector/atstart"
	"github.com/crdguard/crdguard/internal/cli/upgrading"
)

func main() {
	os.Exit(cli.Main(context.Background(), os.Args, upgrading.Commands()...))
}
