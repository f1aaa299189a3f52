# shellcheck shell=bash
# The linters and docker-compose, from conda-forge. Source setup.sh first.

LINTERS=$TOOLS/linters

ensure_linters() {
    local key conda
    have systemd-analyze || apt_install "checking the units" systemd
    key=$(fingerprint requirements/linters.conda)
    stamped "$LINTERS" "$key" && return
    conda=$(command -v micromamba mamba conda | head -n 1) || true
    [[ -n $conda ]] || die "the linters come from conda-forge. Install micromamba or conda, then run this again."
    say "installing the programs of requirements/linters.conda in .tools/linters"
    rm -rf "$LINTERS"
    "$conda" create --quiet --yes --prefix "$LINTERS" --override-channels --channel conda-forge \
        --file requirements/linters.conda
    stamp "$LINTERS" "$key"
}
