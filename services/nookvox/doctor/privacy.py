"""Takes what is private out of the doctor's report, so that it can be pasted into a bug report."""

import re
from ipaddress import ip_address
from pathlib import Path

from nookvox.core.settings.schema import Settings

DOMAIN = r"(?![\w.-]+\.local\b)[\w-]+(\.[\w-]+)*\.[a-z]{2,}\b"


def redacted(text: str, settings: Settings) -> str:
    """The text without the token, passwords in addresses, the account's name and public addresses."""
    for secret in (settings.satellite.hass_token, settings.asr.hass_token):
        if token := secret and secret.get_secret_value().strip():
            text = text.replace(token, "<token>")
    text = re.sub(r"(?<=://)[^/\s]+@", "", text)
    text = re.sub(f"(?<=://){DOMAIN}", "<host>", text, flags=re.IGNORECASE)
    if Path.home().name not in ("", "nookvox"):  # the installer's account, whose home is the data folder
        text = re.sub(re.escape(str(Path.home())) + r"(?![\w.-])", "~", text)
    return re.sub(r"(?<=://)[0-9.]+|(?<=://\[)[0-9a-fA-F:]+", _unless_public, text)


def without_hosts(text: str) -> str:
    """The text without public names and addresses that stand alone, as in the cause of a failed stream."""
    text = re.sub(rf"(?<![\w./-]){DOMAIN}", "<host>", text, flags=re.IGNORECASE)
    return re.sub(r"\d+(\.\d+){3}|[0-9a-fA-F]+(:[0-9a-fA-F]*){2,}", _unless_public, text)


def _unless_public(match: re.Match[str]) -> str:
    try:
        return "<address>" if ip_address(match[0]).is_global else match[0]
    except ValueError:
        return match[0]
