#!/usr/bin/env bash
# Installs the programs that the tests, the demo and the benchmarks run, and
# prints the path of each. See docs/development.md.
set -euo pipefail

usage() {
  cat <<END
usage: hack/tools.sh [--path | --releases] [TOOL...]

Installs each TOOL unless it is there already, and prints its path.
With --path, prints one value to put in front of PATH instead.
With --releases, prints the Kubernetes releases that it can install.

Default tools: ${default_tools[*]}
Other tools:   golangci-lint kubectl-validate kubeconform

CRDGUARD_KUBERNETES  ${conda_versions[*]%.*} (from conda-forge; the last is the default where micromamba exists)
                     or $go_release (built with Go; the default elsewhere)
CRDGUARD_TOOLS       where the tools are kept (now $cache)
END
}

fail() {
  echo "hack/tools.sh: $*" >&2
  exit 1
}

module=$(cd "$(dirname "${BASH_SOURCE[0]}")/tools" && pwd)
cache=${CRDGUARD_TOOLS:-${XDG_CACHE_HOME:-$HOME/.cache}/crdguard/tools}
[[ $cache == /* ]] || cache=$PWD/$cache
default_tools=(etcd kube-apiserver kube-controller-manager kubectl helm kustomize controller-gen)

# pinned MODULE prints the version that hack/tools/go.mod requires, without its "v".
pinned() {
  awk -v name="$1" '{ for (i = 1; i < NF; i++) if ($i == name && $(i + 1) ~ /^v/) { print substr($(i + 1), 2); exit } }' "$module/go.mod"
}

conda_versions=(1.30.3 1.31.4 1.32.3 1.33.4 1.34.3)
conda_newest=${conda_versions[${#conda_versions[@]} - 1]}
conda_etcd=3.4.16
go_kubernetes=$(pinned k8s.io/kubernetes)
go_release=${go_kubernetes%.*}

have_conda() { command -v micromamba >/dev/null; }

if have_conda; then release=${conda_newest%.*}; else release=$go_release; fi
release=${CRDGUARD_KUBERNETES:-$release}
conda_kubernetes=
for version in "${conda_versions[@]}"; do
  if [[ ${version%.*} == "$release" ]]; then conda_kubernetes=$version; fi
done
if [[ -n $conda_kubernetes ]]; then
  have_conda || fail "Kubernetes $release comes from conda-forge and needs micromamba; Go alone builds $go_release"
elif [[ $release != "$go_release" ]]; then
  fail "CRDGUARD_KUBERNETES is '$release'; it must be one of ${conda_versions[*]%.*} $go_release"
fi

from_conda() {
  micromamba create --quiet --yes --no-deps --prefix "$work/env" --override-channels --channel conda-forge "$1=$version"
  cp "$work/env/bin/$tool" "$work/$tool"
}

# from_module builds a program that `go install` refuses because its go.mod replaces modules.
from_module() {
  local flags='-s -w' stamped minor=${go_release#*.}
  for stamped in k8s.io/component-base/version k8s.io/client-go/pkg/version; do
    flags+=" -X $stamped.gitVersion=v$go_kubernetes -X $stamped.gitMajor=1 -X $stamped.gitMinor=$minor"
  done
  go build -C "$module" -ldflags "$flags" -o "$work/$tool" "$1"
}

from_go() { GOBIN=$work go install -ldflags '-s -w' "$1@v$version"; }

# in_control_plane CONDA_PACKAGE CONDA_VERSION GO_PACKAGE GO_VERSION follows the Kubernetes release.
in_control_plane() {
  if [[ -n $conda_kubernetes ]]; then
    version=$2 recipe=(from_conda "$1")
  else
    version=$4 recipe=(from_module "$3")
  fi
}

# standalone CONDA_PACKAGE GO_PACKAGE VERSION is the same program by either route.
standalone() {
  version=$3
  if have_conda; then recipe=(from_conda "$1"); else recipe=(from_go "$2"); fi
}

# choose sets the version and the recipe of $tool.
choose() {
  case $tool in
  etcd) in_control_plane etcd "$conda_etcd" go.etcd.io/etcd/server/v3 "$(pinned go.etcd.io/etcd/server/v3)" ;;
  kube-apiserver | kube-controller-manager) in_control_plane kubernetes-server "$conda_kubernetes" "k8s.io/kubernetes/cmd/$tool" "$go_kubernetes" ;;
  kubectl) in_control_plane kubernetes-client "$conda_newest" k8s.io/kubernetes/cmd/kubectl "$go_kubernetes" ;;
  helm) standalone kubernetes-helm helm.sh/helm/v4/cmd/helm 4.2.0 ;;
  kustomize) standalone kustomize sigs.k8s.io/kustomize/kustomize/v5 5.8.1 ;;
  golangci-lint) standalone golangci-lint github.com/golangci/golangci-lint/v2/cmd/golangci-lint 2.12.2 ;;
  controller-gen) version=0.23.0 recipe=(from_go sigs.k8s.io/controller-tools/cmd/controller-gen) ;;
  kubectl-validate) version=0.0.4 recipe=(from_go sigs.k8s.io/kubectl-validate) ;;
  kubeconform) version=0.8.0 recipe=(from_go github.com/yannh/kubeconform/cmd/kubeconform) ;;
  *) fail "unknown tool '$tool'; see --help" ;;
  esac
}

# install ends with a rename, so an interrupted or concurrent run never leaves half a program.
install() (
  echo "installing $tool $version in $cache" >&2
  mkdir -p "$cache/$tool-$version"
  work=$(mktemp -d "$cache/.work.XXXXXX")
  trap 'rm -rf "$work"' EXIT
  unset GOOS GOARCH
  export CGO_ENABLED=0 GOWORK=off
  "${recipe[@]}" >&2
  mv -f "$work/$tool" "$cache/$tool-$version/$tool"
)

as_path=false
case ${1:-} in
-h | --help) usage && exit ;;
--releases) echo "${conda_versions[*]%.*} $go_release" && exit ;;
--path) as_path=true && shift ;;
esac
(($#)) || set -- "${default_tools[@]}"

folders=
for tool; do
  choose
  [[ -x $cache/$tool-$version/$tool ]] || install
  folders+=${folders:+:}$cache/$tool-$version
  $as_path || echo "$cache/$tool-$version/$tool"
done
if $as_path; then echo "$folders"; fi
