"""The link over which Home Assistant sees the satellite as an ESPHome device."""
