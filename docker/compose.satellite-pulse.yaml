# The satellite, through the PulseAudio or PipeWire of the host's first user (id 1000), with their default devices.
name: nookvox-satellite

services:
  satellite:
    extends: { file: compose.satellite.yaml, service: satellite }
    # The folder, because the socket is made anew whenever the sound server starts.
    volumes:
      - type: bind
        source: /run/user/1000/pulse
        target: /run/pulse
        bind: { create_host_path: false }
    environment:
      PULSE_SERVER: unix:/run/pulse/native
      NOOKVOX_SATELLITE__MIC_DEVICE: pulse
      NOOKVOX_SATELLITE__SND_DEVICE: pulse

volumes:
  state:
