#!/bin/busybox sh
# The guest's first process. If it ends, the kernel panics and QEMU exits.
set -e
/bin/busybox --install -s /bin
export PATH=/usr/bin:/bin
mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t devtmpfs devtmpfs /dev
ulimit -l unlimited

for module in /modules/*; do
    insmod "$module"
done
/usr/bin/ip link set lo up

until port=$(grep -l goldwire-agent /sys/class/virtio-ports/*/name 2>/dev/null); do
    usleep 50000
done
exec agent "/dev/$(basename "$(dirname "$port")")"
