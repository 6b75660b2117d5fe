# shellcheck shell=bash
# Sourced by `lab`: hosts that differ from Debian 12 as other server systems do.

TRIXIE=/var/cache/etcdlab/trixie
MACHINE=/var/cache/etcdlab/machine

# Prints host K's word in LAB_KINDS. The last word stands for all further hosts.
kind_of() {
  local kinds
  read -ra kinds <<<"${LAB_KINDS:-debian12}"
  echo "${kinds[$1 - 1]:-${kinds[-1]}}"
}

# Prints the folder with the files of a kind of host, and builds it if it is not cached.
image_of() {
  case $1 in
    debian12) echo "${RUNTIME:+$LAYER:}$IMAGE" ;;
    rust | locked | ufw) alone trixie; echo "$TRIXIE" ;;
    vm) alone trixie; alone machine; echo "$MACHINE" ;;
    *) echo "lab: LAB_KINDS takes debian12, rust, locked, ufw and vm" >&2; return 1 ;;
  esac
}

# install_into ROOT PACKAGE...
install_into() {
  # shellcheck disable=SC2016 # The inner shell expands these.
  unshare --mount --pid --fork --mount-proc="$1/proc" sh -ec '
    root=$1; shift
    mount --bind -o ro /etc/resolv.conf "$root/etc/resolv.conf"
    chroot "$root" apt-get update -q
    DEBIAN_FRONTEND=noninteractive chroot "$root" apt-get install -qy --no-install-recommends "$@"
    chroot "$root" apt-get clean' _ "$@" >&2
}

# Debian 13 with both firewalls and the Rust tools installed, and none of them in use.
trixie() {
  [[ -d $TRIXIE ]] && return
  local new=$TRIXIE.tmp
  bootstrap trixie "$new"
  # firewalld brings polkitd, which debootstrap cannot configure.
  install_into "$new" firewalld ufw sudo-rs rust-coreutils
  systemctl -q --root="$new" disable firewalld ufw
  systemctl -q --root="$new" mask systemd-network-generator
  # ufw tries out the kernel's packet filter even while it is off, so it gets a network of its own.
  unshare --net chroot "$new" ufw allow 22/tcp >&2
  mv "$new" "$TRIXIE"
}

# A copy of that image with a kernel and SELinux, for the virtual machine.
machine() {
  hash qemu-system-x86_64 mke2fs 2>/dev/null || {
    apt-get update -q
    DEBIAN_FRONTEND=noninteractive apt-get install -qy --no-install-recommends qemu-system-x86 e2fsprogs
  } >&2
  [[ -d $MACHINE ]] && return
  local new=$MACHINE.tmp
  rm -rf --one-file-system "$new"
  cp -a "$TRIXIE" "$new"
  install_into "$new" udev kmod tiny-initramfs linux-image-cloud-amd64 selinux-policy-default policycoreutils
  # Debian's policy keeps firewalld from answering on D-Bus. Every other domain is enforced.
  printf '(typepermissive %s)\n' firewalld_t system_dbusd_t policykit_t >"$new/lab.cil"
  # shellcheck disable=SC2016 # The inner shell expands these.
  chroot "$new" sh -ec '
    mktirfs -o /boot/lab-initrd -m no -M no --include-modules=virtio_blk "$(ls /lib/modules)"
    semodule -n -i /lab.cil
    rm /lab.cil
    sed -i "s/^SELINUX=.*/SELINUX=enforcing/" /etc/selinux/config
    systemctl -q enable systemd-networkd' >&2
  label "$new"
  mv "$new" "$MACHINE"
}

# label ROOT [OPTION...] gives the files under ROOT their SELinux labels.
label() { chroot "$1" setfiles -F "${@:2}" /etc/selinux/default/contexts/files/file_contexts / >&2; }

# Makes host K's files those of its kind.
add_kind() {
  local root=$DIR/$1/root
  case $(kind_of "$1") in
    rust) chroot "$root" sh -c 'ln -s /usr/lib/cargo/bin/sudo /usr/lib/cargo/bin/coreutils/* /usr/local/bin' ;;
    locked) lock_down "$root" ;;
    ufw)
      sed -i 's/^ENABLED=.*/ENABLED=yes/' "$root/etc/ufw/ufw.conf"
      systemctl -q --root="$root" enable ufw
      ;;
    vm) lock_down "$root"; add_vm_disk "$1" ;;
  esac
}

lock_down() {
  systemctl -q --root="$1" enable firewalld
  rm "$1/usr/bin/tar"
}

add_vm_disk() {
  local k=$1 root=$DIR/$1/root
  printf '[Match]\nType=ether\n[Network]\nAddress=10.77.0.%s/24\nAddress=fd77::%s/64\n' $((10 + k)) $((10 + k)) \
    >"$root/etc/systemd/network/lab.network"
  # The image is labelled already, and the host has no new files in these two large folders.
  label "$root" -e /usr -e /var
  mke2fs -q -t ext4 -d "$root" "$DIR/$k/vm-disk" 6G >&2
}

is_vm() { [[ -f $DIR/$1/vm-disk ]]; }

# The processor is emulated, so a boot takes about a minute. The tap has the name that "cut" and "heal" expect.
boot_vm() {
  local k=$1
  # shellcheck disable=SC2016 # The inner shell expands these.
  setsid -f sh -c 'echo $$ >"$1/cgroup.procs"; shift; exec "$@"' _ "$CGROUP/$k" ip netns exec "$LAPTOP" \
    qemu-system-x86_64 -accel tcg -cpu max -m 1536 -nographic -nodefaults -serial stdio \
    -kernel "$MACHINE"/boot/vmlinuz-* -initrd "$MACHINE/boot/lab-initrd" \
    -append 'root=/dev/vda rw console=ttyS0 quiet security=selinux mitigations=off' \
    -drive "file=$DIR/$k/vm-disk,format=raw,if=virtio" -device virtio-rng-pci \
    -nic "tap,ifname=v$k,script=no,downscript=no,model=virtio-net-pci,mac=52:54:00:77:00:$((10 + k))" \
    </dev/null >"$DIR/$k/log" 2>&1
}

on_vm() {
  local k=$1
  shift
  (run ssh -o BatchMode=yes -o ConnectTimeout=30 "root@10.77.0.$((10 + k))" "${@@Q}")
}
