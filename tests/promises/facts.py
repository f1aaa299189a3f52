"""Facts: lines of text, each of which says one thing that a user can rely on."""

KINDS = {bool: "true or false", int: "a number", float: "a number", str: "text", list: "a list", dict: "an object"}


def shape(name, value):
    """The facts about a JSON value: each key that it has, and the kind of each value that is not null."""
    yield name
    if value is not None:
        yield f"{name} is {KINDS[type(value)]}"
    if isinstance(value, dict):
        for key, item in value.items():
            yield from shape(f"{name} .{key}", item)
    elif isinstance(value, list):
        for item in value:
            yield from shape(f"{name} []", item)


def read(file):
    return set(file.read_text().splitlines())


def write(file, facts):
    """Leave out a key's bare name where the fact about its kind implies it."""
    implied = {
        fact.removesuffix(f" is {kind}") for fact in facts for kind in KINDS.values() if fact.endswith(f" is {kind}")
    }
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text("".join(f"{fact}\n" for fact in sorted(set(facts) - implied)))
