"""Times every command, route and console page, at a usual site and at one ten times as large."""
