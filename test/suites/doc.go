// Package suites holds the runner of test suites to a real API server, and to the suites of openshift/api.
package suites
