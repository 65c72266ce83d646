# A policy that uses every key. Save it as .crdguard.yaml, pass it with --config, or put it under the chart's config.
mode: enforce

checks:
  cel-fails-to-run: error
  crd-too-large-to-apply: "off"

# Half of what the API server allows, to leave room for later rules.
budgets:
  rule: 5000000
  schema: 50000000

# Our own CRDs are denied for a confined error too, such as an optional field that no value can satisfy.
strict:
  - "*.platform.example.com"

exemptions:
  - crd: "*.vendor.example.com"
    check: default-invalid
    field: spec.queues.*.workers
    reason: Fixed in the vendor's next release, and we always set workers.
    expires: 2027-06-30
