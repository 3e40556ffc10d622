"""The routes."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Annotated, Any

from fastapi import FastAPI, File, Form, Request, Response, UploadFile
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, JSONResponse
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException

from plant_disease import __version__
from plant_disease.api import Model
from plant_disease.diagnosis.result import Diagnosis
from plant_disease.errors import UserError
from plant_disease.explain import DEFAULT_METHOD, QUICK
from plant_disease.export.web_page import MAX_PHOTOS, STATIC, about, page_files, service_worker
from plant_disease.parallel import CORES
from plant_disease.web.limits import Limits, refusal
from plant_disease.web.reference import reference_page
from plant_disease.web.schema import HEALTH, Answer, Health, answer_examples, refusals
from plant_disease.web.view import view

Photos = Annotated[list[UploadFile], File(description=f"A photo, or up to {MAX_PHOTOS} of one plant for one answer.")]
Crop = Annotated[str | None, Form(description="Limit the answer to this crop.")]


def create_app(model: Model) -> FastAPI:
    app = FastAPI(title="plant-disease", version=__version__, docs_url=None, redoc_url=None, responses=refusals())
    app.add_middleware(Limits)
    workers = ThreadPoolExecutor(CORES)  # Also bounds how many photos are decoded at once.

    async def off_loop(work: Callable[[], Any]) -> Any:
        return await asyncio.get_running_loop().run_in_executor(workers, work)

    def named(photo: UploadFile) -> str:
        return (photo.filename or "the photo")[:255]

    def few(photos: list[UploadFile]) -> list[UploadFile]:
        if len(photos) > MAX_PHOTOS:
            raise UserError(f"one answer takes at most {MAX_PHOTOS} photos; received {len(photos)}")
        return photos

    def diagnosis_of(photos: list[UploadFile], crop: str | None) -> Diagnosis:
        crop = model.known_crop(crop)
        return model.diagnosis_of([model.observe(photo.file.read(), named(photo)) for photo in few(photos)], crop, 3)

    @app.exception_handler(UserError)
    async def wrong_input(_: Request, error: UserError) -> Response:
        return refusal(400, str(error))

    @app.exception_handler(HTTPException)
    async def wrong_request(_: Request, error: HTTPException) -> Response:
        return refusal(error.status_code, error.detail, dict(error.headers or {}))

    @app.exception_handler(RequestValidationError)
    async def wrong_form(_: Request, error: RequestValidationError) -> Response:
        causes = "; ".join(f"{one['loc'][1 % len(one['loc'])]}: {one['msg']}" for one in error.errors())
        return refusal(422, f"send a multipart form with the photo as a file in the field photo ({causes})")

    @app.post("/diagnose", response_model=Answer)
    async def diagnose(photo: Photos, crop: Crop = None) -> Response:
        """The object that `predict --json` prints."""
        return JSONResponse((await off_loop(lambda: diagnosis_of(photo, crop))).to_dict())

    @app.post("/explain", response_class=Response, responses={200: {"content": {"image/png": {}}}})
    async def explain(
        photo: Annotated[list[UploadFile], File(description="One photo.")],
        crop: Crop = None,
        method: Annotated[str, Form(description=f"One of {', '.join(QUICK)}.")] = DEFAULT_METHOD,
    ) -> Response:
        """The figure, as PNG."""
        if len(photo) > 1:
            raise UserError(f"a figure is of one photo; received {len(photo)}")
        if method not in QUICK:  # The others would hold a core for many seconds.
            raise UserError(f"the method must be one of {', '.join(QUICK)}; received {method!r}")
        png = await off_loop(lambda: model.explain(photo[0].file.read(), method, crop=crop, name=named(photo[0])).png())
        return Response(png, media_type="image/png")

    @app.post("/view", include_in_schema=False)
    async def for_the_page(photo: Photos, crop: Crop = None) -> Response:
        contents = ((named(one), one.file.read()) for one in few(photo))
        return JSONResponse(await off_loop(lambda: view(model, contents, crop)))

    @app.get("/health", responses={200: HEALTH})
    async def health() -> Health:
        """That the server is up, and the model's classes and crops."""
        return Health(status="ok", model=model.folder.path.name, classes=model.classes, crops=model.crops)

    @app.get("/model.json", include_in_schema=False)
    async def description() -> Response:
        return JSONResponse(about(model.card))

    @app.get("/worker.js", include_in_schema=False)
    async def worker() -> Response:
        """It lets the page open while the server is down, to say so and to show saved answers."""
        return Response(service_worker(page_files(), network_first=True), media_type="text/javascript")

    @app.get("/docs", include_in_schema=False)
    async def docs() -> HTMLResponse:
        return HTMLResponse(reference_page(app.openapi()))

    page = StaticFiles(directory=STATIC, html=True)
    app.mount("/static", page)

    @app.get("/", include_in_schema=False)
    @app.get("/index.html", include_in_schema=False)
    async def home(request: Request) -> Response:
        return await page.get_response("index.html", request.scope)

    # Not by the route's own `responses`, from which FastAPI drops each null.
    app.openapi()["paths"]["/diagnose"]["post"]["responses"]["200"]["content"]["application/json"] |= answer_examples()
    return app
