"""The routes."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Annotated, Any, Literal

from fastapi import FastAPI, File, Form, Request, Response, UploadFile
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, JSONResponse
from fastapi.staticfiles import StaticFiles
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException

from plant_disease import __version__
from plant_disease.api import Model
from plant_disease.diagnosis.quality import LIMITS
from plant_disease.diagnosis.result import Diagnosis, percent
from plant_disease.diagnosis.verdict import REASONS
from plant_disease.errors import UserError
from plant_disease.explain import DEFAULT_METHOD, QUICK
from plant_disease.explain.figure import heat
from plant_disease.explain.methods import explain_together, one_pass
from plant_disease.imaging.inline import data_url, jpeg_url
from plant_disease.labels.label import display
from plant_disease.labels.notes import DISCLAIMER, note_on
from plant_disease.parallel import CORES
from plant_disease.web.limits import Limits, refusal
from plant_disease.web.reference import reference_page

MAX_PHOTOS = 12

Photos = Annotated[list[UploadFile], File(description=f"A photo, or up to {MAX_PHOTOS} of one plant for one answer.")]
Crop = Annotated[str | None, Form(description="Limit the answer to this crop.")]


class Candidate(BaseModel):
    label: str
    probability: float


class Answer(BaseModel):
    path: str
    verdict: Literal["diagnosed", "unsure", "not_a_leaf"]
    reason: Annotated[str | None, Field(description=f"If unsure: {', '.join(filter(None, REASONS))}")] = None
    flaw: Annotated[str | None, Field(description=f"Of a poor photo: {', '.join(LIMITS)}")] = None
    label: str
    crop: str | None
    condition: str
    confidence: float
    top: list[Candidate]
    advice: list[str]
    caveats: list[str]
    paths: list[str] | None = None
    photos: Annotated[list[dict[str, Any]] | None, Field(description="Of several photos: each one's own answer")] = None


class Refusal(BaseModel):
    verdict: Literal["error"]
    error: str


def create_app(model: Model) -> FastAPI:
    refusals: dict[int | str, Any] = {status: {"model": Refusal} for status in (400, 408, 413, 422, 503)}
    app = FastAPI(title="plant-disease", version=__version__, docs_url=None, redoc_url=None, responses=refusals)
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
    async def view(photo: Photos, crop: Crop = None) -> Response:
        """All that the page shows, in one round trip."""

        def build() -> dict[str, Any]:
            passed = [one_pass(model, one.file.read(), named(one)) for one in few(photo)]
            found, explanations = explain_together(model, passed, crop)
            pictures = [
                {
                    "name": shown.diagnosis.path,
                    "photo": jpeg_url(shown.photo),
                    "heat": jpeg_url(heat(shown.maps[DEFAULT_METHOD], shown.photo.size)),
                    "figure": data_url(shown.png(), "png"),
                }
                for shown in explanations
            ]
            note = note_on(found.label) if found.verdict == "diagnosed" else None
            return {
                "answer": found.to_dict(),
                "headline": str(found),
                "top": [
                    {"name": display(c.label), "percent": percent(c.probability), "value": c.probability}
                    for c in found.top
                ],
                "each": [f"{one.path}: {one}" for one in found.photos],
                "note": note and note | {"Please note": DISCLAIMER},
                "pictures": pictures,
            }

        return JSONResponse(await off_loop(build))

    @app.get("/health")
    async def health() -> dict[str, Any]:
        """That the server is up, and the model's classes and crops."""
        return {"status": "ok", "model": model.folder.path.name, "classes": model.classes, "crops": model.crops}

    @app.get("/docs", include_in_schema=False)
    async def docs() -> HTMLResponse:
        return HTMLResponse(reference_page(app.openapi()))

    page = StaticFiles(directory=Path(__file__).with_name("static"), html=True)
    app.mount("/static", page)

    @app.get("/", include_in_schema=False)
    async def home(request: Request) -> Response:
        return await page.get_response("index.html", request.scope)

    return app
