# script/build-addons adds the version, from pyproject.toml.
name: nookvox satellite
slug: nookvox_satellite
description: Talk to Assist through this computer's microphone and speaker
arch: [aarch64, amd64]
discovery: [wyoming]
audio: true
# Home Assistant finds an ESPHome device over zeroconf alone, which does not leave the add-ons' own network.
host_network: true
ingress: true
ingress_port: 10800
ingress_stream: true
panel_icon: mdi:microphone-message
environment:
  SUPERVISOR_URL: http://supervisor
map:
  - type: share
backup_exclude: [models, cache, locks]
options:
  name: nookvox satellite
  wake_word_name: [okay_nabu]
  threshold: 0.5
  mic_volume_multiplier: 1.0
  snd_volume_multiplier: 1.0
  chime: true
  follow_up: true
  home_assistant_link: both
  debug: false
schema:
  name: str
  wake_word_name: [str]
  threshold: float(0.01,1)
  mic_volume_multiplier: float(0.1,100)
  snd_volume_multiplier: float(0,10)
  chime: bool
  follow_up: bool
  home_assistant_link: list(both|esphome|wyoming)
  debug: bool
