# script/build-addons adds the version, from pyproject.toml.
name: nookvox
slug: nookvox
description: Wake word, speech-to-text and text-to-speech that know your home
arch: [aarch64, amd64]
discovery: [wyoming]
homeassistant_api: true
ingress: true
ingress_port: 10800
ingress_stream: true
panel_icon: mdi:account-voice
environment:
  SUPERVISOR_URL: http://supervisor
map:
  - type: share
ports:
  10300/tcp: null
timeout: 40
backup_exclude: [models, cache, locks, speed.json]
options:
  model: auto
  voice: en_US-ljspeech-medium
  learn_home: true
  end_silence_seconds: 0.7
  end_by_meaning: true
  threshold: 0.5
  debug: false
schema:
  model: str
  voice: str
  learn_home: bool
  end_silence_seconds: float(0,5)
  end_by_meaning: bool
  threshold: float(0.01,1)
  debug: bool
