"""Real surroundings for end-to-end tests: isolated hosts, Home Assistant and a sound card. See docs/development.md."""
