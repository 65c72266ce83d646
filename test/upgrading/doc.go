// Package upgrading tests crdguard apply and crdguard migrate on a real API server, with the admission
// webhook installed and a real conversion webhook.
package upgrading
