"""Sound out: replies, the satellite's own sounds, and turning other programs down."""
