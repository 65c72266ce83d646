#!/usr/bin/env bash
# Builds a release in dist/: an archive for each OS/ARCH, the chart, and checksums.
# `make dist` calls it, and passes the linker's flags in LDFLAGS.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

version=${1:-}
if [[ ! $version =~ ^v[0-9]+\.[0-9]+\.[0-9]+(-[0-9A-Za-z.-]+)?$ ]]; then
  echo "hack/dist.sh: the version is '$version'; write it like v1.2.3" >&2
  exit 1
fi
shift
helm=$(hack/tools.sh helm)

stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
out=$stage/dist
mkdir "$out"

for platform; do
  os=${platform%/*} arch=${platform#*/}
  name=crdguard_${version#v}_${os}_$arch
  echo "building $name"
  programs=(./cmd/crdguard)
  [[ $os != linux ]] || programs+=(./cmd/webhook)
  CGO_ENABLED=0 GOOS=$os GOARCH=$arch go build -trimpath -ldflags "$LDFLAGS" -o "$stage/$name/" "${programs[@]}"
  cp LICENSE README.md "$stage/$name/"
  if [[ $os == windows ]]; then
    (cd "$stage/$name" && zip -q -X "$out/$name.zip" ./*)
  else
    (cd "$stage/$name" && COPYFILE_DISABLE=1 tar --owner=0 --group=0 -czf "$out/$name.tar.gz" -- *)
  fi
done

"$helm" package charts/crdguard --version "${version#v}" --app-version "$version" --destination "$out" >/dev/null
(cd "$out" && shasum -a 256 -- * >../checksums.txt && mv ../checksums.txt .)

rm -rf dist
mv "$out" dist
ls dist
