// Package check defines what every part of crdguard speaks in: checks, findings and severities.
package check
