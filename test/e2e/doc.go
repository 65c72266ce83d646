// Package e2e tests the webhook as users meet it: installed by Helm, with two replicas, behind a real API server.
package e2e
