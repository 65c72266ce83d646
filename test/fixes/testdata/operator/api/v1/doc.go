// Package v1 is an API with one fault of each kind that a marker can fix.
// +groupName=example.com
package v1
