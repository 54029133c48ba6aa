# Makes, in the working directory, an apt with no sources and the repository of Kubernetes 1.34. Its
# key has expired, as has the copy of 1.35. The copy of 1.36 is renewed.
mkdir -m 700 gnupg
export GNUPGHOME=$PWD/gnupg
trap 'gpgconf --kill gpg-agent' EXIT
mkdir -p v1.{34,35,36}/deb etc/apt/sources.list.d var/lib/apt/lists var/cache/apt

long_ago=(gpg --batch --passphrase '' --faked-system-time '20200101T000000!')
"${long_ago[@]}" --quick-generate-key Packages ed25519 sign 1y
: >v1.34/deb/Packages
printf 'Date: Wed, 01 Jan 2020 00:00:00 UTC\nSHA256:\n %s 0 Packages\n' "$(sha256sum </dev/null | cut -c -64)" |
  "${long_ago[@]}" --clearsign >v1.34/deb/InRelease
gpg --armor --export | tee v1.34/deb/Release.key >v1.35/deb/Release.key
gpg --batch --quick-set-expire "$(gpg --with-colons --list-keys | awk -F : '/^fpr/ { print $10 }')" never
gpg --armor --export >v1.36/deb/Release.key

printf 'Dir "%s";\nAPT::Sandbox::User "%s";\n' "$PWD" "$(id -un)" >apt.conf
export APT_CONFIG=$PWD/apt.conf LC_ALL=C MINOR=1.34 REPOSITORY=file://$PWD/v1.34/deb/
