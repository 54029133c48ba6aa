# Imports the image archive on stdin, compressed or not.
exec >&2

systemctl start containerd
gzip --decompress --stdout --force | ctr -n k8s.io images import -
