package controlplane_test

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/crdguard/crdguard/test/controlplane"
)

func TestPlane(t *testing.T) {
	plane := controlplane.New(t, controlplane.Options{Controllers: true})
	kubectl := func(client *controlplane.Client, args ...string) string {
		t.Helper()
		output, err := client.Kubectl(t.Context(), args...)
		if err != nil {
			t.Fatal(err)
		}
		return output.Stdout
	}

	address := kubectl(plane.Client, "create", "service", "clusterip", "web", "--tcp=80", "-o=jsonpath={.spec.clusterIP}")
	if ip, err := netip.ParseAddr(address); err != nil || !ip.IsLoopback() || !plane.Services.Contains(ip) {
		t.Errorf("cluster IP %q is not a loopback address in %s", address, plane.Services)
	}

	user, err := plane.User("alice")
	if err != nil {
		t.Fatal(err)
	}
	account, err := plane.ServiceAccount(t.Context(), "default", "default")
	if err != nil {
		t.Fatal(err)
	}
	if err := plane.RestartAPIServer(t.Context()); err != nil {
		t.Fatal(err)
	}
	kubectl(plane.Client, "get", "service", "web")
	for want, client := range map[string]*controlplane.Client{"alice": user, "system:serviceaccount:default:default": account} {
		if got := kubectl(client, "auth", "whoami", "-o=jsonpath={.status.userInfo.username}"); got != want {
			t.Errorf("the client is %q, want %q", got, want)
		}
		if _, err := client.Kubectl(t.Context(), "get", "secrets"); err == nil || !strings.Contains(err.Error(), "forbidden") {
			t.Errorf("%s listing Secrets: got %v, want forbidden", want, err)
		}
	}
}

func TestStartQuotesTheLog(t *testing.T) {
	_, err := controlplane.Start(t.Context(), controlplane.Options{APIServerFlags: []string{"--no-such-flag"}})
	if err == nil || !strings.Contains(err.Error(), "unknown flag: --no-such-flag") {
		t.Errorf("got %v, want the API server's complaint", err)
	}
}

func TestProcessDiesWithItsStarter(t *testing.T) {
	const logVariable = "CONTROLPLANE_STARTER_LOG"
	if log := os.Getenv(logVariable); log != "" {
		server := exec.CommandContext(context.Background(), "sleep", "3600")
		server.ExtraFiles = []*os.File{os.Stdout}
		process, err := controlplane.StartProcess(server, log)
		if err != nil {
			t.Fatal(err)
		}
		fmt.Println("started")
		<-process.Exited()
		return
	}

	starter := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	starter.Env = append(os.Environ(), logVariable+"="+filepath.Join(t.TempDir(), "log"))
	stdout, err := starter.StdoutPipe()
	if err != nil {
		t.Fatal(err)
	}
	if err := starter.Start(); err != nil {
		t.Fatal(err)
	}
	if line, err := bufio.NewReader(stdout).ReadString('\n'); line != "started\n" {
		t.Fatalf("the starter said %q, %v", line, err)
	}
	if err := starter.Process.Kill(); err != nil {
		t.Fatal(err)
	}
	// The server holds the pipe too, so it ends only once the server is dead.
	if _, err := io.ReadAll(stdout); err != nil {
		t.Fatal(err)
	}
	if err := starter.Wait(); err == nil {
		t.Error("the starter ended by itself")
	}
}
