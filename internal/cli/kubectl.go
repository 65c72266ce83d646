package cli

import (
	"errors"
	"fmt"
	"time"

	"github.com/spf13/pflag"
	_ "k8s.io/client-go/plugin/pkg/client/auth/oidc" // kubectl has it built in too.
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/crdguard/crdguard/internal/version"
)

// kubectlFlags say how to reach a cluster.
type kubectlFlags struct {
	kubeconfig     string
	contexts       []string
	requestTimeout time.Duration
	overrides      clientcmd.ConfigOverrides
}

func (k *kubectlFlags) bind(flags *pflag.FlagSet) {
	names := clientcmd.RecommendedConfigOverrideFlags("")
	// Our --cluster is a switch, our --context repeats, and our requests time out by default.
	names.ContextOverrideFlags.ClusterName.LongName = ""
	names.CurrentContext.LongName = ""
	names.Timeout.LongName = ""
	clientcmd.BindOverrideFlags(&k.overrides, flags, names)

	flags.StringVar(&k.kubeconfig, clientcmd.RecommendedConfigPathFlag, "", "kubeconfig `file`")
	flags.StringArrayVar(&k.contexts, clientcmd.FlagContext, nil, "kubeconfig context's `name` (repeatable in audit and diff)")
	flags.DurationVar(&k.requestTimeout, clientcmd.FlagTimeout, time.Minute, "how long to wait for each answer from the cluster")
}

// load returns the settings of a context, or of the current one if name is empty.
func (k *kubectlFlags) load(name string) clientcmd.ClientConfig {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	// The default rules would copy a kubeconfig from its place of years ago.
	rules.ExplicitPath, rules.MigrationRules = k.kubeconfig, nil
	overrides := k.overrides
	overrides.CurrentContext = name
	return clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, &overrides)
}

// contextName returns the name of the context that is used when name is asked for. In a pod there is none.
func (k *kubectlFlags) contextName(name string) string {
	if name != "" {
		return name
	}
	raw, _ := k.load("").RawConfig() // restConfig reports a kubeconfig that cannot be read.
	return raw.CurrentContext
}

func (k *kubectlFlags) restConfig(context string) (*rest.Config, error) {
	config, err := k.load(context).ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, errors.New("no cluster is configured; give --kubeconfig or set KUBECONFIG")
	} else if err != nil {
		return nil, fmt.Errorf("read the kubeconfig: %w", err)
	}
	// In a pod, clientcmd drops --as without a word, and we would act with the pod's own rights.
	if as := k.overrides.AuthInfo; as.Impersonate != "" {
		config.Impersonate.UserName, config.Impersonate.UID, config.Impersonate.Groups = as.Impersonate, as.ImpersonateUID, as.ImpersonateGroups
	}
	config.Timeout, config.UserAgent = k.requestTimeout, "crdguard/"+version.String()
	return config, nil
}
