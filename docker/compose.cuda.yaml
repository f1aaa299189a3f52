# The services on an NVIDIA GPU. The host needs NVIDIA's driver and Container Toolkit.
name: nookvox

services:
  services:
    extends: { file: compose.yaml, service: services }
    image: localhost/nookvox:cuda
    build:
      target: cuda
    deploy:
      resources:
        reservations:
          devices:
            - { driver: nvidia, count: all, capabilities: [gpu] }

volumes:
  models:
