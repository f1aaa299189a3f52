"""The entry point of both Home Assistant add-ons. Heavy libraries are imported only after the CPU check."""

import argparse
import asyncio
import os
import pwd
import sys
from functools import partial
from pathlib import Path

from nookvox.core.errors import SettingsError
from nookvox.core.rewording import set_rewording
from nookvox.hosting.entry_point import exit_status, set_up_logging

OPTIONS = "options.json"


def start() -> int:
    """Read the add-on's options, give up root, and run its roles until a signal arrives."""
    from nookvox.hosting.addon_messages import AddonMessages
    from nookvox.hosting.addon_settings import ROLES, addon_settings, learns_home, read_options
    from nookvox.hosting.addon_supervisor import announce
    from nookvox.hosting.serve import serve

    parser = argparse.ArgumentParser(prog="python -m nookvox.hosting.addon", description=__doc__)
    parser.add_argument("addon", choices=ROLES)
    parser.add_argument("--data", type=Path, default=Path("/data"))
    parser.add_argument("--share", type=Path, default=Path("/share"))
    parser.add_argument("--user", help="The account to carry on as, once the options are read.")
    arguments = parser.parse_args()
    # The manifest gives the address, and the Supervisor the token.
    supervisor, token = os.environ.get("SUPERVISOR_URL"), os.environ.get("SUPERVISOR_TOKEN")
    if not supervisor or not token:
        raise SettingsError("this is an add-on, and no Supervisor started it. Elsewhere, use `nookvox run`.")

    options = read_options(arguments.data / OPTIONS)
    fixed = ("hass_api",) if learns_home(arguments.addon, options) else ()
    set_rewording(AddonMessages(arguments.addon, fixed).reword)
    if arguments.user:
        _switch_user(arguments.user, arguments.data)
    settings = addon_settings(arguments.addon, options, arguments.data, arguments.share, supervisor, token)
    set_up_logging(debug=settings.debug, timestamps=True)
    announcer = partial(announce, supervisor, token)
    return asyncio.run(serve(settings, ROLES[arguments.addon], forget=False, announce=announcer))


def _switch_user(user: str, data_dir: Path) -> None:
    """Give the data folder to this account, and continue as it. The Supervisor makes and restores it as root."""
    account = pwd.getpwnam(user)
    for path in (data_dir, *data_dir.rglob("*")):
        if path != data_dir / OPTIONS:
            os.lchown(path, account.pw_uid, account.pw_gid)
    os.initgroups(user, account.pw_gid)
    os.setgid(account.pw_gid)
    os.setuid(account.pw_uid)
    os.environ["HOME"] = account.pw_dir


if __name__ == "__main__":
    sys.exit(exit_status(start))
