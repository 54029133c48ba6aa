# Makes the script "dress", and the files with which it turns a Debian into the stand-in for Ubuntu.
install "$RECIPE/dress" "$OUT"
cp -r --no-preserve=mode "$RECIPE/files" "$OUT"
chmod +x "$OUT"/files/usr/bin/*
install -D -m 644 "$KEY/public.asc" "$OUT/files/etc/apt/trusted.gpg.d/rig.asc"

install -D -m 644 "$RECIPE/pollinate.control" pollinate/DEBIAN/control
dpkg-deb --build pollinate "$OUT/pollinate.deb"
