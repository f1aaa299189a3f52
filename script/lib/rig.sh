# shellcheck shell=bash
# What the test rig needs beyond the project's own environment. Source setup.sh first.

HASS_VENV=$TOOLS/home-assistant
HASS_PYTHON_RANGE='>=3.14.2,<3.15'

# Many container images set this. Home Assistant and nookvox would then be compiled from source at every start.
unset PYTHONDONTWRITEBYTECODE

home_assistant_python() {
    local conda=$TOOLS/conda-python
    if [[ -x $conda/bin/python ]]; then
        echo "$conda/bin/python"
    elif find_python "$HASS_PYTHON_RANGE"; then
        return
    elif have micromamba && say "installing conda-forge's Python 3.14 in .tools/conda-python, for Home Assistant" &&
        micromamba create --quiet --yes --prefix "$conda" --override-channels --channel conda-forge \
            "python$HASS_PYTHON_RANGE" python-gil >&2; then
        echo "$conda/bin/python"
    else
        say "downloading Python 3.14 to .tools/python, for Home Assistant"
        download_python "$HASS_PYTHON_RANGE"
    fi
}

ensure_home_assistant() {
    local key python packages
    key=$(fingerprint requirements/{build,home-assistant}.txt)
    stamped "$HASS_VENV" "$key" && [[ -x $HASS_VENV/bin/python ]] && return

    # The rig takes the stamp as the sign of a whole installation.
    rm -f "$HASS_VENV/.stamp"
    if ! python=$(home_assistant_python); then
        say "Home Assistant needs Python 3.14.2 or later, and none could be found or downloaded"
        return 1
    fi
    mapfile -t packages < <(headers_package "$python")
    apt_install "building Home Assistant's packages" g++ "${packages[@]}" || have c++ || return
    say "installing Home Assistant in .tools/home-assistant (about 1 GB)"
    "$UV" venv --quiet --clear --python "$python" "$HASS_VENV" &&
        install_locked sync "$HASS_VENV" requirements/home-assistant.txt &&
        stamp "$HASS_VENV" "$key"
}

# optional WHAT COMMAND...: a step whose failure costs only the tests that need it.
optional() {
    local what=$1
    shift
    "$@" && return
    [[ -z ${CI:-} ]] || die "$what could not be set up, and under CI no test may skip."
    say "$what could not be set up; the tests that need it will skip"
}

# programs PURPOSE PROGRAM:PACKAGE...
programs() {
    local purpose=$1 pair packages=()
    shift
    for pair in "$@"; do
        have "${pair%:*}" || packages+=("${pair#*:}")
    done
    ((${#packages[@]} == 0)) || apt_install "$purpose" "${packages[@]}"
}

ensure_sound_server() {
    programs "the virtual sound card" pulseaudio:pulseaudio pactl:pulseaudio-utils || return
    compgen -G '/usr/lib*/alsa-lib/libasound_module_pcm_pulse.so' >/dev/null ||
        compgen -G '/usr/lib/*/alsa-lib/libasound_module_pcm_pulse.so' >/dev/null ||
        apt_install "the virtual sound card" libasound2-plugins
}

ensure_pipewire() {
    have pipewire-pulse && have wireplumber && return
    # On a PulseAudio desktop, these packages would take over the sound at the next login.
    [[ ! -S ${XDG_RUNTIME_DIR:-}/pulse/native ]] &&
        apt_install "the tests on PipeWire" pipewire pipewire-pulse wireplumber
}

ensure_rig() {
    ensure_uv
    mkdir -p "$TOOLS/models"
    optional "the tests' tools" programs "the tests" ip:iproute2 git:git ffmpeg:ffmpeg
    optional "the browser" programs "the tests of the web page" chromium:chromium
    optional "the sound server" ensure_sound_server
    optional "PipeWire" ensure_pipewire
    optional "Home Assistant" ensure_home_assistant
}
