"""A seat-hold service: HTTP in front of a stateward executor. README.md shows it in use."""

import argparse
import asyncio
import logging
import re
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from pathlib import Path
from types import SimpleNamespace
from typing import Annotated, Any

import uvicorn
from fastapi import Body, Depends, FastAPI, Header, HTTPException, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse

import stateward

DEFINITION = Path(__file__).with_name("hold.yaml")
log = logging.getLogger("holds")

# A stand-in for authentication. A real service would also check whose hold it is.
TOKENS = {"Bearer customer-token": "customer", "Bearer provider-token": "provider"}


def authenticate(authorization: Annotated[str, Header()] = "") -> str:
    if authorization not in TOKENS:
        raise HTTPException(401, "send a known bearer token", {"WWW-Authenticate": "Bearer"})
    return TOKENS[authorization]


def version_seen(if_match: Annotated[str | None, Header()] = None) -> int | None:
    if if_match is None:
        return None
    if not re.fullmatch(r'"[0-9]{1,18}"', if_match):
        raise HTTPException(400, 'If-Match must be one ETag of this hold, such as "0"')
    return int(if_match.strip('"'))


def perform(context: stateward.Context) -> None:
    """A stand-in for every action. It may run twice, so pass its key on to whatever it calls."""
    log.info("performing %r for %s seats", context.idempotency_key, context.data["seats"])


def create_app(holds: stateward.Executor, tick_every: float | None = 1.0) -> FastAPI:
    async def keep_ticking() -> None:
        while tick_every is not None:
            try:
                await holds.atick()
            except stateward.StoreError:
                log.exception("the tick failed; its work is left for the next one")
            await asyncio.sleep(tick_every)

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        ticker = asyncio.create_task(keep_ticking())
        yield
        ticker.cancel()

    app = FastAPI(title="Seat holds", lifespan=lifespan, dependencies=[Depends(authenticate)])

    @app.put("/holds/{id}", status_code=201)
    async def create(
        id: str,
        seats: Annotated[int, Body(embed=True, strict=True)],
        actor: Annotated[str, Depends(authenticate)],
        response: Response,
    ) -> dict[str, Any]:
        """The client chooses the id, so a resend finds the hold that the first copy made."""
        if actor != "customer":
            raise HTTPException(403, "only a customer may hold seats")
        try:
            hold = await holds.acreate(id, {"seats": seats})
        except stateward.InstanceExistsError:
            hold, response.status_code = await holds.aget(id), 200
        except ValueError as error:
            raise HTTPException(400, str(error)) from None
        if hold.data["seats"] != seats:
            raise HTTPException(409, "this hold exists, for another number of seats")
        return describe(hold, response)

    @app.get("/holds/{id}")
    async def read(id: str, response: Response) -> dict[str, Any]:
        return describe(await holds.aget(id), response)

    @app.get("/holds/{id}/history")
    async def history(id: str) -> list[dict[str, Any]]:
        fields = ("source", "target", "event", "by", "at", "reason", "actions")
        return [{name: getattr(row, name) for name in fields} for row in await holds.ahistory(id)]

    @app.post("/holds/{id}/events/{event}")
    async def send(
        id: str,
        event: str,
        actor: Annotated[str, Depends(authenticate)],
        seen: Annotated[int | None, Depends(version_seen)],
        response: Response,
        idempotency_key: Annotated[str | None, Header()] = None,
        payload: Annotated[dict[str, Any] | None, Body()] = None,
    ) -> dict[str, Any]:
        """The body is only the event's payload: who sends it comes from the credentials."""
        result = await holds.asend(
            id, event, by=actor, key=idempotency_key, seen=seen, payload=payload
        )
        response.status_code, response.headers["ETag"] = result.http_status, f'"{result.version}"'
        return {name: getattr(result, name) for name in ("outcome", "state", "replayed", "detail")}

    @app.exception_handler(stateward.UnknownInstanceError)
    def not_found(request: Request, error: Exception) -> Response:
        return JSONResponse({"detail": "there is no such hold"}, 404)

    @app.exception_handler(RequestValidationError)
    def malformed(request: Request, error: RequestValidationError) -> Response:
        """FastAPI would answer 422, which here means that a key was used for something else."""
        return JSONResponse({"detail": "; ".join(e["msg"] for e in error.errors())}, 400)

    @app.exception_handler(stateward.StoreError)
    def unavailable(request: Request, error: Exception) -> Response:
        log.error("the store failed: %s", error)
        return JSONResponse({"detail": "try again, with the same Idempotency-Key"}, 503)

    return app


def create_test_app() -> FastAPI:
    """For `stateward fuzz`: holds are kept in memory, and each request says what time it is."""
    clock = SimpleNamespace(now=time.time)
    app = create_app(stateward.Executor(DEFINITION, clock=clock), tick_every=None)

    @app.middleware("http")
    async def set_clock(request: Request, handle: Callable[[Request], Awaitable[Any]]) -> Any:
        now = float(request.headers.get("Test-Now", time.time()))
        clock.now = lambda: now
        return await handle(request)

    return app


def describe(hold: stateward.Snapshot, response: Response) -> dict[str, Any]:
    response.headers["ETag"] = f'"{hold.version}"'
    return {"id": hold.id, "state": hold.state, **hold.data, "deadline": hold.deadline}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--store", default="sqlite:///holds.db", metavar="URL")
    parser.add_argument("--host", default="127.0.0.1")
    parser.add_argument("--port", type=int, default=8000)
    parser.add_argument("--test", action="store_true", help="let each request set the time")
    options = parser.parse_args()
    if options.test:
        uvicorn.run(create_test_app(), host=options.host, port=options.port, access_log=False)
        return
    logging.basicConfig(level=logging.INFO)
    actions = dict.fromkeys(("issue_tickets", "free_seats", "refund"), perform)
    with stateward.Executor(DEFINITION, options.store, actions=actions) as holds:
        uvicorn.run(create_app(holds), host=options.host, port=options.port)


if __name__ == "__main__":
    main()
