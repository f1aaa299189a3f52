"""The limits on what a client may ask of a service. docs/reference/wyoming.md lists them."""

MAX_HEADER_BYTES = 64 * 1024
MAX_DATA_BYTES = 1024 * 1024
MAX_PAYLOAD_BYTES = 4 * 1024 * 1024
MAX_CLIENTS = 128  # each satellite keeps a connection open to each service, to watch it
MAX_AUDIO_S = 30 * 60
MAX_TEXT_CHARACTERS = 20_000

IDLE_S = 300  # between requests
STALL_S = 30  # inside a request: no audio arrives, or the client does not read
DRAIN_S = 30  # for the requests that are under way when the service is told to stop

MIN_RATE_HZ, MAX_RATE_HZ = 8000, 192_000
MAX_WIDTH_BYTES = 4
MAX_CHANNELS = 16
