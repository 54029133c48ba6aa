# Compiles what conda-forge and Debian lack. One module, so that they share one build of the Kubernetes libraries.
export CGO_ENABLED=0
cp -r "$RECIPE"/. .

# flannel's UDP backend needs cgo, which would compile everything a second time.
go mod download github.com/flannel-io/flannel
cp -r --no-preserve=mode "$(go list -m -f '{{.Dir}}' github.com/flannel-io/flannel)" flannel
sed -i '\|/pkg/backend/udp"|d' flannel/main.go
go mod edit -replace github.com/flannel-io/flannel=./flannel

go build -tags no_btrfs,no_devmapper,no_zfs,no_tracing -ldflags '-s -w' -o "$OUT/" tool ./pause
mv "$OUT/server" "$OUT/etcd"
mv "$OUT/flannel" "$OUT/flanneld"

# As the one file that Gateway API's releases have.
gateway=$(go mod download -json sigs.k8s.io/gateway-api@v1.5.1 | grep -oP '"Dir": "\K[^"]+')
sed -s '1i ---' "$gateway"/config/crd/standard/*.yaml >"$OUT/standard-install.yaml"
