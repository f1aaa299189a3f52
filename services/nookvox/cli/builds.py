"""`nookvox builds`: list, install and remove the GPU builds."""

from pathlib import Path

from nookvox.core.settings.schema import Settings
from nookvox.hardware.builds import installer
from nookvox.hardware.builds.installed import BUILD_NAMES, installed_builds
from nookvox.hardware.planning.obstacles import VENDORS, install_command
from nookvox.hardware.planning.plan import Build


def list_builds(settings: Settings) -> int:
    print("cpu   built in")
    builds = {build.name: build for build in installed_builds(settings.data_dir)}
    for name in BUILD_NAMES:
        if build := builds.get(name):
            _show(build)
        else:
            print(f"{name}  not installed. {install_command(name, onnxruntime=False)} to use an {VENDORS[name]} GPU.")
    return 0


def install_build(settings: Settings, name: str, source: Path | None, piper: bool) -> int:
    kind = installer.build_name(name)
    print(f"Installing the {kind} build. This can take minutes.", flush=True)
    _show(installer.install(settings.data_dir, kind, source=source, onnxruntime=piper))
    print("Restart nookvox to use it. `nookvox probe` shows the plans.")
    return 0


def remove_build(settings: Settings, name: str) -> int:
    kind = installer.build_name(name)
    installer.remove(settings.data_dir, kind)
    print(f"Removed the {kind} build. Restart nookvox if it is using it.")
    return 0


def _show(build: Build) -> None:
    if problem := build.any_problem:
        print(f"{build.name}  {problem}. {install_command(build.name, onnxruntime=build.has_onnxruntime)}.")
    else:
        engines = "Whisper and Piper" if build.has_onnxruntime else "Whisper"
        print(f"{build.name}  installed for {engines}, {build.size_mb} MB in {build.folder}")
    for package in build.packages:
        print(f"      {package}")
