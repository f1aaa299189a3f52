# The satellite, straight on the host's sound cards. With PulseAudio or PipeWire, use compose.satellite-pulse.yaml.
name: nookvox-satellite

services:
  satellite:
    image: localhost/nookvox:satellite
    build:
      context: ..
      dockerfile: docker/Dockerfile
      target: satellite
    # Zeroconf does not leave Docker's own networks.
    network_mode: host
    restart: unless-stopped
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    # A folder and a rule, because `devices` would not show a microphone that is plugged in later. 116 is ALSA's.
    volumes:
      - state:/data
      - /dev/snd:/dev/snd
      - /etc/localtime:/etc/localtime:ro  # for quiet_hours
    device_cgroup_rules: ["c 116:* rw"]
    # 29 is the group audio on Debian, Ubuntu and Raspberry Pi OS.
    group_add: ["${AUDIO_GID:-29}"]
    environment:
      NOOKVOX_SATELLITE__NAME: ${NOOKVOX_SATELLITE__NAME:-}
      NOOKVOX_SATELLITE__HOME_ASSISTANT_LINK: ${NOOKVOX_SATELLITE__HOME_ASSISTANT_LINK:-}
      NOOKVOX_SATELLITE__QUIET_HOURS: ${NOOKVOX_SATELLITE__QUIET_HOURS:-}
      # Part of a name from: docker compose --file docker/compose.satellite.yaml run --rm satellite doctor satellite
      NOOKVOX_SATELLITE__MIC_DEVICE: ${NOOKVOX_SATELLITE__MIC_DEVICE:-}
      NOOKVOX_SATELLITE__SND_DEVICE: ${NOOKVOX_SATELLITE__SND_DEVICE:-}
      # The services may be on this host too, with their page on 10800.
      NOOKVOX_WEB__URI: tcp://127.0.0.1:10801

volumes:
  state:
