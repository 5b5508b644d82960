#!/bin/bash
# The installer's test; `.ci/installer` runs it inside a Debian chroot, first `online` and then `offline`.
set -euo pipefail
trap 'echo "failed at line $LINENO: $BASH_COMMAND" >&2' ERR
installer=/src/firmware_config/install.sh
config=/etc/irisedge/device.toml
boot_config=/boot/firmware/config.txt
kernel_command_line=/boot/firmware/cmdline.txt
original_boot_config=$'dtparam=audio=on\n[pi5]'
recipient=age1ds0gz08q8qzj54cgj3y5x2c4eukql60vle8vfqvy46yld226447qp2r5u5

# install_empty_package NAME VERSION: for packages that are Raspberry Pi's own, or large.
install_empty_package() {
    mkdir -p "/tmp/$1/DEBIAN"
    printf 'Package: %s\nVersion: %s\nArchitecture: all\nMaintainer: none\nDescription: empty\n' "$1" "$2" \
        >"/tmp/$1/DEBIAN/control"
    dpkg-deb --build "/tmp/$1" >/dev/null
    dpkg --install "/tmp/$1.deb" &>/dev/null
}

# check_refusal EXPECTED_MESSAGE ARGUMENT...
check_refusal() {
    [[ $($installer "${@:2}" 2>&1 || true) == *"$1"* ]]
    [[ ! -e /opt/irisedge ]]
}

check_installation() {
    /usr/sbin/runuser -u irisedge -- irisedge capture --source demo --view eye --eyes one --out /var/lib/irisedge/captures
    [[ $(/opt/irisedge/bin/python -c 'import numpy; print(numpy.__file__)') == /usr/lib/python3/* ]]
    [[ $(grep -c '^gpio=' $boot_config) == 1 ]]
    [[ $(<$kernel_command_line) == "rootwait cgroup_enable=memory" ]]
    [[ $(systemctl is-enabled irisedge) == enabled ]]
    [[ -z $(systemd-analyze verify /etc/systemd/system/irisedge*.service 2>&1) ]]
}

check_uninstallation() {
    $installer --uninstall
    [[ $(<$boot_config) == "$original_boot_config" ]]
    [[ ! -e /opt/irisedge ]]
    [[ ! -L /usr/local/bin/irisedge ]]
    [[ -z $(find /etc/systemd -name 'irisedge*') ]]
    [[ -z $(getent passwd irisedge || true) ]]
    [[ $(ls /var/lib/irisedge/captures) ]]
}

if [[ $1 == online ]]; then
    mkdir -p /boot/firmware
    printf %s "$original_boot_config" >$boot_config
    echo rootwait >$kernel_command_line
    for package in python3-lgpio cage chromium fonts-noto-core fonts-noto-cjk; do
        install_empty_package $package 1
    done
    check_refusal "choose how captures are kept"
    install_empty_package python3-picamera2 0.3.18-1
    check_refusal "python3-picamera2 is 0.3.18-1, expected 0.3.21" --api-only
    install_empty_package python3-picamera2 0.3.31-1

    documented_commands=$(grep '^sudo firmware_config/install.sh' /src/docs/hardware.md |
        sed "s/^sudo //; s/age1\\.\\.\\./$recipient/")
    (cd /src && bash -ec "$documented_commands" >/dev/null)
    grep -q '^device = "/dev/v4l/by-id/' $config
    [[ $(grep -c '^profile' $config || true) == 0 ]]

    $installer --api-only --display --camera mono-global-shutter --camera-port 0 --models unrestricted >/dev/null
    sed -i 's/^pin = 17/pin = 18/' $config
    $installer  # without options, it keeps the earlier choices
    grep -q '^gpio=18=op,dl' $boot_config
    grep -q '^dtoverlay=imx296,cam0$' $boot_config
    grep -q '^profile = "mono-global-shutter"' $config
    grep -q '^directory = "unrestricted"' $config
    [[ $(grep -c '^device =' $config || true) == 0 ]]
else
    $installer --wheelhouse /wheelhouse --recipient $recipient --models standard
    [[ $(grep -c '^directory =' $config || true) == 0 ]]
    [[ $(irisedge capture --source demo --view eye --eyes one) == */var/lib/irisedge/captures/*.png.age* ]]
fi
check_installation
check_uninstallation
