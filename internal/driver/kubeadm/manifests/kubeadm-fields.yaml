# The fields of kubeadm's v1beta4 documents. What is below a field with no value is left to kubeadm.
InitConfiguration:
  {apiVersion, kind, bootstrapTokens, dryRun, localAPIEndpoint, certificateKey, skipPhases, patches,
   nodeRegistration: {name, criSocket, taints, kubeletExtraArgs, ignorePreflightErrors, imagePullPolicy, imagePullSerial},
   timeouts: {controlPlaneComponentHealthCheck, kubeletHealthCheck, kubernetesAPICall, etcdAPICall, tlsBootstrap, discovery, upgradeManifests}}
ClusterConfiguration:
  {apiVersion, kind, kubernetesVersion, controlPlaneEndpoint, certificatesDir, imageRepository, featureGates, clusterName,
   encryptionAlgorithm, certificateValidityPeriod, caCertificateValidityPeriod,
   networking: {serviceSubnet, podSubnet, dnsDomain},
   apiServer: {extraArgs, extraVolumes, extraEnvs, certSANs},
   controllerManager: {extraArgs, extraVolumes, extraEnvs},
   scheduler: {extraArgs, extraVolumes, extraEnvs},
   etcd: {external, local: {imageRepository, imageTag, dataDir, extraArgs, extraEnvs, serverCertSANs, peerCertSANs}},
   dns: {imageRepository, imageTag, disabled},
   proxy: {disabled}}
