#!/bin/bash
# Written by multipass-autoscaler. Without its mount, what a pod writes to a directory would go to this VM's disk.
while IFS= read -r -d '' directory; do
  if ! mountpoint -q -- "$directory"; then
    echo "$directory is not mounted"
    exit 1
  fi
done </etc/multipass-autoscaler/mounts
