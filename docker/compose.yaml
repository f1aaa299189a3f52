# The services on the CPU: docker compose --file docker/compose.yaml up --build --detach
name: nookvox

services:
  services:
    image: localhost/nookvox:cpu
    build:
      context: ..
      dockerfile: docker/Dockerfile
      target: cpu
    # Zeroconf does not leave Docker's own networks.
    network_mode: host
    restart: unless-stopped
    # Requests that are under way get 30 s to finish.
    stop_grace_period: 40s
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    # Give these in docker/.env, as NAME=value. An empty one is left as it is.
    environment:
      NOOKVOX_ASR__MODEL: ${NOOKVOX_ASR__MODEL:-}
      # To learn the home's names. Names that end in .local do not work in a container, so give an IP address.
      NOOKVOX_ASR__HASS_API: ${NOOKVOX_ASR__HASS_API:-}
      NOOKVOX_ASR__HASS_TOKEN: ${NOOKVOX_ASR__HASS_TOKEN:-}
    volumes:
      - models:/data

volumes:
  models:
