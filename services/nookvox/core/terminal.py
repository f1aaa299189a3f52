"""Text that is safe to print."""


def printable(text: object) -> str:
    """Replace control characters, so that a name from the network or a device cannot steer the terminal."""
    return "".join(character if character.isprintable() else "?" for character in str(text))
