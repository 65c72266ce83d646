# Each hook runs once over all files, so that a custom resource meets its CRD.
# Helm's templates are left out: they are YAML only once rendered.
- id: crdguard
  name: crdguard
  description: Check CRDs and custom resources, building crdguard with Go.
  language: golang
  entry: crdguard check --allow-empty
  types: [yaml]
  exclude: (^|/)templates/
  require_serial: true

- id: crdguard-system
  name: crdguard
  description: Check CRDs and custom resources with the crdguard on PATH.
  language: system
  entry: crdguard check --allow-empty
  types: [yaml]
  exclude: (^|/)templates/
  require_serial: true

- id: crdguard-docker
  name: crdguard
  description: Check CRDs and custom resources, building crdguard's image with Docker.
  language: docker
  entry: crdguard check --allow-empty
  types: [yaml]
  exclude: (^|/)templates/
  require_serial: true
