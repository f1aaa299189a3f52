"""The grammar of this home's commands, which repairs misheard transcripts and tells when a command is complete."""
