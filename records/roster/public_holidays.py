"""A country's public holidays, from the `holidays` package."""

from collections.abc import Sequence
from datetime import date

from records.errors import RecordsError

MAX_YEARS = 20


def public_holidays(
    country: str, region: str | None, years: Sequence[int]
) -> list[tuple[date, str]]:
    """Each date with its name. The country and the region go by their codes in ISO 3166."""
    import holidays

    code, supported = country.strip().upper(), holidays.list_supported_countries()
    if code not in supported:
        raise RecordsError(f"There is no country {country!r}. Give its code, such as DE, GB or US.")
    regions = {each.casefold(): each for each in supported[code]}
    if region and region.strip().casefold() not in regions:
        known = ", ".join(regions.values()) or "none"
        raise RecordsError(f"{code} has no region {region!r}. Its regions are: {known}.")
    subdivision = regions[region.strip().casefold()] if region else None
    calendar = holidays.country_holidays(code, subdivision)
    if len(years) > MAX_YEARS or not all(
        calendar.start_year <= y <= calendar.end_year for y in years
    ):
        raise RecordsError(
            f"Give up to {MAX_YEARS} years, from {calendar.start_year} to {calendar.end_year}."
        )
    return sorted(holidays.country_holidays(code, subdivision, years).items())
