# The first process of a rig, run as "RUN-DIRECTORY PROGRAM ARGUMENTS...". It reaps orphans, and takes all with it when it ends.
# It alone holds descriptor 3, whose closing tells of that end.
set -e
mount --make-rprivate /
mount -t proc proc /proc
mount -t tmpfs -o mode=755 tmpfs /run
mount --bind -o X-mount.mkdir "$1" /run/rig
mkdir /run/rig/tmp
unset GOTMPDIR
shift
PATH=/run/rig/bin:$PATH TMPDIR=/run/rig/tmp "$@" 3>&- || exit
