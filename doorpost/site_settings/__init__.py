"""The settings that the console can make: reading them, and adding them to the file's.

A setting is named by its place in doorpost.toml, such as `timezone` or `cameras.front`. Its value
is JSON with the file's keys.
"""
