"""Runs a backbone: a photo in, the last feature maps out. One runner serves any number of threads."""

import threading
from collections import defaultdict
from typing import Any

import numpy as np

from plant_disease.diagnosis.card import Card
from plant_disease.parallel import CORES

WIDE = min(CORES, 4)  # Threads for a pass that has the machine to itself.
LEVEL = np.float32(1 / 255)


def enhanced(pixels: np.ndarray, card: Card) -> np.ndarray:
    if not card.iace:
        return pixels
    from plant_disease.imaging.iace import iace  # OpenCV is slow to import.

    return iace(pixels)


def prepare(pixels: np.ndarray, card: Card) -> np.ndarray:
    """What a network is given for a squashed uint8 photo. Training takes the same two steps."""
    return enhanced(pixels, card) * LEVEL


def pooled(maps: list[np.ndarray]) -> np.ndarray:
    return np.concatenate([grid.mean((0, 1)) for grid in maps])


class Runner:
    """Runs the `quick` backbone if it is given one, unless a pass asks to be exact."""

    def __init__(self, backbone: bytes, card: Card, quick: bytes | None = None) -> None:
        self.backbone, self.card, self.quick = backbone, card, quick
        self.idle: dict[tuple[int, bool], list[Any]] = defaultdict(list)
        self.slots = threading.Semaphore(CORES)
        self.taking = threading.Lock()
        self.busy: list[None] = []

    def start(self, threads: int, quick: bool = False) -> Any:
        from ai_edge_litert.interpreter import Interpreter  # Hosts that only train need not have it.

        interpreter = Interpreter(model_content=self.quick if quick else self.backbone, num_threads=threads)
        interpreter.allocate_tensors()
        outputs = sorted((detail["name"], detail["index"]) for detail in interpreter.get_output_details())
        return interpreter, interpreter.get_input_details()[0]["index"], [index for _, index in outputs]

    def maps(self, pixels: np.ndarray, alone: bool = False, exact: bool = False) -> list[np.ndarray]:
        """`alone` spreads this pass over the cores if no other is running; a batch is quicker with one pass a core."""
        photo = prepare(pixels, self.card)[None]
        with self.slots:
            kind = WIDE if alone and not self.busy else 1, bool(self.quick) and not exact
            self.busy.append(None)
            try:
                session = self.take(kind)
                interpreter, source, outputs = session
                interpreter.set_tensor(source, photo)
                interpreter.invoke()
                found = [interpreter.get_tensor(index)[0] for index in outputs]
                self.idle[kind].append(session)
                return found
            finally:
                self.busy.pop()

    def take(self, kind: tuple[int, bool]) -> Any:
        with self.taking:
            return self.idle[kind].pop() if self.idle[kind] else self.start(*kind)

    def warm_up(self) -> None:
        """Get ready for a lone pass in the background, while the photo is decoded."""
        threading.Thread(target=self.make_idle, args=[(WIDE, bool(self.quick))]).start()

    def make_idle(self, kind: tuple[int, bool]) -> None:
        with self.taking:
            self.idle[kind].append(self.start(*kind))

    def features(self, pixels: np.ndarray, alone: bool = False) -> np.ndarray:
        return pooled(self.maps(pixels, alone))
