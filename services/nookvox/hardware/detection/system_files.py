"""Helpers that read /proc and /sys, where any file may be absent, masked or forbidden."""

from pathlib import Path

MB = 2**20


def read_text(path: Path) -> str:
    try:
        return path.read_text(errors="replace").strip("\0 \n")
    except OSError:
        return ""


def read_number(path: Path) -> int | None:
    return as_number(read_text(path))


def as_number(text: str) -> int | None:
    """A whole number, or None for anything else, such as the "max" and -1 that mean no limit."""
    return int(text) if text.isdecimal() else None


def read_fields(path: Path, separator: str) -> dict[str, str]:
    pairs = (line.partition(separator) for line in read_text(path).splitlines())
    return {key.strip(): value.strip() for key, _, value in pairs}


def children(folder: Path) -> list[Path]:
    try:
        return sorted(folder.iterdir())
    except OSError:
        return []


def exists(path: Path) -> bool:
    try:
        return path.exists()
    except OSError:
        return False


def display_cards(root: Path, vendor: str) -> list[Path]:
    """A vendor's GPUs on the PCI bus, which show even without a driver. Class 0x03 leaves out their HDMI sound."""
    return [
        device
        for device in children(root / "sys/bus/pci/devices")
        if read_text(device / "vendor") == vendor and read_text(device / "class").startswith("0x03")
    ]
