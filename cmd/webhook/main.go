// Command webhook is crdguard's admission server. With --dry-run it audits the cluster instead.
package main

import (
	"os"

	"sigs.k8s.io/controller-runtime/pkg/manager/signals"

	"github.com/crdguard/crdguard/internal/cli"
	"github.com/crdguard/crdguard/internal/webhook"
)

func main() {
	ctx := signals.SetupSignalHandler()
	if args, found := webhook.CutDryRun(os.Args[1:]); found {
		os.Exit(cli.DryRun(ctx, args))
	}
	os.Exit(webhook.Main(ctx, os.Args[1:], os.Stdout, os.Stderr))
}
