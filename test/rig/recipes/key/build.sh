# Makes the key that signs both package repositories. Nothing but the guests' disk trusts it.
export GNUPGHOME=$PWD
trap 'gpgconf --kill gpg-agent' EXIT
gpg --batch --passphrase '' --quick-generate-key 'Test rig' ed25519 sign never
gpg --armor --export >"$OUT/public.asc"
gpg --armor --export-secret-keys >"$OUT/secret.asc"
