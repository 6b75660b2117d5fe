# Written by etcdwiz. To change it, edit cluster.yaml and run etcdwiz apply.
set -eu
umask 077
unset http_proxy https_proxy HTTP_PROXY HTTPS_PROXY
mkdir -p /var/backups/etcd
new=/var/backups/etcd/.a.new
trap 'rm -f "$new" "$new.part"' EXIT
# A member without a quorum may be far behind, and its copies must not push good ones out.
/opt/etcdwiz/3.6.17/bin/etcdctl --endpoints https://10.0.0.1:2379 --cacert /etc/etcd/pki/ca.crt --cert /etc/etcd/pki/server.crt --key /etc/etcd/pki/server.key get --consistency=l health >/dev/null
/opt/etcdwiz/3.6.17/bin/etcdctl --endpoints https://10.0.0.1:2379 --cacert /etc/etcd/pki/ca.crt --cert /etc/etcd/pki/server.crt --key /etc/etcd/pki/server.key snapshot save "$new"
# etcdctl does not compare the file with the SHA-256 at its end.
[ "$(head -c -32 "$new" | sha256sum | cut -c -64)" = "$(tail -c 32 "$new" | od -An -v -tx1 | tr -d ' \n')" ] ||
  { echo "the snapshot does not match its SHA-256" >&2; exit 1; }
mv "$new" /var/backups/etcd/a"-$(date -u +%Y%m%dT%H%M%SZ).db"
sync /var/backups/etcd
set -- /var/backups/etcd/a-????????T??????Z.db
while [ $# -gt 14 ]; do rm "$1"; shift; done
