apiVersion: v2
name: crdguard
description: Rejects bad CustomResourceDefinitions at apply time, and CRD updates that would harm stored objects
type: application
version: 0.2.0
appVersion: v0.2.0
kubeVersion: ">=1.30.0-0"
keywords: [admission, crd, validation, webhook]
annotations:
  artifacthub.io/license: Apache-2.0
