"""Sound that comes by URL: music, radio, and the speech of the ESPHome link."""
