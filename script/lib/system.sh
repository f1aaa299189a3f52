# shellcheck shell=bash
# Messages and system packages.

say() { printf 'set-up: %s\n' "$*" >&2; }

die() {
    printf 'error: %s\n' "$*" >&2
    exit 1
}

have() { command -v "$1" >/dev/null; }

require_64_bit_linux() {
    [[ $(uname -s) == Linux ]] || die "nookvox runs on Linux, and this is $(uname -s)."
    # Not uname -m: the 32-bit Raspberry Pi OS boots a 64-bit kernel.
    [[ $(getconf LONG_BIT) == 64 ]] ||
        die "this system is 32-bit, and onnxruntime and CTranslate2 exist only for 64-bit. Install a 64-bit system."
}

apt_has() { [[ $(dpkg-query --show --showformat='${db:Status-Status}' "$1" 2>/dev/null) == installed* ]]; }

# apt_install PURPOSE PACKAGE...: install those that are missing, or say why not and fail.
apt_install() {
    local purpose=$1 package missing=() as_root=()
    shift
    if ! have apt-get || ! have dpkg-query; then
        say "this system has no apt. For $purpose it needs its own equivalents of: $*"
        return 1
    fi
    for package in "$@"; do
        apt_has "$package" || missing+=("$package")
    done
    ((${#missing[@]})) || return 0

    if ((EUID != 0)); then
        if ! have sudo; then
            say "there is no sudo. For $purpose, run this as root: apt-get install ${missing[*]}"
            return 1
        fi
        as_root=(sudo)
    fi
    say "installing system packages for $purpose: ${missing[*]}"
    local apt=("${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=120) output
    if [[ -z ${apt_updated:-} ]]; then
        # One broken third-party source fails the update, though the lists that matter are fresh.
        "${apt[@]}" update || say "apt-get update failed; trying the package lists as they are"
        apt_updated=1
    fi
    # --no-remove: on a PipeWire desktop, apt would otherwise take the sound system out to fit PulseAudio in.
    output=$("${apt[@]}" install --yes --no-install-recommends --no-remove "${missing[@]}" 2>&1) && return
    tail -n 20 <<<"$output" >&2
    say "apt could not install: ${missing[*]}"
    return 1
}
