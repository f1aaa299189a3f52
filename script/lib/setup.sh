# shellcheck shell=bash
# The project's Python environment, shared by all scripts. Each step leaves a stamp, so repeating it costs nothing.

ROOT=$(dirname "$(dirname "$(dirname "$(realpath "${BASH_SOURCE[0]}")")")")
TOOLS=$ROOT/.tools
VENV=$ROOT/.venv
UV=$TOOLS/uv/bin/uv
PYTHON_RANGE='>=3.11,<3.15'

# shellcheck source=script/lib/system.sh
source "$ROOT/script/lib/system.sh"

# set_up COMMAND...: run a step in the checkout, alone, and clear of the caller's input and output.
set_up() {
    mkdir -p "$TOOLS"
    (
        cd "$ROOT" || exit
        flock --nonblock 9 || { say "waiting for another set-up to finish" && flock 9; }
        "$@"
    ) </dev/null >&2 9>"$TOOLS/lock"
}

# The checkout's path counts too, because a virtual environment does not survive a move.
fingerprint() { cat - "$@" <<<"$ROOT" | sha256sum | cut -d ' ' -f 1; }

stamped() { [[ -f $1/.stamp && $(<"$1/.stamp") == "$2" ]]; }

stamp() { echo "$2" >"$1/.stamp"; }

# install_locked sync|install VENV FILE
install_locked() {
    local source=("$3") compile=()
    # Each worker is a fresh interpreter. Most of Home Assistant is never imported, so there it would not pay.
    [[ $2 != "$VENV" ]] || compile=(--compile-bytecode)
    [[ $1 == sync ]] || source=(--requirements "$3")
    "$UV" pip "$1" --quiet --python "$2" --require-hashes "${compile[@]}" \
        --build-constraints requirements/build.txt "${source[@]}"
}

ensure_uv() {
    local key python=${PYTHON:-python3}
    key=$(fingerprint requirements/uv.txt)
    stamped "$TOOLS/uv" "$key" && [[ -x $UV ]] && return

    require_64_bit_linux
    "$python" -c 'import ensurepip' 2>/dev/null ||
        apt_install "Python" python3 python3-venv ca-certificates ||
        die "$python is missing, or has no venv module. Install it, or name another Python in PYTHON."
    say "installing uv in ${TOOLS#"$ROOT"/}/uv"
    "$python" -m venv --clear "$TOOLS/uv" || die "$python cannot make a virtual environment. Name another in PYTHON."
    "$TOOLS/uv/bin/pip" install --quiet --disable-pip-version-check --require-hashes --requirement requirements/uv.txt ||
        die "uv could not be installed. Check the network, then run this again."
    stamp "$TOOLS/uv" "$key"
}

# find_python VERSIONS: on the machine, or from an earlier download.
find_python() {
    local find=("$UV" python find --system --no-project "$1")
    "${find[@]}" 2>/dev/null || UV_PYTHON_INSTALL_DIR=$TOOLS/python "${find[@]}" 2>/dev/null
}

download_python() {
    UV_PYTHON_INSTALL_DIR=$TOOLS/python "$UV" python install --quiet --no-bin "$1" >&2 && find_python "$1"
}

# The interpreter behind a name, a shim or a virtual environment.
real_python() { "$1" -c 'import os, sys; print(os.path.realpath(sys.executable))' 2>/dev/null; }

choose_python() {
    if [[ -n ${PYTHON:-} ]]; then
        "$PYTHON" -c 'import sys; sys.exit(not (3, 11) <= sys.version_info < (3, 15))' ||
            die "PYTHON is $PYTHON, which is not Python 3.11 to 3.14. Name another, or unset it."
        real_python "$PYTHON"
    elif ! find_python "$PYTHON_RANGE"; then
        say "this system has no Python 3.11 to 3.14; downloading 3.13 to ${TOOLS#"$ROOT"/}/python"
        download_python 3.13 ||
            die "Python could not be downloaded. Install Python 3.11 to 3.14 yourself, and name it in PYTHON."
    fi
}

venv_is_usable() {
    [[ -x $VENV/bin/python && -f $VENV/.home && $(<"$VENV/.home") == "$ROOT" ]] || return 1
    [[ -z ${PYTHON:-} || $(real_python "$PYTHON") == "$(realpath "$VENV/bin/python")" ]]
}

can_build_pyaudio() {
    local include
    include=$("$VENV/bin/python" -c 'import sysconfig; print(sysconfig.get_path("include"))')
    printf '#include <Python.h>\n#include <portaudio.h>\n' | "${CC:-cc}" -E -I "$include" - &>/dev/null
}

# The package with an interpreter's headers, if the interpreter is the system's. Others bring their own.
headers_package() {
    local python
    python=$(realpath "$1")
    [[ $python != /usr/bin/* ]] || echo "${python##*/}-dev"
}

ensure_build_tools() {
    can_build_pyaudio && return
    local packages
    mapfile -t packages < <(headers_package "$VENV/bin/python")
    packages+=(gcc libc6-dev portaudio19-dev)
    # PortAudio's headers take either JACK, and apt may pick the one that conflicts with the desktop's.
    if apt_has libjack-jackd2-0; then packages+=(libjack-jackd2-dev); fi
    apt_install "PyAudio, which has no Linux wheel" "${packages[@]}" || true
    can_build_pyaudio ||
        die "PyAudio needs a C compiler and the headers of Python and PortAudio. Install them, then run this again."
}

# ensure_venv run|test
ensure_venv() {
    local wanted=$1 key python
    [[ -z ${PYTHON:-} ]] || have "$PYTHON" || die "PYTHON is $PYTHON, and there is no such program."
    key=$(fingerprint pyproject.toml requirements/{build,run,test}.txt)
    # The test set holds the run set, at the same versions.
    if venv_is_usable && { stamped "$VENV" "$wanted $key" || stamped "$VENV" "test $key"; }; then return; fi

    ensure_uv
    if ! venv_is_usable; then
        python=$(choose_python) || exit
        say "making .venv with $("$python" --version)"
        "$UV" venv --quiet --clear --python "$python" "$VENV"
        echo "$ROOT" >"$VENV/.home"
    fi
    ensure_build_tools

    say "installing nookvox and the Python packages of requirements/$wanted.txt in .venv"
    rm -f "$VENV/.stamp"
    # Tests get exactly their set. Running only adds, so that it never takes a developer's tools away.
    local mode=install extras=all
    [[ $wanted == run ]] || mode=sync extras=all,openwakeword
    install_locked "$mode" "$VENV" "requirements/$wanted.txt" ||
        die "the Python packages could not be installed. Check the network and the free space, then run this again."
    "$UV" pip install --quiet --python "$VENV" --no-deps --build-constraints requirements/build.txt --editable .
    "$UV" pip install --quiet --python "$VENV" --no-index --dry-run "nookvox[$extras]" ||
        die "pyproject.toml asks for packages that requirements/ does not hold. Run script/lock."
    stamp "$VENV" "$wanted $key"
}
