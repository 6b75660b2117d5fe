# shellcheck shell=sh
# Prints which firewalls are installed, and which of them run. It needs functions.sh.
# It starts no program on a host without a firewall. The demo's hosts, which set ETCDWIZ_ROOT, leave this machine's alone.

if [ -z "$ETCDWIZ_ROOT" ]; then
	section firewalls
	if command -v firewall-cmd >/dev/null; then
		echo installed firewalld
		systemctl -q is-active firewalld && echo running firewalld
	fi
	if command -v ufw >/dev/null; then
		echo installed ufw
		grep -qsiE '^ENABLED="?yes' /etc/ufw/ufw.conf && echo running ufw
	fi
fi
