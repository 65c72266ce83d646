package install

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/crdguard/crdguard/test/controlplane"
)

const probeInterval = 200 * time.Millisecond

// Pod is one replica. Its ports are moved to free ones on loopback, and its mounts into a folder.
type Pod struct {
	*controlplane.Process
	template *corev1.PodTemplateSpec
	root     string
	ports    map[string]netip.AddrPort
	ready    atomic.Bool
}

func (r *Release) startPod(ctx context.Context, deployment *appsv1.Deployment) error {
	root, err := os.MkdirTemp(r.Plane.Dir, "pod-")
	if err != nil {
		return err
	}
	pod := &Pod{template: &deployment.Spec.Template, root: root, ports: map[string]netip.AddrPort{}}
	if err := r.Mount(ctx, pod); err != nil {
		return err
	}
	cmd, err := r.command(ctx, pod)
	if err != nil {
		return err
	}
	if pod.Process, err = controlplane.StartProcess(cmd, filepath.Join(root, "log")); err != nil {
		return err
	}
	r.mutex.Lock()
	r.pods = append(r.pods, pod)
	r.mutex.Unlock()

	if err := pod.Await(ctx, pod.probe); err != nil {
		return err
	}
	go func() {
		for !pod.ended() {
			time.Sleep(probeInterval)
			_ = pod.probe(context.WithoutCancel(ctx)) // the result is in pod.ready
		}
	}()
	return nil
}

func (r *Release) command(ctx context.Context, pod *Pod) (*exec.Cmd, error) {
	program, err := controlplane.Program("webhook")
	if err != nil {
		return nil, err
	}
	account, err := r.Plane.ServiceAccount(ctx, Name, pod.template.Spec.ServiceAccountName)
	if err != nil {
		return nil, err
	}
	container := pod.container()
	var moves []string
	for _, port := range container.Ports {
		if pod.ports[port.Name], err = controlplane.FreeAddress(); err != nil {
			return nil, err
		}
		moves = append(moves, fmt.Sprintf("=:%d", port.ContainerPort), "="+pod.ports[port.Name].String())
	}
	for _, mount := range container.VolumeMounts {
		moves = append(moves, "="+mount.MountPath, "="+filepath.Join(pod.root, mount.MountPath))
	}
	// The process must outlive the context, which bounds only the start.
	cmd := exec.CommandContext(context.WithoutCancel(ctx), program)
	for _, arg := range container.Args {
		cmd.Args = append(cmd.Args, strings.NewReplacer(moves...).Replace(arg))
	}
	cmd.Env = []string{"KUBECONFIG=" + account.Kubeconfig}
	for _, variable := range container.Env {
		if from := variable.ValueFrom; from != nil && from.ResourceFieldRef != nil && from.ResourceFieldRef.Resource == "limits.memory" {
			variable.Value = strconv.FormatInt(pod.MemoryLimit(), 10)
		}
		cmd.Env = append(cmd.Env, variable.Name+"="+variable.Value)
	}
	return cmd, nil
}

// Mount writes the present content of a pod's ConfigMaps and Secrets to its volumes, as a kubelet does now and then.
func (r *Release) Mount(ctx context.Context, pod *Pod) error {
	folders := map[string]string{}
	for _, mount := range pod.container().VolumeMounts {
		folders[mount.Name] = filepath.Join(pod.root, mount.MountPath)
	}
	for i := range pod.template.Spec.Volumes {
		volume := &pod.template.Spec.Volumes[i]
		files, err := r.volumeFiles(ctx, volume)
		if err != nil {
			return err
		}
		for name, content := range files {
			if err := replaceFile(filepath.Join(folders[volume.Name], name), content); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *Release) volumeFiles(ctx context.Context, volume *corev1.Volume) (map[string][]byte, error) {
	if volume.Secret != nil {
		secret, err := r.API.CoreV1().Secrets(Name).Get(ctx, volume.Secret.SecretName, metav1.GetOptions{})
		return secret.Data, err
	}
	configMap, err := r.API.CoreV1().ConfigMaps(Name).Get(ctx, volume.ConfigMap.Name, metav1.GetOptions{})
	files := map[string][]byte{}
	for name, text := range configMap.Data {
		files[name] = []byte(text)
	}
	return files, err
}

func replaceFile(path string, content []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	if err := os.WriteFile(path+".new", content, 0o600); err != nil {
		return err
	}
	return os.Rename(path+".new", path)
}

// Address returns where the container port of that name listens.
func (p *Pod) Address(port string) netip.AddrPort { return p.ports[port] }

// Get returns the body of a successful plain HTTP request to a named port.
func (p *Pod) Get(ctx context.Context, port, path string) (string, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+p.ports[port].String()+path, http.NoBody)
	if err != nil {
		return "", err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("GET %s: %s: %s", path, response.Status, body)
	}
	return string(body), err
}

func (p *Pod) probe(ctx context.Context) error {
	action := p.container().ReadinessProbe.HTTPGet
	_, err := p.Get(ctx, action.Port.StrVal, action.Path)
	p.ready.Store(err == nil)
	return err
}

func (p *Pod) container() *corev1.Container { return &p.template.Spec.Containers[0] }

func (p *Pod) ended() bool {
	select {
	case <-p.Exited():
		return true
	default:
		return false
	}
}

// MemoryLimit returns the container's limit in bytes. Nothing enforces it here.
func (p *Pod) MemoryLimit() int64 { return p.container().Resources.Limits.Memory().Value() }

// PeakMemory returns the most resident bytes that the process has had. It needs Linux.
func (p *Pod) PeakMemory() (int64, error) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.Pid()))
	if err != nil {
		return 0, err
	}
	_, peak, _ := strings.Cut(string(status), "VmHWM:")
	var kibibytes int64
	_, err = fmt.Sscan(peak, &kibibytes)
	return kibibytes << 10, err
}
