package check

import "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/validation"

// Budgets limit the estimated cost of CEL rules.
type Budgets struct {
	// Rule limits one rule, times how often it can run.
	Rule uint64 `json:"rule"`
	// Schema limits the sum over one version's schema.
	Schema uint64 `json:"schema"`
}

// ServerBudgets are the API server's own.
var ServerBudgets = Budgets{Rule: validation.StaticEstimatedCostLimit, Schema: validation.StaticEstimatedCRDCostLimit}
