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
		# The setting stays when the service is stopped. This chain does not, and ufw status goes by it too.
		grep -qsiE '^ENABLED="?yes' /etc/ufw/ufw.conf && iptables -w -n -L ufw-user-input >/dev/null 2>&1 && echo running ufw
	fi
fi
