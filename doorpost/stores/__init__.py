"""Keeping Redis, the database and the data folder consistent, whole and clean."""
