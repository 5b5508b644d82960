#!/bin/bash
# The installed system's test. `.ci/system` runs it as root in an emulated guest, where Python starts slowly.
# shellcheck disable=SC1091,SC2317,SC2329  # the library is in the guest, and it calls the functions below
. /opt/pi-system/library.sh
set -m  # job control, without which background commands would ignore the terminal's stop signals

illuminator_pin=17
led_pin=22
button_pin=27
max_on_seconds=12
config=/etc/irisedge/device.toml
store=/var/lib/irisedge/captures
frame_directory=/opt/pi-system/frames
virtual_camera=/usr/share/libcamera/pipeline/virtual/virtual.yaml
timeout_seconds=300  # for any one step, on a busy host

print_section() { echo "== $* (at $SECONDS s)"; }
read_health_status() { curl --silent --max-time 20 --output /dev/null --write-out '%{http_code}' localhost:8080/healthz; }
has_health_status() { [[ $(read_health_status) == "$1" ]]; }
get_service_id() { systemctl show --property=MainPID --value irisedge; }
count_service_descriptors() { find "/proc/$(get_service_id)/fd" -mindepth 1 -lname 'pipe:*' 2>/dev/null | wc -l; }
is_in_journal() { journalctl --quiet --unit=irisedge --grep="$1" >/dev/null; }
is_stopped() { [[ $(ps -o state= -p "$1") == T ]]; }
wait_for_level() { wait_until "$2" check_pin_level $illuminator_pin "$1"; }

# retry COMMAND...: a busy host can make the product's own timeouts expire.
retry() { "$@" || "$@" || "$@"; }

# write_config CAMERA_SETTINGS: without a profile, because the virtual cameras have no sensor modes or tuning files.
write_config() {
    cat >$config <<CONFIG
[camera]
$1
[illuminator]
pin = $illuminator_pin
max_on_seconds = $max_on_seconds
duty_cycle = 1
ledger = "/var/lib/irisedge/lamp.json"
[panel]
button_pin = $button_pin
led_pin = $led_pin
[capture]
view = "eye"
stop_early = false
[records]
store = "$store"
$recipients
[kiosk]
credentials = "/var/lib/irisedge"
CONFIG
}

# As on some Pi 5 kernels, put the header's chip behind another one.
renumber_gpio_chip() {
    local directory=/sys/kernel/config/gpio-sim
    echo 0 >$directory/pi/live
    mkdir -p $directory/other/bank
    echo 32 >$directory/other/bank/num_lines
    echo 1 >$directory/other/live
    echo 1 >$directory/pi/live
    udevadm settle
    PINS=/sys/devices/platform/$(<$directory/pi/dev_name)/$(<$directory/pi/bank/chip_name)
    [[ $PINS == */gpiochip1 ]]
}

# Play the rig's images, forever, on vivid's HDMI output /dev/video1, which is looped back to /dev/video0.
start_v4l2_playback() {
    local format=width=640,height=480,pixelformat=GREY,field=none
    local timings=index=0  # 640x480
    modprobe --remove vivid
    modprobe vivid n_devs=1 node_types=0x101 num_inputs=1 input_types=3 num_outputs=1 output_types=1 \
        ccs_cap_mode=0 ccs_out_mode=0 vid_cap_nr=0 vid_out_nr=1
    udevadm settle
    python3 -c 'import pathlib, sys; from PIL import Image
for path in pathlib.Path(sys.argv[1]).iterdir():
    sys.stdout.buffer.write(Image.open(path).convert("L").tobytes())' $frame_directory >/run/frames.raw
    v4l2-ctl --device=1 --set-dv-bt-timings=$timings --set-fmt-video-out=$format &&
        v4l2-ctl --device=0 --set-ctrl=hdmi_000_0_is_connected_to=2 &&
        v4l2-ctl --device=0 --set-dv-bt-timings=$timings || return
    v4l2-ctl --device=1 --stream-out-mmap --stream-from=/run/frames.raw --stream-loop &>/dev/null &
    playback_id=$!
    disown
}

count_captures() { grep -c '"outcome": \?"captured"' /var/lib/irisedge/attempts.jsonl; }
has_more_captures() { (($(count_captures) > $1)); }

capture_with_button() {
    local capture_count
    capture_count=$(count_captures)
    wait_until $timeout_seconds has_health_status 200
    set_pin_pull $button_pin down
    sleep 1
    set_pin_pull $button_pin up
    wait_for_level 1 60 && wait_until 90 has_more_captures "$capture_count"
}

request_capture() {
    curl --silent --fail --output /dev/null --json '{}' \
        --header "Authorization: Bearer $(</var/lib/irisedge/api.token)" localhost:8080/api/captures
}

# signal_while_on COMMAND...: run COMMAND, which stops or kills a process, just after the illuminator has turned on.
signal_while_on() {
    local deadline=$((SECONDS + timeout_seconds)) level=0
    until ((level == 1 || SECONDS > deadline)); do
        sleep 0.1
        read -r level <"$PINS/sim_gpio$illuminator_pin/value"
    done
    ((level == 1)) && "$@"
}

has_no_illuminator_process() { ! pgrep --full irisedge.hardware.failsafe >/dev/null; }

# check_stopped_command SIGNAL COMMAND...
check_stopped_command() {
    "${@:2}" &>/dev/null &
    local process_id=$!
    disown
    assert_condition "$3 turns the illuminator on" signal_while_on kill "-$1" -- -$process_id
    assert_condition "it turns off at the deadline after SIG$1" wait_for_level 0 $((max_on_seconds + 5))
    assert_condition "the process is still stopped" is_stopped $process_id
    kill -KILL $process_id
    assert_condition "the fail-safe process exits with it" wait_until 60 has_no_illuminator_process
}

recipients=$(grep '^recipients' $config)
assert_condition "the header's GPIO chip is not number 0 or 4" renumber_gpio_chip
cd "$(mktemp -d)" || exit

print_section "a V4L2 capture of real eyes, by root, before the service has ever run"
write_config ""
assert_condition "vivid plays the images" start_v4l2_playback
assert_condition "capture --source /dev/video0 succeeds" retry irisedge capture --source /dev/video0
kill "${playback_id-}"
assert_condition "root left no file of its own" test -z "$(find /var/lib/irisedge ! -user irisedge)"

print_section "a Pi camera that is missing"
chmod 600 $virtual_camera
assert_condition "the service starts" systemctl start irisedge
assert_condition "it reports the missing camera" wait_until $timeout_seconds is_in_journal "was not found"
assert_condition "it is unhealthy" has_health_status 503
descriptor_count=$(count_service_descriptors)
sleep 10
assert_condition "its retries leak no pipes" test "$(count_service_descriptors)" -le $((descriptor_count + 2))
assert_condition "libcamera's own error is in the journal" is_in_journal "ERROR.*Virtual"
chmod 644 $virtual_camera
systemctl restart irisedge  # libcamera reads that file once; real_picamera2.py tests a camera that appears later
assert_condition "it is healthy with the camera" wait_until $timeout_seconds has_health_status 200
assert_condition "the status LED is on" wait_until 30 check_pin_level $led_pin 1

print_section "hardening"
process_directory=/proc/$(get_service_id)
assert_condition "the service is not root" test "$(stat --format=%U "$process_directory")" = irisedge
assert_condition "it cannot swap" grep -qx 0 /sys/fs/cgroup/system.slice/irisedge.service/memory.swap.max
assert_condition "it cannot dump core" grep -qE '^Max core file size +0 +0 ' "$process_directory/limits"
assert_condition "a forced dump would hold no memory" grep -qx 00000000 "$process_directory/coredump_filter"

print_section "the button"
assert_condition "a press captures a real eye" retry capture_with_button
assert_condition "the illuminator is off afterward" check_pin_level $illuminator_pin 0
assert_condition "no image is stored in the clear" test -z "$(find /var/lib/irisedge /tmp -name '*.png')"
irisedge records list $store --identity /run/identity.txt --json >records.jsonl
assert_condition "both records decrypt" test "$(grep -c '"outcome": \?"captured"' records.jsonl)" -ge 2

print_section "the service, stopped and then killed"
service_id=$(get_service_id)
assert_condition "a capture starts" wait_until $timeout_seconds request_capture
assert_condition "it turns the illuminator on" signal_while_on kill -STOP "$service_id"
assert_condition "it turns off at the deadline after SIGSTOP" wait_for_level 0 $((max_on_seconds + 5))
kill -CONT "$service_id"
assert_condition "another capture starts" wait_until $timeout_seconds request_capture
printf '[camera\n' >>$config
assert_condition "it turns the illuminator on" signal_while_on systemctl kill --signal=STOP irisedge
assert_condition "it stays on with the fail-safe process stopped too" check_pin_level $illuminator_pin 1
systemctl kill --signal=KILL irisedge
assert_condition "lamp-off turns it off, despite an error in the config" wait_for_level 0 120

print_section "a V4L2 camera that goes missing and returns"
write_config 'device = "/dev/video0"'
v4l2-ctl --device=0 --set-ctrl=hdmi_000_0_is_connected_to=0
assert_condition "the service restarts by itself" wait_until $timeout_seconds has_health_status 200
service_id=$(get_service_id)
exec {video_descriptor}</dev/video0  # vivid stays disconnected until its last descriptor closes
v4l2-ctl --device=0 --set-ctrl=disconnect=1 &>/dev/null
assert_condition "it reports the missing camera" wait_until $timeout_seconds is_in_journal "cannot open the camera /dev/"
assert_condition "it is unhealthy" has_health_status 503
exec {video_descriptor}<&-
assert_condition "it is healthy once the camera returns" wait_until $timeout_seconds has_health_status 200
assert_condition "it did not restart for that" test "$(get_service_id)" = "$service_id"
assert_condition "it stops cleanly" systemctl stop irisedge
assert_condition "its result is success" test "$(systemctl show --property=Result --value irisedge)" = success

print_section "commands, stopped and killed"
check_stopped_command TSTP irisedge bench --source camera --seconds 60
max_on_seconds=600
write_config 'device = "/dev/video0"'
irisedge record --out take --seconds 200 &
process_id=$!
disown
assert_condition "record --out take writes to the working directory" \
    wait_until $timeout_seconds test -e take/frame000000.png
assert_condition "record has the illuminator on" signal_while_on kill -KILL -- -$process_id
assert_condition "it turns off after SIGKILL, long before the deadline" wait_for_level 0 30

print_section "done"
if [[ -e /run/pi-system-failures ]]; then
    journalctl --unit=irisedge --no-pager --output=short-monotonic --lines=80
fi
