# shellcheck shell=sh
# Leaves a stopped member's database in staging/db, with all of its log applied.
# For that, etcd runs once on a copy of the data, alone, and on sockets that only root can reach.
#
#   staging            a folder with only the file "records", which commit all of the log
#   etcd               the program
#   name, quota        the member's name, and its quota in bytes
#   data_dir, wal_dir  where its data and its log are
#   log_size           how much of the log's last file holds whole records
: "${staging?}" "${etcd?}" "${name?}" "${quota?}" "${data_dir?}" "${wal_dir?}" "${log_size?}"

show_why_it_exited() {
	{ grep -E -m 2 '^panic: |"level":"(fatal|panic)"| C [|] ' log || tail -n 4 log; } | sed 's/,"stacktrace":.*/}/' >&2
}

cd "$staging" || exit
umask 077
mkdir -p copy/member/snap copy/member/wal
# The files are named one by one, because cp -a fails here with Rust coreutils.
for file in "$data_dir"/member/snap/*; do
	[ ! -f "$file" ] || cp "$file" copy/member/snap
done
cp "$wal_dir"/*.wal copy/member/wal
for last in copy/member/wal/*.wal; do :; done
truncate -s "$log_size" "$last"
cat records >>"$last"
# Under another name, the process is not mistaken for the member.
ln -s "$etcd" salvage
: >log
# etcd is ended by its own ID, since some versions of timeout pass no signal on. Without the variable, 3.4 and older exit on arm64.
# shellcheck disable=SC2016 # The inner shell expands these.
ETCD_UNSUPPORTED_ARCH=arm64 timeout 1800 sh -c 'echo $$ >pid; exec "$@"' sh \
	./salvage --force-new-cluster --name "$name" --data-dir copy --quota-backend-bytes "$quota" \
	--listen-peer-urls unix://peer:1 --listen-client-urls unix://client:1 --advertise-client-urls unix://client:1 >log 2>&1 &
pid=$!
until grep -q 'ready to serve client requests' log; do
	if kill -0 "$pid" 2>/dev/null; then
		sleep 0.1
	else
		show_why_it_exited
		fail "etcd does not start on this member's data; add --lost $name to try another, or restore a backup"
	fi
done
if kill -0 "$pid" 2>/dev/null; then
	kill "$(cat pid)" || :
fi
wait "$pid" || :
mv copy/member/snap/db db
rm -rf copy
