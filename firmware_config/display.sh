#!/bin/sh
# Show the kiosk page full screen. A file forwards the browser to it, so that no command line holds the credential.
set -eu
# shellcheck disable=SC3045  # dash supports -c
ulimit -c 0  # the login session's limits replace the unit's
address=$(/opt/irisedge/bin/python -I -c 'import irisedge; kiosk = irisedge.load_config().kiosk
print("https" if kiosk.certificate else "http", f"://localhost:{kiosk.port}", sep="")')
printf '<meta http-equiv="refresh" content="0; url=%s/#%s">\n' "$address" "$(cat "$CREDENTIALS_DIRECTORY/display.token")" \
    >"$RUNTIME_DIRECTORY/start.html"
export HOME="$RUNTIME_DIRECTORY"
exec cage -- chromium --ozone-platform=wayland --kiosk --incognito --no-first-run --disable-pinch \
    --allow-insecure-localhost --disable-background-networking --disable-breakpad \
    "file://$RUNTIME_DIRECTORY/start.html"
