"""The application: its routes, and how our errors become answers."""

from importlib.metadata import version
from pathlib import Path

from fastapi import Depends, FastAPI, HTTPException, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, JSONResponse
from fastapi.staticfiles import StaticFiles
from redis import RedisError
from starlette.routing import Match

from common.errors import (
    DamagedStoreError,
    DoorpostError,
    ForbiddenError,
    NotFoundError,
    message_of,
)
from doorpost.installation import Installation
from doorpost.runtime.background_jobs import BackgroundJobs
from doorpost.runtime.supervisor import Supervisor
from doorpost.settings import suggestion
from doorpost.web import monitoring
from doorpost.web.api import (
    accounts,
    advice,
    calendar,
    cameras,
    corrections,
    events,
    models,
    months,
    people,
    photos,
    punches,
    reports,
    review,
    roster,
    session,
    settings,
)
from doorpost.web.api.schemas import ERRORS
from doorpost.web.middleware import LimitsAndHeaders
from doorpost.web.state import AppState
from records.database.backend import DatabaseAwayError

API = "/api/v1"
CONSOLE = Path(__file__).with_name("console")
# Photos come before people, since a person's id may hold slashes.
ROUTES = (
    session,
    photos,
    people,
    roster,
    advice,
    cameras,
    events,
    punches,
    reports,
    corrections,
    review,
    calendar,
    months,
    models,
    accounts,
    settings,
)
STATUSES = {ForbiddenError: 403, NotFoundError: 404, DamagedStoreError: 503, DoorpostError: 409}


def make_app(host: Installation, supervisor: Supervisor, jobs: BackgroundJobs | None) -> FastAPI:
    """Without background jobs, as under `doorpost worker`, it serves only health and metrics."""
    app = FastAPI(
        title="Doorpost",
        version=version("doorpost"),
        description="Send an API key as `Authorization: Bearer KEY`. See `doorpost keys`.",
        openapi_url=f"{API}/openapi.json" if jobs else None,
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,  # it would lead out of a proxy's path
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.shared, app.state.jobs = AppState(host), jobs
    app.add_middleware(LimitsAndHeaders)
    app.include_router(monitoring.routes(host, supervisor, jobs))
    if jobs is None:
        return app
    for module in ROUTES:
        app.include_router(
            module.router, prefix=API, responses=ERRORS, dependencies=[Depends(_known_query)]
        )
    app.mount("/console", StaticFiles(directory=CONSOLE))
    app.add_api_route("/", lambda: FileResponse(CONSOLE / "index.html"), include_in_schema=False)
    for kind in (DoorpostError, RedisError, DatabaseAwayError, RequestValidationError):
        app.add_exception_handler(kind, _answer)
    app.add_exception_handler(405, _wrong_method)
    return app


async def _known_query(request: Request) -> None:
    """Refuses an unknown query parameter, since a mistyped filter would give everything."""
    paths = request.app.openapi()["paths"].values()
    operations = {each["operationId"]: each for path in paths for each in path.values()}
    parameters = operations[request.scope["route"].name].get("parameters", ())
    known = {each["name"] for each in parameters if each["in"] == "query"}
    for name in request.query_params.keys() - known:
        raise HTTPException(422, f"There is no parameter {name!r}. {suggestion(name, known)}")


def _wrong_method(request: Request, _: Exception) -> JSONResponse:
    """Answers 405 with all allowed methods. Starlette lists only those of the first route."""
    allowed = [
        method
        for method in ("GET", "POST", "PUT", "PATCH", "DELETE")
        for route in request.app.routes
        if route.matches({**request.scope, "method": method})[0] is Match.FULL
    ]
    return JSONResponse({"detail": "Method Not Allowed"}, 405, {"Allow": ", ".join(allowed)})


def _answer(request: Request, error: Exception) -> JSONResponse:
    if isinstance(error, RequestValidationError):
        # FastAPI's own answer would repeat the input, passwords included.
        faults = (
            f"{'.'.join(map(str, each['loc'][1:]))}: {message_of(each)}" for each in error.errors()
        )
        return JSONResponse({"detail": "; ".join(faults).encode(errors="replace").decode()}, 422)
    for kind, status in STATUSES.items():
        if isinstance(error, kind):
            return JSONResponse({"detail": str(error)}, status)
    if isinstance(error, RedisError):
        # Only those who are signed in reach Redis, so only they see what is wrong with it.
        name, alarm = "Redis", request.app.state.jobs.alarms.get("redis")
    else:
        name, alarm = "The database", None
    detail = alarm or f"{name} cannot be reached. Try again in a moment."
    return JSONResponse({"detail": detail}, 503)
