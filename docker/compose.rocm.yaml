# The services on an AMD GPU. The group that may use it has another number on each host, so first:
#   export RENDER_GID=$(stat --format %g /dev/kfd)
name: nookvox

services:
  services:
    extends: { file: compose.yaml, service: services }
    image: localhost/nookvox:rocm
    build:
      target: rocm
    devices: [/dev/kfd, /dev/dri]
    group_add: ["${RENDER_GID:?see the top of compose.rocm.yaml}"]

volumes:
  models:
