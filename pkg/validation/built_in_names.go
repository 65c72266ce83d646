package validation

// builtInResources holds the plural, the singular and the short names of the resources that clusters serve by default.
var builtInResources = [][]string{
	{"apiservices", "apiservice"},
	{"bindings", "binding"},
	{"certificatesigningrequests", "certificatesigningrequest", "csr"},
	{"clusterrolebindings", "clusterrolebinding"},
	{"clusterroles", "clusterrole"},
	{"clustertrustbundles", "clustertrustbundle"},
	{"componentstatuses", "componentstatus", "cs"},
	{"configmaps", "configmap", "cm"},
	{"controllerrevisions", "controllerrevision"},
	{"cronjobs", "cronjob", "cj"},
	{"csidrivers", "csidriver"},
	{"csinodes", "csinode"},
	{"csistoragecapacities", "csistoragecapacity"},
	{"customresourcedefinitions", "customresourcedefinition", "crd", "crds"},
	{"daemonsets", "daemonset", "ds"},
	{"deployments", "deployment", "deploy"},
	{"deviceclasses", "deviceclass"},
	{"devicetaintrules", "devicetaintrule"},
	{"endpoints", "endpoints", "ep"},
	{"endpointslices", "endpointslice"},
	{"events", "event", "ev"},
	{"flowschemas", "flowschema"},
	{"horizontalpodautoscalers", "horizontalpodautoscaler", "hpa"},
	{"ingressclasses", "ingressclass"},
	{"ingresses", "ingress", "ing"},
	{"ipaddresses", "ipaddress", "ip"},
	{"jobs", "job"},
	{"leases", "lease"},
	{"limitranges", "limitrange", "limits"},
	{"localsubjectaccessreviews", "localsubjectaccessreview"},
	{"mutatingadmissionpolicies", "mutatingadmissionpolicy"},
	{"mutatingadmissionpolicybindings", "mutatingadmissionpolicybinding"},
	{"mutatingwebhookconfigurations", "mutatingwebhookconfiguration"},
	{"namespaces", "namespace", "ns"},
	{"networkpolicies", "networkpolicy", "netpol"},
	{"nodes", "node", "no"},
	{"persistentvolumeclaims", "persistentvolumeclaim", "pvc"},
	{"persistentvolumes", "persistentvolume", "pv"},
	{"podcertificaterequests", "podcertificaterequest"},
	{"poddisruptionbudgets", "poddisruptionbudget", "pdb"},
	{"pods", "pod", "po"},
	{"podtemplates", "podtemplate"},
	{"priorityclasses", "priorityclass", "pc"},
	{"prioritylevelconfigurations", "prioritylevelconfiguration"},
	{"replicasets", "replicaset", "rs"},
	{"replicationcontrollers", "replicationcontroller", "rc"},
	{"resourceclaims", "resourceclaim"},
	{"resourceclaimtemplates", "resourceclaimtemplate"},
	{"resourcequotas", "resourcequota", "quota"},
	{"resourceslices", "resourceslice"},
	{"rolebindings", "rolebinding"},
	{"roles", "role"},
	{"runtimeclasses", "runtimeclass"},
	{"secrets", "secret"},
	{"selfsubjectaccessreviews", "selfsubjectaccessreview"},
	{"selfsubjectreviews", "selfsubjectreview"},
	{"selfsubjectrulesreviews", "selfsubjectrulesreview"},
	{"serviceaccounts", "serviceaccount", "sa"},
	{"servicecidrs", "servicecidr"},
	{"services", "service", "svc"},
	{"statefulsets", "statefulset", "sts"},
	{"storageclasses", "storageclass", "sc"},
	{"storageversionmigrations", "storageversionmigration"},
	{"subjectaccessreviews", "subjectaccessreview"},
	{"tokenreviews", "tokenreview"},
	{"validatingadmissionpolicies", "validatingadmissionpolicy"},
	{"validatingadmissionpolicybindings", "validatingadmissionpolicybinding"},
	{"validatingwebhookconfigurations", "validatingwebhookconfiguration"},
	{"volumeattachments", "volumeattachment"},
	{"volumeattributesclasses", "volumeattributesclass", "vac"},
}

// builtInName says what a word means to kubectl on a cluster with no CRDs.
type builtInName struct {
	resource string
	isShort  bool
}

var builtInNames = indexBuiltInNames()

func indexBuiltInNames() map[string]builtInName {
	const firstShortName = 2
	index := map[string]builtInName{}
	for _, names := range builtInResources {
		for i, name := range names {
			index[name] = builtInName{resource: names[0], isShort: i >= firstShortName}
		}
	}
	return index
}
