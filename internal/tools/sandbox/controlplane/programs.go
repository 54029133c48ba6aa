package controlplane

import (
	"fmt"
	"net"
	"strconv"
	"time"

	"multipass-autoscaler/internal/tools/pace"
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
		"--proxy-client-cert-file=" + certificateFile,
		"--proxy-client-key-file=" + keyFile,
		"--token-auth-file=" + tokenFile,
		"--enable-bootstrap-token-auth",
		"--authorization-mode=RBAC",
		"--service-account-issuer=https://kubernetes.default.svc",
		"--service-account-key-file=" + signingKeyFile,
		"--service-account-signing-key-file=" + signingKeyFile,
		"--allow-privileged",
		// Every client is an admin, and so exempt.
		"--enable-priority-and-fairness=false",
	}
	if !controllers {
		// Each of these plug-ins leaves work for a controller.
		args = append(args, "--disable-admission-plugins=ServiceAccount,TaintNodesByCondition")
	}
	return args
}

const (
	schedulerFile = "scheduler.yaml"
	// The controllers' calls in a second, and in a burst.
	qps, burst = 2000, 4000
)

func schedulerConfig(speed pace.Speed) []byte {
	return fmt.Appendf(nil, `apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
clientConnection: {kubeconfig: %s, qps: %d, burst: %d}
leaderElection: {leaderElect: false}
podMaxBackoffSeconds: %d
`, kubeconfigFile, qps, burst, speed.SchedulerBackoff()/time.Second)
}

func controllerManagerArgs() []string {
	return []string{
		"--kubeconfig=" + kubeconfigFile,
		"--secure-port=0",
		"--leader-elect=false",
		"--kube-api-qps=" + strconv.Itoa(qps), "--kube-api-burst=" + strconv.Itoa(burst),
		// The ttl controller patches every Node as the cluster grows, for the sake of real kubelets.
		"--controllers=*,bootstrapsigner,tokencleaner,-ttl",
		"--service-account-private-key-file=" + signingKeyFile,
		"--root-ca-file=" + certificateFile,
		// It creates this directory, by default under /usr.
		"--flex-volume-plugin-dir=volume-plugins",
	}
}
