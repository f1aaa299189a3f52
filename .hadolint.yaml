ignored:
  # Debian withdraws a package's old version with each security update, so a pin would break the build.
  - DL3008
