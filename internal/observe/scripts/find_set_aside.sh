# shellcheck shell=sh
# Describes each data folder that was set aside. It needs functions.sh.
#
#   data_dir  the member's data folder
#   wal_dir   where its log is, which was set aside under the same name
: "${data_dir?}" "${wal_dir?}"

for aside in "$data_dir"/set-aside-*; do
	if [ -d "$aside/member" ]; then
		store "$aside" "$aside/member/wal" "${wal_dir%/*}/${aside##*/}/${wal_dir##*/}"
	fi
done
