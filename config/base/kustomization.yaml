# The chart with its default values, for a release named crdguard in the namespace crdguard.
# Arguments and policies spell out both names, so render the chart yourself to change them.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - namespace.yaml
  - crdguard.yaml
