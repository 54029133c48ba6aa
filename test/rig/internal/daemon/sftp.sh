# Runs in the guest as "get PATH" or "put PATH SOURCE-NAME PARENTS", and fails in the words of Multipass's SFTP client.
fail() {
	echo "$1" >&2
	exit 2
}
path=$2
if [ "$1" = get ]; then
	[ -e "$path" ] || fail "cannot open remote file $path: SFTP server: No such file"
	cat -- "$path" 2>/dev/null || fail "cannot open remote file $path: SFTP server: Permission denied"
else
	umask 022
	[ ! -d "$path" ] || path=$path/$3
	parent=$(dirname -- "$path")
	[ "$4" = false ] || mkdir -p -- "$parent" 2>/dev/null
	[ -d "$parent" ] || fail "remote target does not exist"
	cat 2>/dev/null >"$path" || fail "cannot open remote file $path: SFTP server: Permission denied"
fi
