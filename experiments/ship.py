"""Put a trained model in the package, in place of the shipped one of that name.

python -m experiments.ship runs/mobres mobres
"""

import shutil
import sys
from pathlib import Path

from experiments.common.manual import write_manual
from plant_disease.datasets.record import compact_record
from plant_disease.diagnosis.folder import CARD, SHIPPED, SPLITS, ModelFolder
from plant_disease.files import write_text


def ship(model: Path, target: Path) -> None:
    """The curves stay behind, and the record of the splits loses its file names."""
    target.mkdir(exist_ok=True)
    for name in (*ModelFolder(model).card.checksums, CARD):
        shutil.copyfile(model / name, target / name)
    write_text(target / SPLITS, compact_record(model / SPLITS))


if __name__ == "__main__":
    ship(Path(sys.argv[1]), SHIPPED / sys.argv[2])
    write_manual()
