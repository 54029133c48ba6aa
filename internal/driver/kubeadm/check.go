package kubeadm

import (
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strings"

	"github.com/distribution/reference"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/version"
	kubeletconfig "k8s.io/kubelet/config/v1beta1"
	"sigs.k8s.io/yaml"

	"multipass-autoscaler/internal/base/config"
	"multipass-autoscaler/internal/base/manifest"
	"multipass-autoscaler/internal/driver/guest"
)

const (
	kubeadmAPI = "kubeadm.k8s.io/v1beta4"
	// newestKubeletKnown is the minor release of the module k8s.io/kubelet.
	newestKubeletKnown = 37
)

// CheckInit refuses the arguments and documents that kubeadm init would refuse, or pass over.
func CheckInit(cfg *config.Config, report config.Report) {
	checkDocuments(cfg, report)
	checkArgs("kubeadm.initArgs", cfg.Kubeadm.InitArgs, "set it in kubeadm.config", report,
		"--upload-certs", "--skip-token-print", "--skip-certificate-key-print")
}

// CheckJoinArgs refuses the arguments that kubeadm join would.
func CheckJoinArgs(cfg *config.Config, report config.Report) {
	checkArgs("kubeadm.joinArgs", cfg.Kubeadm.JoinArgs, "the other keys under kubeadm say how nodes join", report)
}

// checkArgs knows that kubeadm is given a configuration file, beside which it takes few flags.
func checkArgs(key string, args []string, advice string, report config.Report, more ...string) {
	takeValues := []string{"--ignore-preflight-errors", "--skip-phases", "--log-file", "--v", "-v"}
	switches := append([]string{"--skip-headers", "--skip-log-headers"}, more...)
	for i := 0; i < len(args); i++ {
		switch name, _, hasValue := strings.Cut(args[i], "="); {
		case strings.ContainsAny(name, " \t") || !strings.HasPrefix(name, "-"):
			report(fmt.Sprintf("%s[%d]", key, i), "is not one flag; write --name=value in each item")
		case slices.Contains(takeValues, name):
			if !hasValue {
				i++
			}
		case !slices.Contains(switches, name) && strings.TrimRight(name, "0123456789") != "-v":
			report(fmt.Sprintf("%s[%d]", key, i), "kubeadm cannot take %.40q beside its configuration file; %s", name, advice)
			return
		}
	}
}

func checkDocuments(cfg *config.Config, report config.Report) {
	refuse := func(format string, args ...any) { report("kubeadm.config", format, args...) }
	documents, err := manifest.Parse([]byte(cfg.Kubeadm.Config))
	if err != nil {
		refuse("%v", err)
	}
	for _, document := range documents {
		kind := document.GetKind()
		wanted := map[string]string{
			"InitConfiguration": kubeadmAPI, "ClusterConfiguration": kubeadmAPI,
			"KubeletConfiguration": "kubelet.config.k8s.io/v1beta1", "KubeProxyConfiguration": "kubeproxy.config.k8s.io/v1alpha1",
		}[kind]
		switch {
		case kind == "JoinConfiguration":
			refuse("no node would read this JoinConfiguration; use kubeadm.kubeletArgs, patches and joinArgs, and a group's labels and taints")
		case wanted == "":
			refuse("kubeadm init does not read the kind %.40q; use InitConfiguration, ClusterConfiguration, KubeletConfiguration or KubeProxyConfiguration", kind)
		case document.GetAPIVersion() != wanted:
			refuse("the %s must be %s; convert it with `kubeadm config migrate --old-config old.yaml --new-config new.yaml`", kind, wanted)
		case kind == "KubeletConfiguration":
			// A kubelet passes over a field that it does not know.
			err := runtime.DefaultUnstructuredConverter.FromUnstructuredWithValidation(document.Object, &kubeletconfig.KubeletConfiguration{}, true)
			if release, _ := version.ParseGeneric(cfg.KubernetesVersion); err != nil && release != nil && release.Minor() <= newestKubeletKnown {
				refuse("in the %s, %v", kind, err)
			}
		case wanted == kubeadmAPI:
			for _, problem := range slices.Concat(unknownFields(document), ourFields(document), badValues(document)) {
				refuse("in the %s, %s", kind, problem)
			}
		}
	}
}

// unknownFields finds the slips that kubeadm init would only warn of.
func unknownFields(document manifest.Object) (problems []string) {
	var schemas map[string]map[string]any
	if err := yaml.Unmarshal([]byte(guest.Source(embedded, "manifests/kubeadm-fields.yaml")), &schemas); err != nil {
		return []string{err.Error()}
	}
	var walk func(path string, fields, schema map[string]any)
	walk = func(path string, fields, schema map[string]any) {
		for name, value := range fields {
			inner, known := schema[name]
			innerSchema, isStruct := inner.(map[string]any)
			innerFields, isMap := value.(map[string]any)
			switch {
			case !known:
				names := slices.Sorted(maps.Keys(schema))
				problems = append(problems, fmt.Sprintf("%.60q is unknown;%s the fields there are %s", path+name, config.DidYouMean(name, names), strings.Join(names, ", ")))
			case isStruct && !isMap && value != nil:
				problems = append(problems, path+name+" must be a mapping")
			case isStruct:
				walk(path+name+".", innerFields, innerSchema)
			case isMap && strings.HasSuffix(name, "xtraArgs"):
				problems = append(problems, path+name+" is a list of {name, value} in "+kubeadmAPI)
			}
		}
	}
	walk("", document.Object, schemas[document.GetKind()])
	return problems
}

func ourFields(document manifest.Object) (problems []string) {
	for _, path := range []string{"controlPlaneEndpoint", "localAPIEndpoint", "kubernetesVersion", "nodeRegistration.name", "patches", "certificatesDir", "dryRun"} {
		value, set, _ := unstructured.NestedFieldNoCopy(document.Object, strings.Split(path, ".")...)
		if set && value != false && value != "/etc/kubernetes/pki" {
			problems = append(problems, "`up` sets "+path+" itself; remove it")
		}
	}
	return problems
}

func badValues(document manifest.Object) (problems []string) {
	if repository := setting([]manifest.Object{document}, "imageRepository"); repository != "" {
		if _, err := reference.ParseNamed(repository + "/pause"); err != nil {
			problems = append(problems, fmt.Sprintf("imageRepository is %.60q; write a registry's host and a path, such as registry.k8s.io", repository))
		}
	}
	var subnets []netip.Prefix
	for _, field := range []string{"podSubnet", "serviceSubnet"} {
		value, set, _ := unstructured.NestedFieldNoCopy(document.Object, "networking", field)
		subnet, err := netip.ParsePrefix(fmt.Sprint(value))
		switch {
		case !set || value == "":
		case err != nil || !subnet.Addr().Is4():
			problems = append(problems, fmt.Sprintf("networking.%s is %.60q; write one IPv4 range, such as 10.50.0.0/16", field, fmt.Sprint(value)))
		case subnet.Bits() > 28, field == "podSubnet" && subnet.Bits() > 23 && !strings.Contains(fmt.Sprint(document.Object), "node-cidr-mask-size"):
			problems = append(problems, fmt.Sprintf("networking.%s is too small; each node takes a /24 of the pods' range, and Services need a /28", field))
		case slices.ContainsFunc(subnets, subnet.Overlaps):
			problems = append(problems, "networking.podSubnet and serviceSubnet overlap")
		}
		subnets = append(subnets, subnet)
	}
	return problems
}
