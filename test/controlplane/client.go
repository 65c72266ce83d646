package controlplane

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

// Client reaches a control plane as one user.
type Client struct {
	// Config has no client-side rate limit. Copy it before changing it.
	Config *rest.Config
	// Kubeconfig is the path of a file that holds the same credentials.
	Kubeconfig string

	api *rest.RESTClient
}

func (p *Plane) newClient(user *clientcmdapi.AuthInfo) (*Client, error) {
	const name = "crdguard"
	authority, err := os.ReadFile(p.path(certificateFile))
	if err != nil {
		return nil, err
	}
	kubeconfig := clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{name: {Server: "https://" + p.address.String(), CertificateAuthorityData: authority}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{name: user},
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name}},
		CurrentContext: name,
	}
	c := &Client{Kubeconfig: p.path("kubeconfig-" + rand.Text())}
	if err := clientcmd.WriteToFile(kubeconfig, c.Kubeconfig); err != nil {
		return nil, err
	}
	if c.Config, err = clientcmd.NewDefaultClientConfig(kubeconfig, nil).ClientConfig(); err != nil {
		return nil, err
	}
	c.Config.QPS = -1
	if c.api, err = rest.UnversionedRESTClientFor(dynamic.ConfigFor(c.Config)); err != nil {
		return nil, err
	}
	return c, nil
}

// Env returns the environment in which kubectl, Helm and crdguard act as this
// user, and neither read nor write the developer's own settings.
func (c *Client) Env() []string {
	var env []string
	for _, variable := range os.Environ() {
		// HELM_KUBEAPISERVER and its like would win over the kubeconfig.
		if !strings.HasPrefix(variable, "HELM_") && !strings.HasPrefix(variable, "KUBE") {
			env = append(env, variable)
		}
	}
	dir := filepath.Dir(c.Kubeconfig)
	return append(env,
		"KUBECONFIG="+c.Kubeconfig,
		"KUBECACHEDIR="+filepath.Join(dir, "kubectl"),
		"KUBERC=off",
		"HELM_CACHE_HOME="+filepath.Join(dir, "helm"),
		"HELM_CONFIG_HOME="+filepath.Join(dir, "helm"),
		"HELM_DATA_HOME="+filepath.Join(dir, "helm"),
	)
}

// Command prepares one of the tools of hack/tools.sh to run as this user.
func (c *Client) Command(ctx context.Context, tool string, args ...string) (*exec.Cmd, error) {
	path, err := Tool(tool)
	if err != nil {
		return nil, err
	}
	cmd := exec.CommandContext(ctx, path, args...)
	cmd.Env = c.Env()
	return cmd, nil
}

// Kubectl runs kubectl as this user.
func (c *Client) Kubectl(ctx context.Context, args ...string) (Output, error) {
	return c.run(ctx, "", "kubectl", args)
}

// KubectlInput runs kubectl with text on its standard input, for `-f -`.
func (c *Client) KubectlInput(ctx context.Context, input string, args ...string) (Output, error) {
	return c.run(ctx, input, "kubectl", args)
}

// Helm runs Helm as this user.
func (c *Client) Helm(ctx context.Context, args ...string) (Output, error) {
	return c.run(ctx, "", "helm", args)
}

func (c *Client) run(ctx context.Context, input, tool string, args []string) (Output, error) {
	cmd, err := c.Command(ctx, tool, args...)
	if err != nil {
		return Output{}, err
	}
	cmd.Stdin = strings.NewReader(input)
	return Run(cmd)
}

// Output is what a command printed.
type Output struct {
	Stdout, Stderr string
}

// Run runs a command to its end. The error of a command that fails wraps its
// *exec.ExitError and quotes its standard error.
func Run(cmd *exec.Cmd) (Output, error) {
	var stdout, stderr strings.Builder
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	err := cmd.Run()
	if err != nil {
		err = fmt.Errorf("%s %s: %w\n%s", filepath.Base(cmd.Path), strings.Join(cmd.Args[1:], " "), err, stderr.String())
	}
	return Output{Stdout: stdout.String(), Stderr: stderr.String()}, err
}
