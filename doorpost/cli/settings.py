"""`doorpost settings`."""

from doorpost.cli.terminal import actor, note, opened


def settings() -> None:
    """Print the settings that were made in the console, as TOML. Passwords are left out."""
    import tomli_w

    from doorpost.actions.site_settings import export_settings

    with opened() as host:
        tables = export_settings(host, actor())
    if tables:
        print(tomli_w.dumps(tables), end="")
    else:
        note("Nothing has been set in the console.")
