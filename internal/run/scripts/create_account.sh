# shellcheck shell=sh
# Creates the system account "user", with the home folder "home", unless it exists.
: "${user?}" "${home?}"

if getent passwd "$user" >/dev/null; then
	exit 0
fi
# useradd refuses to make a group that is there already.
if getent group "$user" >/dev/null; then
	set -- -g "$user"
else
	set -- -U
fi
useradd -r -M "$@" -d "$home" -s /sbin/nologin "$user"
sync /etc/passwd /etc/group /etc
