#!/bin/sh
# Makes the passwords, and Redis's accounts, in FOLDER. Those that exist stay as they are.
# Usage: deploy/make-secrets.sh FOLDER
set -eu
# The folder keeps others out. The files must be readable, as each container has its own user.
mkdir -p "$1" && chmod 700 "$1" && cd "$1"
umask 022

for name in redis-password consumer-password grafana-password metrics-token; do
  [ -s "$name" ] || printf %s "$(openssl rand -hex 24)" > "$name"
done
for name in alert-url camera-password; do
  [ -s "$name" ] || { : > "$name"; echo "Now fill in $1/$name." >&2; }
done

hash() { openssl dgst -sha256 -r "$1" | cut -d' ' -f1; }
keys='~doorpost:events ~doorpost:attendance ~doorpost:coverage:*'
reading='+xread +xreadgroup +xack +xautoclaim +xpending +xrange +xrevrange +xlen +xinfo +xgroup|create'
cat > redis.acl <<END
user default on #$(hash redis-password) ~* &* +@all
user consumer on #$(hash consumer-password) $keys resetchannels -@all $reading +zrange +ping +hello
END
