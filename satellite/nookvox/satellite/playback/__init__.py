"""Sound out: the mixer, replies, the satellite's own sounds, music, and turning other programs down."""
