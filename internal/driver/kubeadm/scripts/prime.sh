# Does the part of a join that needs no credential, in a guest that will wait running or suspended.
exec >&2

timeout "$STEP_SECONDS" systemctl is-system-running --wait || true # A failed unit ends the wait too.
systemctl start containerd

# A suspended guest may lose its memory, and must then find its disk whole.
sync
