"""Where and when a photo was taken."""

import datetime as dt
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from PIL import ExifTags, Image

from plant_disease.imaging.decode import open_image

GPS, TAG = ExifTags.GPS, ExifTags.Base


class Position(NamedTuple):
    latitude: float
    longitude: float

    @classmethod
    def of(cls, latitude: float, longitude: float) -> Position | None:
        """None for 0, 0, which is what a receiver writes before it has a fix."""
        if not (abs(latitude) <= 90 and abs(longitude) <= 180):
            raise ValueError(f"{latitude:g}, {longitude:g} is not a latitude within ±90 and a longitude within ±180")
        return cls(round(latitude, 7), round(longitude, 7)) if latitude or longitude else None


@dataclass(frozen=True)
class Shot:
    path: str
    plot: str
    date: dt.date | None = None
    position: Position | None = None

    def with_exif(self) -> Shot:
        """What is not yet known comes from the photo. Missing or damaged tags are ordinary, and leave it unknown."""
        date, position = self.date, self.position
        with suppress(Exception), open(self.path, "rb") as file:
            exif = Image.Image.getexif(open_image(file, self.path))  # A PNG's own method would decode the pixels.
            date = date or date_in(dict(exif) | exif.get_ifd(ExifTags.IFD.Exif))
            position = position or position_in(exif.get_ifd(ExifTags.IFD.GPSInfo))
        return replace(self, date=date, position=position)


def date_in(tags: dict[int, Any]) -> dt.date | None:
    for tag in (TAG.DateTimeOriginal, TAG.DateTimeDigitized, TAG.DateTime):
        with suppress(KeyError, ValueError):
            return dt.date.fromisoformat(str(tags[tag])[:10].replace(":", "-"))
    return None


def position_in(tags: dict[int, Any]) -> Position | None:
    def degrees(value: int, side: int) -> float:
        sign = {"N": 1, "E": 1, "S": -1, "W": -1}[tags[side][:1].upper()]
        return sign * sum(float(part) / 60**i for i, part in enumerate(tags[value]))

    if not tags or tags.get(GPS.GPSStatus) == "V":  # A void measurement.
        return None
    return Position.of(degrees(GPS.GPSLatitude, GPS.GPSLatitudeRef), degrees(GPS.GPSLongitude, GPS.GPSLongitudeRef))
