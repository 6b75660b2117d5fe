# shellcheck shell=sh
# Leaves a stopped member's database in staging/db, with all of its log applied.
# For that, etcd runs once on a copy of the data, alone, and on sockets that only root can reach.
#
#   staging            an empty folder
#   etcd               the program
#   name, quota        the member's name, and its quota in bytes
#   data_dir, wal_dir  where its data and its log are
: "${staging?}" "${etcd?}" "${name?}" "${quota?}" "${data_dir?}" "${wal_dir?}"

show_why_it_exited() {
	{ grep -E -m 2 '^panic: |"level":"(fatal|panic)"| C [|] ' log || tail -n 4 log; } | sed 's/,"stacktrace":.*/}/' >&2
}

cd "$staging" || exit
umask 077
mkdir -p copy/member
cp -a "$data_dir/member/snap" copy/member/snap
cp -aT "$wal_dir" copy/member/wal
# Under another name, the process is not mistaken for the member.
ln -s "$etcd" salvage
: >log
timeout 240 ./salvage --force-new-cluster --name "$name" --data-dir copy --quota-backend-bytes "$quota" \
	--listen-peer-urls unix://peer:1 --listen-client-urls unix://client:1 --advertise-client-urls unix://client:1 >log 2>&1 &
pid=$!
database=copy/member/snap/db
until grep -q 'ready to serve client requests' log; do
	if kill -0 "$pid" 2>/dev/null; then
		sleep 0.1
	elif grep -q 'removed all voters' log; then
		# A learner cannot run alone. Its database has what it had applied when it stopped.
		cp "$data_dir/member/snap/db" "$database"
		break
	else
		show_why_it_exited
		fail "etcd does not start on this member's data; add --lost $name to try another, or restore a backup"
	fi
done
kill "$pid" 2>/dev/null || :
wait "$pid" || :
mv "$database" db
rm -rf copy
