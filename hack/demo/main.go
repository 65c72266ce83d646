// Command demo shows crdguard at work on a control plane that it starts on loopback and removes again.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/crdguard/crdguard/test/checkout"
	"github.com/crdguard/crdguard/test/controlplane"
	"github.com/crdguard/crdguard/test/install"
)

const (
	badCRD  = "examples/bad-default.yaml"
	goodCRD = "examples/good-default.yaml"
	object  = "examples/broker.yaml"
)

// step is a command to show, with the exit status that it must have.
type step struct {
	story, command string
	status         int
}

var withoutCrdguard = []step{
	{"Kubernetes alone accepts a CRD with a default that can never work.", "kubectl apply -f " + badCRD, 0},
	{"The fault shows only when someone relies on that default.", "kubectl apply -f " + object, 1},
	{"The audit finds it. It reads the cluster and writes nothing.", "webhook --dry-run", 1},
	{"", "kubectl delete -f " + badCRD, 0},
}

var withCrdguard = []step{
	{"Now the same CRD is denied.", "kubectl apply -f " + badCRD, 1},
	{"Its corrected form is admitted, and works.", "kubectl apply -f " + goodCRD, 0},
	{"", "kubectl apply -f " + object, 0},
	{"Deleting the CRD would delete that object too, so crdguard asks first.", "kubectl delete -f " + goodCRD, 1},
	{"The audit passes, and remembers the deletion that was denied.", "webhook --dry-run", 0},
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "demo:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context) error {
	tell("Building the webhook, and starting etcd and kube-apiserver. The first time takes some minutes.")
	if _, err := controlplane.Program("webhook"); err != nil {
		return err
	}
	plane, err := controlplane.Start(ctx, controlplane.Options{})
	if err != nil {
		return err
	}
	defer plane.Stop()
	if err := show(ctx, plane, withoutCrdguard); err != nil {
		return err
	}

	tell("Installing the chart. There is no kubelet here, so its two pods run as local processes.")
	fmt.Println("$ helm install crdguard charts/crdguard --namespace crdguard --create-namespace")
	release, err := install.Start(ctx, plane)
	if err != nil {
		return err
	}
	defer release.Stop()
	if err := show(ctx, plane, withCrdguard); err != nil {
		return err
	}
	tell("Done. Stopping the control plane and removing its data.")
	return nil
}

func tell(story string) { fmt.Printf("\n# %s\n", story) }

// awaitServed bridges the moment between the creation of the CRD and its appearance in discovery.
func awaitServed(ctx context.Context, plane *controlplane.Plane) error {
	return wait.PollUntilContextTimeout(ctx, 200*time.Millisecond, time.Minute, true, func(ctx context.Context) (bool, error) {
		_, err := plane.Kubectl(ctx, "get", "brokers.example.com")
		return err == nil, nil
	})
}

func show(ctx context.Context, plane *controlplane.Plane, steps []step) error {
	for _, s := range steps {
		if s.story != "" {
			tell(s.story)
		}
		if strings.HasSuffix(s.command, object) {
			if err := awaitServed(ctx, plane); err != nil {
				return err
			}
		}
		fmt.Println("$", s.command)
		words := strings.Fields(s.command)
		find := controlplane.Tool
		if words[0] == "webhook" {
			find = controlplane.Program
		}
		program, err := find(words[0])
		if err != nil {
			return err
		}
		cmd := exec.CommandContext(ctx, program, words[1:]...)
		cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = checkout.Root(), plane.Env(), os.Stdout, os.Stdout
		if err := cmd.Run(); cmd.ProcessState.ExitCode() != s.status {
			return errors.Join(fmt.Errorf("%s: expected exit status %d", s.command, s.status), err)
		}
	}
	return nil
}
