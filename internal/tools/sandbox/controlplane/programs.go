package controlplane

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"

	"k8s.io/apimachinery/pkg/util/version"
)

const (
	etcd              = "etcd"
	apiServer         = "kube-apiserver"
	scheduler         = "kube-scheduler"
	controllerManager = "kube-controller-manager"
)

// etcd asks for no credentials, so it listens on sockets in the private directory. It wants their
// names to look like a host and a port.
const (
	etcdSocket     = "unix://etcd:0"
	etcdPeerSocket = "unix://etcd-peer:0"
)

const etcdData = "etcd-data"

// ProgramsVariable names a directory from which the Kubernetes programs are taken, in place of any others.
const ProgramsVariable = "KUBERNETES_PROGRAMS"

// installAdvice is for the source tree, as no package has these programs.
const installAdvice = "in the source tree, run `make tools` and `export PATH=\"$PWD/.tools/bin:$PATH\"`"

// findPrograms maps each program that the options call for to its absolute path.
func findPrograms(options Options) (map[string]string, error) {
	names := []string{etcd, apiServer}
	if options.Controllers {
		names = append(names, scheduler, controllerManager)
	}
	paths := map[string]string{}
	for _, name := range names {
		program, advice := filepath.Join(options.Programs, name), installAdvice
		if dir := os.Getenv(ProgramsVariable); dir != "" && name != etcd {
			// Join would turn ./NAME into a name to look up on PATH.
			program, advice = dir+string(filepath.Separator)+name, "put it in "+dir+", or unset $"+ProgramsVariable
		}
		path, err := exec.LookPath(program)
		if err != nil {
			return nil, fmt.Errorf("%s is not installed: %s", name, advice)
		}
		paths[name], err = filepath.Abs(path)
		if err != nil {
			return nil, err
		}
	}
	return paths, checkEtcd(paths[etcd])
}

// checkEtcd refuses a release with which the API server cannot stream lists, as current controllers ask it to.
func checkEtcd(program string) error {
	const oldest = "3.5.13"
	output, err := exec.Command(program, "--version").Output()
	if err != nil {
		return fmt.Errorf("%s --version: %w", program, err)
	}
	var release string
	_, _ = fmt.Sscanf(string(output), "etcd Version: %s", &release) // Parsing reports an empty one.
	if found, err := version.ParseGeneric(release); err != nil || found.LessThan(version.MustParseGeneric(oldest)) {
		return fmt.Errorf("%s is release %q, and the sandbox needs %s or newer: %s", program, release, oldest, installAdvice)
	}
	return nil
}

func etcdArgs() []string {
	return []string{
		"--data-dir=" + etcdData,
		"--listen-client-urls=" + etcdSocket,
		"--advertise-client-urls=" + etcdSocket,
		"--listen-peer-urls=" + etcdPeerSocket,
		"--initial-advertise-peer-urls=" + etcdPeerSocket,
		"--initial-cluster=default=" + etcdPeerSocket,
		// The data never outlives the process.
		"--unsafe-no-fsync",
		// A lone member elects itself after one such timeout.
		"--heartbeat-interval=20", "--election-timeout=200",
	}
}

func apiServerArgs(address *net.TCPAddr, controllers bool) []string {
	args := []string{
		"--etcd-servers=" + etcdSocket,
		"--bind-address=" + address.IP.String(),
		"--advertise-address=" + address.IP.String(),
		"--secure-port=" + strconv.Itoa(address.Port),
		// An Endpoints object may not hold a loopback address.
		"--endpoint-reconciler-type=none",
		"--service-cluster-ip-range=10.96.0.0/16",
		"--tls-cert-file=" + certificateFile,
		"--tls-private-key-file=" + keyFile,
		"--token-auth-file=" + tokenFile,
		"--enable-bootstrap-token-auth",
		"--authorization-mode=RBAC",
		"--service-account-issuer=https://kubernetes.default.svc",
		"--service-account-key-file=" + signingKeyFile,
		"--service-account-signing-key-file=" + signingKeyFile,
		"--allow-privileged",
	}
	if !controllers {
		// Each of these plug-ins leaves work for a controller.
		args = append(args, "--disable-admission-plugins=ServiceAccount,TaintNodesByCondition")
	}
	return args
}

func controllerArgs() []string {
	return []string{
		"--kubeconfig=" + kubeconfigFile,
		"--secure-port=0",
		"--leader-elect=false",
		"--kube-api-qps=2000", "--kube-api-burst=4000",
	}
}

func controllerManagerArgs() []string {
	return append(controllerArgs(),
		// The ttl controller patches every Node as the cluster grows, for the sake of real kubelets.
		"--controllers=*,bootstrapsigner,tokencleaner,-ttl",
		"--service-account-private-key-file="+signingKeyFile,
		"--root-ca-file="+certificateFile,
		// It creates this directory, by default under /usr.
		"--flex-volume-plugin-dir=volume-plugins",
	)
}
