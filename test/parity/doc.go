// Package parity holds `crdguard diff` and the webhook's handlers to the same verdicts.
package parity
