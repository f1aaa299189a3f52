#!/bin/sh
# prepare.sh services|satellite: give a Debian or Ubuntu image an account, Python and the locked packages beside this
# file. The Dockerfile and both add-ons use it, and then add the wheel.
set -eu
cd "$(dirname "$0")"
export DEBIAN_FRONTEND=noninteractive PIP_NO_CACHE_DIR=1

apt_install() { apt-get install --yes --no-install-recommends "$@"; }
pip_install() { /opt/nookvox/bin/pip install --require-hashes --only-binary :all: "$@"; }

apt-get update
apt_install ca-certificates python3 python3-venv tini
python3 -m venv /opt/nookvox

if [ "$1" = satellite ]; then
    # PyAudio has no wheel. ALSA reaches PulseAudio through a plugin. pactl and parec deal with other programs.
    compiler='gcc libc6-dev portaudio19-dev python3-dev'
    apt_install libasound2-plugins libportaudio2 pulseaudio-utils
    # shellcheck disable=SC2086
    apt_install $compiler
    pip_install --requirement build.txt
    pip_install --no-binary pyaudio --no-build-isolation --requirement satellite.txt
    # shellcheck disable=SC2086
    apt-get purge --yes --auto-remove $compiler
else
    pip_install --requirement services.txt
fi
apt-get clean
rm -rf /var/lib/apt/lists/*

# 1000 is a host's first user, so a folder or a sound socket of theirs can be mounted. Ubuntu's images have one already.
groupadd --non-unique --gid 1000 nookvox
useradd --non-unique --uid 1000 --gid nookvox --home-dir /data --shell /usr/sbin/nologin nookvox
install --directory --owner nookvox --group nookvox /data
