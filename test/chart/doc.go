// Package chart tests what the Helm chart renders, and generates the kustomize base from it.
package chart

//go:generate go test . -run TestKustomizeBaseIsCurrent -update
