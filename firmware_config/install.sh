#!/bin/bash
# Make a 64-bit Raspberry Pi OS (Bookworm or Trixie) an iris capture device. Safe to run again.
#
#   sudo firmware_config/install.sh (--recipient KEY | --api-only) [OPTION...]
#   sudo firmware_config/install.sh --uninstall
#
#   --recipient KEY    encrypt every capture to this age public key; needed only the first time
#   --api-only         or: store nothing; only the API starts captures, and it fetches them
#   --camera CAMERA    a name from firmware_config/profiles (default at first: module3-noir),
#                      or the path of a USB camera, preferably in /dev/v4l/by-id
#   --camera-port N    the connector, 0 or 1, of a mono-global-shutter camera on a Pi 5 (default at first: 1)
#   --models SET       standard (the default at first), or unrestricted: trained on rendered eyes alone
#   --display          show the kiosk page full screen on the Pi's display
#   --wheelhouse DIR   install offline, from a directory made by wheelhouse.sh
#   --uninstall        undo it all, but keep the captures, the device's key and the settings
set -euo pipefail
umask 022

script_directory=$(dirname "$(realpath "$0")")
venv=/opt/irisedge
config=/etc/irisedge/device.toml
unit=/etc/systemd/system/irisedge.service
display_unit=/etc/systemd/system/irisedge-display.service
command_link=/usr/local/bin/irisedge
boot_config=/boot/firmware/config.txt
kernel_command_line=/boot/firmware/cmdline.txt
min_picamera2_version=0.3.21
begin_marker="# irisedge: begin"
end_marker="# irisedge: end"

exit_with_error() { echo "error: $*" >&2; exit 2; }
read_setting() { $venv/bin/python -I -c "import irisedge; print(irisedge.load_config().$1 or '')" 2>&1 | tail -n 1; }
is_systemd_running() { [[ -d /run/systemd/system ]]; }

is_package_installed() { [[ $(dpkg-query -Wf '${db:Status-Status}' "$1" 2>/dev/null) == installed ]]; }
read_picamera2_version() { dpkg-query -Wf '${Version}' python3-picamera2 2>/dev/null; }
is_picamera2_supported() { dpkg --compare-versions "$(read_picamera2_version)" ge $min_picamera2_version; }
get_display_slice_directory() { echo "/etc/systemd/system/user-$(id -u irisedge-display).slice.d"; }

# write_setting SECTION KEY JSON: null removes the key.
write_setting() {
    $venv/bin/python -I - $config "$@" <<'PYTHON'
import json, pathlib, sys
from irisedge.cli.config_editor import write_settings
_, path, section, key, value = sys.argv
write_settings(pathlib.Path(path), {section: {key: json.loads(value)}})
PYTHON
}

# replace_boot_file PATH: write standard input atomically, because a partly written file may not boot.
replace_boot_file() {
    cat >"$1.new"
    sync "$1.new"
    mv "$1.new" "$1"
}

# Replace our block of config.txt with standard input.
rewrite_boot_block() {
    # awk terminates the last line.
    { sed "/^$begin_marker\$/,/^$end_marker\$/d" $boot_config | awk 1; cat; } | replace_boot_file $boot_config
}

install_system_packages() {
    local package missing=()
    for package in python3-venv python3-numpy python3-lgpio ${display:+cage chromium fonts-noto-core fonts-noto-cjk}; do
        is_package_installed "$package" || missing+=("$package")
    done
    if ! is_package_installed python3-picamera2 || ! is_picamera2_supported; then
        missing+=(python3-picamera2)
    fi
    ((${#missing[@]})) || return 0
    [[ -z $wheelhouse ]] || exit_with_error "an offline install needs these packages on the system first" \
        "(picamera2 $min_picamera2_version or later): ${missing[*]}"
    apt-get update
    DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends "${missing[@]}"
    is_picamera2_supported || exit_with_error "python3-picamera2 is $(read_picamera2_version)," \
        "expected $min_picamera2_version or later; run: sudo apt full-upgrade"
}

install_package() {
    local pip=("$venv/bin/python" -m pip install --quiet --constraint "$script_directory/constraints.txt") source
    /usr/bin/python3 -m venv --system-site-packages $venv
    if [[ $wheelhouse ]]; then
        pip+=(--no-index --find-links "$wheelhouse")
        source=irisedge
    else  # from a copy, so that the build leaves no files of root's in the user's directory
        source=$(mktemp -d)
        cp -r "$script_directory"/../{pyproject.toml,README.md,LICENSE,edge,tools,models,firmware_config} "$source"
    fi
    "${pip[@]}" "$source" "numpy==$(/usr/bin/python3 -c 'import numpy; print(numpy.__version__)')"
    "${pip[@]}" --force-reinstall --no-deps "$source"  # new code may have the same version number
    [[ $wheelhouse ]] || rm -r "$source"
    ln -sf $venv/bin/irisedge $command_link
}

install_settings() {
    local message
    [[ -e $config ]] || install -D -m 644 "$script_directory/device.toml" $config
    message=$(read_setting camera.profile) || exit_with_error "$message"
    if [[ $camera == /dev/* ]]; then
        write_setting camera profile null
        write_setting camera device "\"$camera\""
    elif [[ $camera ]]; then
        write_setting camera device null
        write_setting camera profile "\"$camera\""
    fi
    case $models in
    standard) write_setting models directory null ;;
    unrestricted) write_setting models directory '"unrestricted"' ;;
    esac
    [[ -z $recipient$api_only ]] || write_setting records recipients "[${recipient:+\"$recipient\"}]"
}

install_boot_settings() {
    local pin profile overlay_parameter="" fragment=$script_directory/boot/camera.txt
    pin=$(read_setting illuminator.pin) || exit_with_error "$pin"
    profile=$(read_setting camera.profile)
    [[ ! -e $script_directory/boot/$profile.txt ]] || fragment=$script_directory/boot/$profile.txt
    if [[ -z $camera_port ]] && sed -n "/^$begin_marker\$/,/^$end_marker\$/p" $boot_config | grep -q ',cam0$'; then
        camera_port=0
    fi
    [[ $camera_port != 0 ]] || overlay_parameter=,cam0
    {
        printf '%s\n[all]\n' "$begin_marker"
        sed "/^dtoverlay=/s/\$/$overlay_parameter/" "$fragment"
        [[ -z $pin ]] || sed "s/^gpio=17=/gpio=$pin=/" "$script_directory/boot/illuminator.txt"
        echo "$end_marker"
    } | rewrite_boot_block
    # A Pi boots with the memory controller disabled, and systemd then ignores the units' MemorySwapMax.
    if [[ -e $kernel_command_line ]] && ! grep -qw cgroup_enable=memory $kernel_command_line; then
        sed -E '1s/\s*$/ cgroup_enable=memory/' $kernel_command_line | replace_boot_file $kernel_command_line
    fi
}

install_service() {
    getent group gpio >/dev/null || groupadd --system gpio
    id irisedge &>/dev/null ||
        useradd --system --user-group --groups video,gpio --home-dir /var/lib/irisedge --shell /usr/sbin/nologin irisedge
    install -d -m 700 /var/lib/irisedge /var/lib/irisedge/captures
    chown -R irisedge: /var/lib/irisedge
    install -m 644 "$script_directory/irisedge.service" $unit
    systemctl --quiet enable irisedge
    if is_systemd_running; then
        systemctl daemon-reload
        systemctl restart irisedge || echo "warning: the service did not start; run: sudo irisedge doctor" >&2
    fi
}

install_display() {
    id irisedge-display &>/dev/null || useradd --system --user-group --shell /usr/sbin/nologin irisedge-display
    install "$script_directory/display.sh" $venv/bin
    install -m 644 "$script_directory/irisedge-display.service" $display_unit
    install -D -m 644 "$script_directory/display-slice.conf" "$(get_display_slice_directory)/irisedge.conf"
    systemctl --quiet enable irisedge-display
}

uninstall() {
    local file
    for file in $display_unit $unit; do
        [[ -e $file ]] || continue
        ! is_systemd_running || systemctl stop "${file##*/}"
        systemctl --quiet disable "${file##*/}"
    done
    ! id irisedge-display &>/dev/null || rm -rf "$(get_display_slice_directory)"
    rm -rf $unit $display_unit $command_link $venv
    ! is_systemd_running || systemctl daemon-reload
    rewrite_boot_block </dev/null
    # Otherwise the next user to be assigned this UID could read the captures.
    [[ ! -d /var/lib/irisedge ]] || chown -R root: /var/lib/irisedge
    ! id irisedge &>/dev/null || userdel irisedge
    ! id irisedge-display &>/dev/null || userdel irisedge-display
    echo "removed; the captures and the key in /var/lib/irisedge and the settings in /etc/irisedge are kept"
}

camera=""
camera_port=""
models=""
recipient=""
api_only=""
display=""
wheelhouse=""
should_uninstall=""
while (($#)); do
    case $1 in
    --camera)
        [[ ${2-} =~ ^/dev/[^\"\\[:space:]]+$ || (${2-} =~ ^[a-z0-9-]+$ && -e $script_directory/profiles/$2.toml) ]] ||
            exit_with_error "--camera needs a name from $script_directory/profiles, or a path in /dev"
        camera=$2
        shift 2 ;;
    --camera-port)
        [[ ${2-} == [01] ]] || exit_with_error "--camera-port needs 0 or 1"
        camera_port=$2
        shift 2 ;;
    --models)
        [[ ${2-} =~ ^(standard|unrestricted)$ ]] || exit_with_error "--models needs standard or unrestricted"
        models=$2
        shift 2 ;;
    --wheelhouse)
        [[ -d ${2-} ]] || exit_with_error "--wheelhouse needs a directory"
        wheelhouse=$(realpath "$2")
        shift 2 ;;
    --recipient)
        [[ ${2-} =~ ^age1[a-z0-9]{58}$ ]] || exit_with_error "--recipient needs an age public key, as age-keygen prints it"
        recipient=$2
        shift 2 ;;
    --api-only) api_only=1; shift ;;
    --display) display=1; shift ;;
    --uninstall) should_uninstall=1; shift ;;
    -h | --help) sed -n '2,/^set /s/^# \?//p' "$0"; exit ;;
    *) exit_with_error "unknown option $1" ;;
    esac
done

((EUID == 0)) || exit_with_error "run this with sudo"
[[ -e $boot_config && $(getconf LONG_BIT) == 64 ]] || exit_with_error "this needs 64-bit Raspberry Pi OS, Bookworm or later"
if [[ $should_uninstall ]]; then
    uninstall
    exit
fi
[[ $recipient$api_only || -e $config ]] ||
    exit_with_error "choose how captures are kept: --recipient age1... (stored, encrypted) or --api-only (not stored)"
[[ -z $recipient || -z $api_only ]] || exit_with_error "give --recipient or --api-only, not both"
install_system_packages
install_package
install_settings
install_boot_settings
[[ -z $display ]] || install_display
install_service
echo "installed; reboot, then run: sudo systemctl stop irisedge && sudo irisedge doctor"
